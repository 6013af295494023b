"""Which of a run's cells are comparable, and which backends can be ranked."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from statistics import mode
from typing import get_args

from msgspec.structs import replace

from afterfold.analysis.run import Run
from afterfold.analysis.text import format_count
from afterfold.ledger import Settings
from afterfold.schema import (
    AS_RECORDED,
    DEFAULT_COMPACTION,
    NOT_QUESTIONS,
    Cell,
    CellKey,
    ProbeResult,
)
from afterfold.storage.directory import ScoredCell
from afterfold_scenarios.schema import Kind

_MAX_LISTED_SCENARIOS = 6

ScriptId = tuple[str, int]
"""A scenario and a seed."""


@dataclass
class Group:
    """Cells of one family with the same settings. Nothing is pooled across groups."""

    sample_cell: Cell
    """The source of the group's family and settings."""
    is_separate: bool
    """Whether the group is left out of the run's totals because of its language."""
    members: list[ScoredCell] = field(default_factory=list)

    @cached_property
    def cells_by_backend(self) -> dict[str, list[ScoredCell]]:
        cells_by_backend: dict[str, list[ScoredCell]] = {}
        for scored in self.members:
            cells_by_backend.setdefault(scored.cell.key.backend, []).append(scored)
        return cells_by_backend

    @cached_property
    def planned_scripts(self) -> set[ScriptId]:
        return {_get_script_id(scored) for scored in self.members}

    @cached_property
    def ranked(self) -> dict[str, list[ScoredCell]]:
        """For each backend that can be ranked, its cells for the same scripts in the same order.

        If the run is unfinished, these are the seeds that all those backends finished, or the
        single scripts if there is no such seed.
        """
        finished = {
            backend: {_get_script_id(each): each for each in cells if each.cell.status == "ok"}
            for backend, cells in self.cells_by_backend.items()
            if self._is_eligible(cells)
        }
        common: set[ScriptId] = set()
        while finished and not (common := self.planned_scripts.intersection(*finished.values())):
            del finished[min(finished, key=lambda backend: len(finished[backend]))]
        partial_seeds = {seed for _, seed in self.planned_scripts - common}
        script_ids = sorted([each for each in common if each[1] not in partial_seeds] or common)
        return {name: [cells[each] for each in script_ids] for name, cells in finished.items()}

    @property
    def ranked_cells(self) -> list[Cell]:
        """The ranked cells of one backend. Those of the others are for the same scripts."""
        return [scored.cell for scored in next(iter(self.ranked.values()), [])]

    @property
    def unranked(self) -> list[str]:
        return [backend for backend in self.cells_by_backend if backend not in self.ranked]

    @cached_property
    def workload(self) -> str:
        traits = self.sample_cell.traits
        names = list(dict.fromkeys(scored.cell.key.scenario for scored in self.members))
        text = ", ".join(names)
        if len(names) > _MAX_LISTED_SCENARIOS:
            text = format_count(len(names), self.sample_cell.family)
        if self.is_separate:
            text += " (reported separately: the embedding model is English-only)"
        if traits.is_recorded:
            return text
        seed_count = len({seed for _, seed in self.planned_scripts})
        return f"{text}; {format_count(seed_count, 'seed' if traits.has_facts else traits.unit)}"

    @property
    def settings(self) -> str:
        cell = self.sample_cell
        if cell.traits.is_recorded and cell.scenario_version.startswith(AS_RECORDED):
            return f"compacted as recorded, budget {cell.key.budget:,}"
        return cell.key.settings

    @property
    def title(self) -> str:
        return f"{self.workload}; {self.settings}"

    @cached_property
    def _usual_versions(self) -> dict[str, str]:
        versions: dict[str, list[str]] = {}
        for cell in (scored.cell for scored in self.members if scored.cell.status == "ok"):
            versions.setdefault(cell.key.scenario, []).append(cell.scenario_version)
        return {scenario: mode(each) for scenario, each in versions.items()}

    def _is_eligible(self, cells: list[ScoredCell]) -> bool:
        """A backend needs every cell, each either unfinished or `ok` on the usual version."""
        return len(cells) == max(map(len, self.cells_by_backend.values())) and all(
            cell.scenario_version == self._usual_versions[cell.key.scenario]
            if cell.status == "ok"
            else cell.unfinished
            for cell in (scored.cell for scored in cells)
        )


def group_cells(run: Run, separate_languages: bool = True) -> list[Group]:
    """Group the run's cells. The run's totals come first, and in a sweep pi's defaults.

    Args:
        run: The run.
        separate_languages: Whether a scenario that the embedding model cannot read is a group
            of its own.
    """
    # A cell that was never run has no family or language, so it takes them from one that was.
    started = {
        each.cell.key.scenario: each.cell for each in run.scored if each.cell.scenario_version
    }
    groups: dict[tuple[str, CellKey], Group] = {}
    for scored in run.scored:
        cell, key = scored.cell, scored.cell.key
        if not cell.scenario_version and key.scenario in started:
            cell = replace(started[key.scenario], key=key)
        is_separate = separate_languages and not run.is_in_totals(cell)
        scenario = key.scenario if cell.traits.has_answers or is_separate else ""
        group_key = cell.family, replace(key, backend="", scenario=scenario, seed=0)
        groups.setdefault(group_key, Group(cell, is_separate)).members.append(scored)
    return sorted(groups.values(), key=_get_sort_key)


def get_cluster(cell: Cell) -> str:
    """Return the label of the independent sampling unit that `cell` belongs to."""
    # A scenario asks the same questions in every seed, whereas conversations share none.
    return str(cell.key.seed) if cell.traits.has_answers else cell.repository or cell.key.scenario


def get_backend_label(cell: Cell) -> str:
    """Return the backend's name, marked if only its storage was tested."""
    return cell.key.backend + " (storage only)" * cell.storage_only


def list_questions(cells: Iterable[ScoredCell]) -> list[ProbeResult]:
    """List the probes of `cells` that count towards recall."""
    return [probe for scored in cells for probe in scored.probes if probe.kind not in NOT_QUESTIONS]


def list_kinds(cells: Iterable[ScoredCell]) -> list[str]:
    """List the kinds of question in `cells`: the built-in kinds in order, then the others."""
    present = {probe.kind for probe in list_questions(cells)}
    built_in = get_args(Kind)
    return [kind for kind in built_in if kind in present] + sorted(present.difference(built_in))


def _get_script_id(scored: ScoredCell) -> ScriptId:
    return scored.cell.key.scenario, scored.cell.key.seed


def _get_sort_key(group: Group) -> tuple[bool, ...]:
    key, defaults = group.sample_cell.key, Settings()
    return (
        group.is_separate,
        key.compaction != DEFAULT_COMPACTION,
        key.reserve_tokens != defaults.reserve_tokens,
        key.keep_recent_tokens != defaults.keep_recent_tokens,
    )
