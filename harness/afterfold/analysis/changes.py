"""How one backend's cells and metrics changed between two runs."""

from dataclasses import dataclass, field
from functools import cached_property

from afterfold.analysis.comparison import (
    Check,
    Outcome,
)
from afterfold.analysis.groups import group_cells
from afterfold.analysis.metrics import Metric, ProbeMetric
from afterfold.analysis.run import Run
from afterfold.billing.prices import Prices
from afterfold.schema import Cell, CellKey, ProbeResult
from afterfold.storage.directory import ScoredCell


@dataclass(frozen=True)
class Change:
    """One metric of one backend, from the base to the new run."""

    metric: Metric
    base: float
    count: int
    """The number of probes or cells that `base` is the mean of."""
    cell_deltas: list[tuple[str, float]] | None
    """Each cell's scenario and change in total. None if the new run did not measure the metric."""
    probe_deltas: list[float]
    """The non-zero changes of single probes."""

    @cached_property
    def delta(self) -> float:
        return sum(delta for _, delta in self.cell_deltas or []) / self.count

    @property
    def worsening(self) -> float:
        return -self.delta if self.metric.higher_is_better else self.delta


@dataclass
class BackendPair:
    """One backend's cells in one group. A cell is None in a run that does not have it."""

    group: str
    backend: str
    cells: list[tuple[ScoredCell | None, ScoredCell | None]] = field(default_factory=list)

    @cached_property
    def ok_cells(self) -> list[tuple[ScoredCell, ScoredCell]]:
        return [
            (old, new)
            for old, new in self.cells
            if old and new and old.cell.status == new.cell.status == "ok"
        ]

    @cached_property
    def changed_probes(self) -> list[tuple[Cell, ProbeResult, ProbeResult]]:
        return [
            (new.cell, old_probes[probe.probe], probe)
            for old, new in self.ok_cells
            for old_probes in [{probe.probe: probe for probe in old.probes}]
            for probe in new.probes
            if old_probes.get(probe.probe, probe) != probe
        ]

    def measure_change(self, metric: Metric, prices: Prices | None = None) -> Change | None:
        """Return None if the base has no value of `metric`. Dollars need `prices`."""
        total, count, cell_deltas, is_measured = 0.0, 0, [], True
        for old, new in self.ok_cells:
            old_total, old_count = metric.tally_cell(old, prices) or (0, 0)
            new_total, new_count = metric.tally_cell(new, prices) or (0, 0)
            total, count = total + old_total, count + old_count
            if old_count and new_count:
                delta = new_total * (old_count / new_count) - old_total
                cell_deltas.append((old.cell.key.scenario, delta))
            elif old_count:
                is_measured = False
        if not count:
            return None
        probe_deltas = []
        if isinstance(metric, ProbeMetric):
            probe_deltas = [
                delta
                for _, old_probe, new_probe in self.changed_probes
                if (
                    delta := (metric.get_value(new_probe) or 0) - (metric.get_value(old_probe) or 0)
                )
            ]
        return Change(
            metric, total / count, count, cell_deltas if is_measured else None, probe_deltas
        )

    def build_check(self, change: Change, outcome: Outcome, remark: str) -> Check:
        """Return the check for `change`. It is undecided if the new run lacks the metric."""
        new_value: float | None = change.base + change.delta
        if change.cell_deltas is None:
            new_value, outcome, remark = None, "undecided", "the new run did not measure it"
        key, unit = change.metric.key, change.metric.unit
        return Check(self.group, self.backend, key, outcome, change.base, new_value, remark, unit)


def pair_backends(
    base: Run, new_cells: dict[CellKey, ScoredCell], separate_languages: bool
) -> list[BackendPair]:
    """Return a pair for each backend of each group of `base`, then for each added backend."""
    unpaired = dict(new_cells)
    pairs = [
        BackendPair(group.title, name, [(old, unpaired.pop(old.cell.key, None)) for old in cells])
        for group in group_cells(base, separate_languages)
        for name, cells in group.cells_by_backend.items()
    ]
    added: dict[str, BackendPair] = {}
    for key, scored in unpaired.items():
        pair = added.setdefault(key.backend, BackendPair("only in the new run", key.backend))
        pair.cells.append((None, scored))
    return [*pairs, *added.values()]
