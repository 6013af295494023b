"""Suites: which backends, scenarios, seeds and settings a run covers."""

import os
import re
import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, field

from afterfold_scenarios.catalog import SCENARIOS
from afterfold_scenarios.inputs import read_input

SUITES = {file.stem: file for file in sorted(Path(__file__).parent.glob("*.toml"))}
MAX_FILE_BYTES = 2**20

_Names = Annotated[list[str], Meta(min_length=1)]
_Tokens = Annotated[int, Meta(ge=0, le=10_000_000)]


class SuiteError(ValueError):
    """A suite file is unreadable or invalid."""


class Suite(Struct, frozen=True):
    """`compaction` and each list of token counts are swept: every combination is run."""

    backends: _Names = field(
        default_factory=lambda: [
            *("compaction-only", "pi-markdown", "bm25", "hybrid", "ledger-search"),
            *("mem0", "langmem", "full-context"),
        ]
    )
    scenarios: _Names = field(default_factory=lambda: list(SCENARIOS))
    seeds: Annotated[int, Meta(ge=1)] | None = None
    """By default, one seed of a scenario and every conversation of a dataset."""
    length: Annotated[float, Meta(ge=0.5, le=1)] = 1.0
    """Shortens the built-in scenarios. Below 0.5, the plot alone would exceed the target length."""
    compaction: list[str] = []
    window: list[_Tokens] = []
    budget: list[_Tokens] = []
    reserve_tokens: list[_Tokens] = field(default_factory=list, name="reserveTokens")
    keep_recent_tokens: list[_Tokens] = field(default_factory=list, name="keepRecentTokens")


def read_suite(path: Path) -> Suite:
    """Read the TOML suite at `path`. Raises `SuiteError`, naming the file and the field."""
    table = _read_table(path)
    for key, value in table.items():
        if key not in (fields := Suite.__struct_encode_fields__):
            closest = get_close_matches(key, fields, n=1) or fields
            raise SuiteError(f"{path}: unknown field '{key}'. Use {', '.join(closest)}.")
        if key not in ("seeds", "length") and not isinstance(value, list):
            table[key] = [value]
    try:
        suite = msgspec.convert(table, Suite)
    except msgspec.ValidationError as error:
        problem, _, field_path = str(error).partition(" - at `$.")
        raise SuiteError(f"{path}: field '{field_path.rstrip('`')}': {problem}.") from None
    scenarios = [_resolve_scenario(path, name) for name in suite.scenarios]
    return msgspec.structs.replace(suite, scenarios=scenarios)


def _read_table(path: Path) -> dict[str, Any]:
    data = read_input(path, MAX_FILE_BYTES, SuiteError)
    try:
        return tomllib.loads(data.decode())
    except (ValueError, RecursionError) as error:
        raise SuiteError(f"{path} is not a suite file in UTF-8 TOML: {error}.") from None


def _resolve_scenario(suite: Path, scenario: str) -> str:
    """A path in a suite file is relative to that file."""
    kind, name = re.findall(r"^(\w+:)?(.*)", scenario)[0]
    path = suite.parent / os.path.expanduser(name)  # noqa: PTH111 - these two never raise
    is_file = scenario not in SCENARIOS and name and os.path.exists(path)  # noqa: PTH110
    return f"{kind}{path}" if is_file else scenario
