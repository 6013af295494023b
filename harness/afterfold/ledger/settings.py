"""pi's compaction settings, and how its settings files are layered."""

import os
from pathlib import Path
from typing import Annotated

import msgspec

from afterfold.errors import InputError, translate_os_errors
from afterfold.ledger.javascript import TOO_DEEP
from afterfold.ledger.messages import Record
from afterfold_scenarios.defaults import KEEP_RECENT_TOKENS, RESERVE_TOKENS
from afterfold_scenarios.inputs import read_input

MAX_FILE_BYTES = 2**20


class Settings(msgspec.Struct, frozen=True):
    """pi's compaction settings, with pi's defaults."""

    enabled: bool = True
    reserve_tokens: int = RESERVE_TOKENS
    keep_recent_tokens: int = KEEP_RECENT_TOKENS
    branch_reserve_tokens: int = 16_384

    def should_compact(self, tokens: int, window: int) -> bool:
        """Return whether a context of `tokens` exceeds `window` less the reserve."""
        return self.enabled and tokens > window - self.reserve_tokens

    def validate(self, window: int) -> None:
        """Raise `InputError` if no compaction could bring the context under the threshold."""
        if min(self.reserve_tokens, self.keep_recent_tokens, self.branch_reserve_tokens) < 0:
            raise InputError("reserveTokens and keepRecentTokens cannot be negative.")
        if window <= 0:
            raise InputError(f"The window must be at least 1 token, not {window:,}.")
        if self.should_compact(self.keep_recent_tokens + 1, window):
            raise InputError(
                f"A window of {window:,} tokens is too small: it must exceed reserveTokens "
                f"({self.reserve_tokens:,}) plus keepRecentTokens ({self.keep_recent_tokens:,})."
            )


_Count = Annotated[int, msgspec.Meta(ge=0)]


class _Budgets(Record):
    reserve_tokens: _Count | None = None
    keep_recent_tokens: _Count | None = None


class _Compaction(_Budgets):
    enabled: bool | None = None
    model_overrides: dict[str, _Budgets] = msgspec.field(default_factory=dict)


class _File(Record):
    compaction: _Compaction = msgspec.field(default_factory=_Compaction)
    branch_summary: _Budgets = msgspec.field(default_factory=_Budgets)


def load_settings(path: Path, model: str | None = None) -> Settings:
    """Read one settings file, or a project directory's settings layered over the user's.

    `model` is pi's "provider/model" key. Its override in any file beats the general value in all.

    Raises:
        InputError: There is no settings file, one is invalid, or none has an override for `model`.
    """
    files = [_read_settings_file(each) for each in _find_settings_files(path)]
    known_models = sorted({name for file in files for name in file.compaction.model_overrides})
    if model and model not in known_models:
        raise InputError(
            f"{path} has no compaction.modelOverrides for '{model}'."
            f" It has overrides for: {', '.join(known_models) or 'no model'}."
        )
    layers: list[dict[str, object]] = []
    for file in files:
        layers.append(msgspec.structs.asdict(file.compaction))
        layers.append({"branch_reserve_tokens": file.branch_summary.reserve_tokens})
    for file in files:
        if model and (override := file.compaction.model_overrides.get(model)):
            layers.append(msgspec.structs.asdict(override))
    overrides = {
        key: value for layer in layers for key, value in layer.items() if value is not None
    }
    return msgspec.convert(overrides, Settings)


def _find_settings_files(path: Path) -> list[Path]:
    """Return the files that apply, in increasing order of precedence."""
    user = Path(os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent").expanduser()
    with translate_os_errors("read", path):
        if not path.is_dir():
            return [path]
        project_file = path / ".pi/settings.json"
        if not project_file.exists():  # `path` may be the .pi directory itself
            project_file = path / "settings.json"
        files = [file for file in (user / "settings.json", project_file) if file.exists()]
    if not files:
        raise InputError(f"Found no settings.json in {path / '.pi'}, {path} or {user}.")
    return files


def _read_settings_file(path: Path) -> _File:
    data = read_input(path, MAX_FILE_BYTES, InputError)
    try:
        return msgspec.json.decode(data or b"{}", type=_File)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not a valid pi settings file: {error}.") from None
    except RecursionError:
        raise InputError(f"{path}: {TOO_DEEP}.") from None
