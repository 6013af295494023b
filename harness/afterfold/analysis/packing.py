"""The packed form of a run: its scores alone, small enough to commit."""

import re
from collections import defaultdict
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec.structs import astuple, replace

from afterfold.analysis.run import Run
from afterfold.errors import InputError, translate_os_errors
from afterfold.gateway.calls import Call, Usage
from afterfold.paths import expand_path
from afterfold.storage.directory import PackedRun, RunDirectory, ScoredCell
from afterfold.storage.outputs import check_output_paths

_PATH = re.compile(r"(?<![\w:/.~])(~|/[\w.-]+)(?:/[^\s/'\",]+)*/([^\s/'\",]+)")

T = TypeVar("T")


def pack(run: Run, path: str | PathLike[str]) -> Run:
    """Write `run` to the directory `path` without its scripts, hits, ledgers, logs and paths.

    Returns:
        The packed run.

    Raises:
        InputError: `path` holds other files, or a packed run that `run` would make worse by
            failed or unfinished cells; a name in `run` contains a path; or writing fails.
    """
    directory = RunDirectory(expand_path(path))
    keys = [each.cell.key for each in run.scored]
    for name in {name for key in keys for name in (key.backend, key.scenario)}:
        if _shorten_paths(name) != name:
            raise InputError(f"The name '{name}' holds a path. Rename the backend with name=.")
    packed = PackedRun(
        [_remove_text(each) for each in run.scored],
        [_merge_calls(run.load_calls(key)) for key in keys],
        _merge_calls(run.directory.load_shared_calls()),
    )
    with translate_os_errors("write"):
        _check_destination(run, directory)
        manifest = replace(run.manifest, planned=[])
        directory.save_packed(_scrub_record(manifest), _scrub_record(packed))
    return Run(directory.path)


def _check_destination(run: Run, directory: RunDirectory) -> None:
    check_output_paths([directory.path])
    if not directory.is_packed:
        if any(directory.path.glob("[!.]*")):
            raise InputError(f"{directory.path} is not empty, and is not a packed run.")
        return
    if not (unscored := [each.cell for each in run.scored if each.cell.status != "ok"]):
        return
    previous = {each.cell.key: each.cell.status for each in directory.packed.scored}
    # A cell that had no score may still have none, and a skipped cell may be added.
    lost = [
        cell
        for cell in unscored
        if previous.get(cell.key, "skipped" if cell.status == "skipped" else "ok") == "ok"
    ]
    if lost:
        raise InputError(
            f"{directory.path} was not replaced: {len(lost)} of the {len(run.scored)} cells in"
            f" {run.path} have no score, such as {lost[0].key.backend} on {lost[0].key.scenario}"
            f" ({lost[0].status}). Resume the run, or pack it into another directory."
        )


def _remove_text(scored: ScoredCell) -> ScoredCell:
    cell = replace(scored.cell, reason=scored.cell.shareable_reason, modules=[], private_notes=[])
    return ScoredCell(cell, [replace(probe, answer=None) for probe in scored.probes])


def _merge_calls(calls: list[Call]) -> list[Call]:
    """Return one call for each group of similar calls, with the group's totals."""
    groups: defaultdict[tuple[object, ...], list[Call]] = defaultdict(list)
    for call in calls:
        unknown = (call.usage is None, call.dollars is None)
        groups[call.kind, call.phase, call.replayed, bool(call.fault), unknown].append(call)
    merged = []
    for group in groups.values():
        first, usages = group[0], [astuple(call.usage) for call in group if call.usage]
        total = replace(first, started=0, seconds=round(sum(call.seconds for call in group), 3))
        total.usage = first.usage and Usage(*map(sum, zip(*usages, strict=True)))
        total.dollars = None if first.dollars is None else sum(c.dollars or 0 for c in group)
        total.fault = first.fault and f"{len(group)} failed"
        merged.append(total)
    return merged


def _scrub_record(record: T) -> T:
    def scrub_value(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: scrub_value(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return list(map(scrub_value, value))
        return _shorten_paths(value) if isinstance(value, str) and "/" in value else value

    return msgspec.convert(scrub_value(msgspec.to_builtins(record)), type(record))


def _shorten_paths(text: str) -> str:
    """Reduce each local path to its last component. A route, such as /v1/embeddings, stays."""

    def shorten_match(match: re.Match[str]) -> str:
        is_path = match[1] == "~" or Path(match[1][:200]).is_dir()
        return f"…/{match[2]}" if is_path else match[0]

    return _PATH.sub(shorten_match, text)
