"""Measures local memories by replaying the recorded compactions in a temporary run."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

from afterfold.backends.selection import BASELINE, choose_backends
from afterfold.errors import InputError
from afterfold.paths import expand_path
from afterfold.runner.runner import run
from afterfold.tuning.sweep import MemoryEffect


def measure_memories(
    paths: Sequence[str | PathLike[str]], requests: Sequence[str]
) -> tuple[list[MemoryEffect], list[str]]:
    """Return the effect of each backend in `requests`, and a notice for each that has none.

    Raises:
        InputError: A request is invalid.
    """
    names = [backend.name for backend in choose_backends(requests) if backend.name != BASELINE]
    scenarios = [expand_path(path).absolute() for path in paths]  # never a scenario's name
    with TemporaryDirectory(prefix="afterfold-tune-") as directory:
        try:
            out, backends = Path(directory, "run"), [BASELINE, *requests]
            scored = run(backends=backends, scenarios=scenarios, out=out, quiet=True).scored
        except InputError as error:
            if "has no probes" not in str(error):
                raise
            return [], ["No memory was measured: no edit needed text that a compaction dropped."]
    baseline = [e.cell.cost for e in scored if e.cell.key.backend == BASELINE and e.cell.cost]
    baseline_tokens = sum(cost.reread_tokens for cost in baseline)
    compaction_count = sum(cost.compactions for cost in baseline)
    effects, notices = [], []
    for name in names:
        cells = [each for each in scored if each.cell.key.backend == name]
        if status := next((each.cell.status for each in cells if each.cell.status != "ok"), None):
            notices.append(f"{name} is left out: a cell is {status}. `afterfold run` shows why.")
            continue
        reread_tokens = sum(each.cell.cost.reread_tokens for each in cells if each.cell.cost)
        retrieved_tokens = sum(probe.retrieved_tokens for each in cells for probe in each.probes)
        saved_share = 1 - reread_tokens / baseline_tokens if baseline_tokens else 0
        effects.append(MemoryEffect(name, saved_share, retrieved_tokens / max(1, compaction_count)))
    return effects, notices
