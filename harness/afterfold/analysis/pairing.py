"""Matches the cells of two runs, and finds how the runs differ."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from afterfold.analysis.run import Run
from afterfold.errors import InputError, build_name_error
from afterfold.schema import CellKey
from afterfold.storage.directory import ScoredCell

DIFFERENCE_NAMES = ("track", "model", "scenario-version", "scorer", "budget", "settings")

_DIFFERENCE_BY_KEY_FIELD = {
    "budget": "budget",
    "compaction": "settings",
    "window": "settings",
    "reserve_tokens": "settings",
    "keep_recent_tokens": "settings",
}


@dataclass(frozen=True)
class Pairing:
    new_cells: dict[CellKey, ScoredCell]
    """The new run's cells, by the key that each would have in the base."""
    differences: list[str]


def pair_runs(base: Run, new: Run, across: Collection[str]) -> Pairing:
    """Match the cells of `new` to those of `base`.

    Raises:
        InputError: If the runs differ in anything that `across` does not name.
    """
    for name in across:
        if name not in DIFFERENCE_NAMES:
            raise build_name_error("difference", name, DIFFERENCE_NAMES)
    base_values = {}
    differences = list(_compare_manifests(base, new))
    for field, name in _DIFFERENCE_BY_KEY_FIELD.items():
        before, after = ({getattr(e.cell.key, field) for e in run.scored} for run in (base, new))
        if before.isdisjoint(after):
            if len(before) > 1 or len(after) > 1:
                raise InputError(f"The runs sweep {field} with no value in common.")
            base_values[field] = min(before)
            spec = "" if field == "compaction" else ","
            text = f"{field.replace('_', ' ')} {min(before):{spec}} → {min(after):{spec}}"
            differences.append((name, text))
    new_cells = {replace(scored.cell.key, **base_values): scored for scored in new.scored}
    differences += dict.fromkeys(_compare_cell_versions(base, new_cells))
    if refused := [(name, text) for name, text in differences if name not in across]:
        options = dict.fromkeys(f"--across {name}" for name, _ in refused)
        raise InputError(
            f"The runs differ: {'; '.join(text for _, text in refused)}."
            f" To compare them anyway, add {' '.join(options)}."
        )
    return Pairing(new_cells, [text for _, text in differences])


def _compare_manifests(base: Run, new: Run) -> Iterator[tuple[str, str]]:
    def list_settings(run: Run) -> list[tuple[str, str, object]]:
        manifest = run.manifest
        return [
            ("track", "track", run.track),
            ("model", "chat model", manifest.models.chat or "none"),
            ("model", "embedding model", manifest.models.embedding),
            ("settings", "compaction.enabled", manifest.compaction_enabled),
            ("settings", "branchSummary.reserveTokens", manifest.branch_reserve_tokens),
            ("settings", "scenarios sized for", manifest.sized_for),
            ("settings", "length", manifest.length),
        ]

    pairs = zip(list_settings(base), list_settings(new), strict=True)
    for (name, label, before), (_, _, after) in pairs:
        if before != after:
            yield name, f"{label} {before} → {after}"


def _compare_cell_versions(
    base: Run, new_cells: dict[CellKey, ScoredCell]
) -> Iterator[tuple[str, str]]:
    for old in (scored.cell for scored in base.scored):
        if (new := new_cells.get(old.key)) and old.status == new.cell.status == "ok":
            before, after = old.scenario_version, new.cell.scenario_version
            if before != after:
                yield "scenario-version", f"{old.key.scenario} version {before} → {after}"
            if old.traits.has_facts and old.scorer_version != new.cell.scorer_version:
                yield "scorer", f"scorer version {old.scorer_version} → {new.cell.scorer_version}"
