"""Decides which stored cells a resumed run keeps, so that it never mixes versions."""

from dataclasses import dataclass
from functools import cache

from afterfold.errors import InputError
from afterfold.matching import SCORER_VERSION
from afterfold.runner.digests import compute_backend_digest, hash_source_files
from afterfold.runner.plan import Job, Plan
from afterfold.schema import AS_RECORDED, Cell, CellKey, Manifest
from afterfold.storage.directory import RunDirectory


@dataclass(frozen=True)
class RemainingWork:
    jobs: list[Job]
    """The jobs that have a cell that is missing, outdated or not `ok`."""
    outdated_jobs: list[Job]
    """Those of `jobs` with scores from another version of their backend, scenario or scorer."""


def find_remaining_work(plan: Plan, manifest: Manifest, directory: RunDirectory) -> RemainingWork:
    """Compare `plan` with the cells in `directory`, which `manifest` lists. Nothing is written.

    Raises:
        InputError: An outdated cell is outside `plan`, or a transcript's compaction mode differs.
    """
    backends = {backend.name: backend for backend in plan.backends}
    versions = {job.source.name: job.source.version for job in plan.jobs}
    planned_keys = {key for job in plan.jobs for key in job.keys}
    hash_modules = cache(hash_source_files)

    def describe_change(cell: Cell) -> str | None:
        if versions.get(cell.key.scenario, cell.scenario_version) != cell.scenario_version:
            return f"another version of the scenario '{cell.key.scenario}'"
        if cell.traits.has_facts and cell.scorer_version != SCORER_VERSION:
            return f"version {cell.scorer_version} of the scorer"
        if backend := backends.get(cell.key.backend):
            digest = compute_backend_digest(backend, hash_modules(tuple(cell.modules)))
            if digest != cell.code_digest:
                return f"other code, options or version of the backend '{backend.name}'"
        return None

    current_keys, outdated_keys = set[CellKey](), set[CellKey]()
    for key in manifest.planned:
        stored = directory.load_cell(key)
        if not stored or stored.cell.status != "ok":
            continue
        _check_compaction_mode(stored.cell, versions.get(key.scenario), directory)
        change = describe_change(stored.cell)
        if change and key not in planned_keys:
            raise InputError(
                f"{directory.path} has a cell ({key.backend} on {key.scenario}, seed {key.seed})"
                f" from {change}, which this command would not run again. Include all of the"
                " run's backends, scenarios and seeds, or give another --out."
            )
        (outdated_keys if change else current_keys).add(key)
    jobs = [job for job in plan.jobs if not current_keys.issuperset(job.keys)]
    return RemainingWork(jobs, [job for job in jobs if outdated_keys.intersection(job.keys)])


def _check_compaction_mode(cell: Cell, version: str | None, directory: RunDirectory) -> None:
    """A transcript has the same cell key as recorded and at the default --window."""
    was_recorded = cell.scenario_version.startswith(AS_RECORDED)
    if version and cell.traits.is_recorded and version.startswith(AS_RECORDED) != was_recorded:
        mode = "with its recorded compactions" if was_recorded else "with --window"
        raise InputError(
            f"{directory.path} replayed the transcript '{cell.key.scenario}' {mode}."
            " Use the same settings to resume it, or give another --out."
        )
