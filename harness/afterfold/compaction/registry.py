"""Resolves a value of `--compaction`: `NAME[,OPTION=VALUE]...`, where NAME may be module:Class."""

import hashlib
import re
import sys
from importlib import import_module
from inspect import getfile
from pathlib import Path

import msgspec

from afterfold.compaction.claude_code import ClaudeCodeCompaction
from afterfold.compaction.codex import CodexCompaction
from afterfold.compaction.masking import MaskingCompaction
from afterfold.compaction.pi import PiCompaction
from afterfold.compaction.strategy import CompactionStrategy
from afterfold.errors import InputError, build_name_error

STRATEGIES: dict[str, type[CompactionStrategy]] = {
    "pi": PiCompaction,
    "claude-code": ClaudeCodeCompaction,
    "codex": CodexCompaction,
    "masking": MaskingCompaction,
}

_IMPORT_PATH = re.compile(r"\w+(\.\w+)*:\w+")
# A comma followed by a space is part of a value, so that `instructions` can be prose.
_OPTION_START = re.compile(r",(?=[\w-]+=)")


def create_strategy(request: str) -> CompactionStrategy:
    """Return the strategy that `request` names, with its options.

    Raises:
        InputError: The name or an option is invalid, or the user's class cannot be imported.
    """
    name, options = _split_request(request)
    strategy_type = _find_strategy_type(name)
    for key in options:
        if key not in strategy_type.__struct_fields__:
            raise build_name_error(f"{name} option", key, strategy_type.__struct_fields__)
    try:
        return msgspec.convert(options, strategy_type, strict=False)
    except msgspec.ValidationError as error:
        problem = str(error).replace(" - at `$.", " for `")
        raise InputError(f"Compaction '{request}': {problem}.") from None


def normalise_request(request: str) -> str:
    """Return `request` with sorted options and no defaults. Raises as `create_strategy` does."""
    strategy, (name, options) = create_strategy(request), _split_request(request)
    pairs = sorted(
        f"{field.name}={value if type(value) is int else options[field.name]}"
        for field in msgspec.structs.fields(strategy)
        if field.name in options and (value := getattr(strategy, field.name)) != field.default
    )
    return ",".join([name, *pairs])


def is_built_in(request: str) -> bool:
    """Return whether `request` can be resolved without importing the user's code."""
    return _split_request(request)[0] in STRATEGIES


def compute_source_digest(request: str) -> str:
    """Return a digest of the file that defines the class of `request`."""
    source = Path(getfile(type(create_strategy(request)))).read_bytes()
    return hashlib.sha256(source).hexdigest()[:16]


def _split_request(request: str) -> tuple[str, dict[str, str]]:
    name, *pairs = _OPTION_START.split(request.strip())
    if "," in name:
        raise InputError(
            f"'{request}': give each strategy its own --compaction, and options as"
            " NAME,OPTION=VALUE with no space after the comma."
        )
    return name, dict(pair.split("=", 1) for pair in pairs)


def _find_strategy_type(name: str) -> type[CompactionStrategy]:
    if name in STRATEGIES:
        return STRATEGIES[name]
    if not _IMPORT_PATH.fullmatch(name):
        raise build_name_error("compaction strategy", name, [*STRATEGIES, "module:Class"])
    module_name, _, class_name = name.partition(":")
    # Last, so that a file in the working directory cannot shadow a library.
    if (working_directory := str(Path.cwd())) not in sys.path:
        sys.path.append(working_directory)
    try:
        strategy_type = getattr(import_module(module_name), class_name)
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise InputError(f"Cannot import the compaction strategy '{name}': {cause}") from None
    if not (isinstance(strategy_type, type) and issubclass(strategy_type, CompactionStrategy)):
        raise InputError(f"'{name}' is not a subclass of afterfold.compaction.CompactionStrategy.")
    return strategy_type
