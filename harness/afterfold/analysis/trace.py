"""One cell, step by step: the ledger grows while compactions shrink the context."""

from dataclasses import dataclass, field

from afterfold.analysis.groups import group_cells
from afterfold.analysis.run import Run
from afterfold.compaction.registry import is_built_in
from afterfold.errors import InputError
from afterfold.schema import Cell
from afterfold.scoring.cost import list_rereads


@dataclass
class Trace:
    """What happened in a cell, by step index."""

    cell: Cell
    sizes: list[tuple[int, int, int]] = field(default_factory=list)
    """The step, the tokens of all messages so far, and the tokens of the context."""
    compactions: list[int] = field(default_factory=list)
    rereads: list[int] = field(default_factory=list)
    writes: list[int] = field(default_factory=list)
    """The steps at which the backend was given events."""


def trace(run: Run, cell: str | None = None) -> Trace | None:
    """Replay one cell, recording each step.

    Args:
        run: A full run.
        cell: `BACKEND[:SCENARIO[:SEED]]`. Default: a cell with both searches and re-reads.

    Returns:
        The trace. None if `cell` is not given and the run is packed or has no suitable cell.

    Raises:
        InputError: If `cell` matches no finished cell, or is given for a packed run.
    """
    cells = [scored.cell for group in group_cells(run) for scored in group.members]
    cells = [each for each in cells if each.status == "ok" and not each.traits.has_answers]
    if cell:
        matches = [each for each in cells if f"{_get_cell_name(each)}:".startswith(f"{cell}:")]
        if not matches:
            example = f" One is {_get_cell_name(cells[0])}." if cells else ""
            raise InputError(f"{run.path} has no finished cell '{cell}'.{example}")
        return _trace_cell(run, matches[0])
    # Replaying a user's own strategy imports its module, which only an explicit request may do.
    cells = [each for each in cells if is_built_in(each.key.compaction)]
    if not cells or run.directory.is_packed:
        return None
    return _trace_cell(run, max(cells, key=_rate_as_example))


def _trace_cell(run: Run, cell: Cell) -> Trace:
    timeline, retrieved = run.replay_cell(cell)
    probes = next(each.probes for each in run.scored if each.cell is cell)
    recalled = {probe.probe for probe in probes if probe.recalled}
    rereads = sorted(reread.step for reread in list_rereads(timeline, recalled))
    result = Trace(cell, timeline.turn_log.sizes, timeline.compactions, rereads)
    if retrieved.log.searches:
        result.writes = [step for step, event in timeline.events if isinstance(event, list)]
    return result


def _get_cell_name(cell: Cell) -> str:
    return f"{cell.key.backend}:{cell.key.scenario}:{cell.key.seed}"


def _rate_as_example(cell: Cell) -> tuple[bool, ...]:
    if not (cost := cell.cost):
        return ()
    return cell.traits.has_facts, bool(cost.rereads), bool(cost.retrieval_input_tokens)
