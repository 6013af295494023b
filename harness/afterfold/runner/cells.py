"""Builds the cells of a job."""

from msgspec.structs import replace

from afterfold.backends.worker import BackendError, WorkerLostError
from afterfold.gateway.calls import Call, sum_known
from afterfold.replay.memory import InvalidCellError
from afterfold.runner.digests import compute_backend_digest
from afterfold.runner.model_access import UpstreamError
from afterfold.runner.plan import Job
from afterfold.schema import Cell, CellFiles, Spend, Status
from afterfold_adapters import Track

CELL_ERRORS = (InvalidCellError, UpstreamError, BackendError, WorkerLostError)
"""Errors that end one job and leave the rest of the run unaffected."""


def create_cell(job: Job, track: Track) -> Cell:
    """Return the cell of `job`'s first budget, before anything is measured."""
    backend, source = job.backend, job.source
    return Cell(
        job.keys[0],
        track,
        "ok",
        family=source.family,
        language=source.language,
        repository=source.repository,
        encrypted_summaries=source.encrypted_summaries,
        private=source.is_private,
        scenario_version=source.version,
        backend_version=backend.version,
        framework=backend.spec.is_framework,
        notes=list(backend.spec.departures.get(track, ())),
        spend=None if backend.spec.target else Spend(),
        code_digest=compute_backend_digest(backend, {}),
    )


def apply_error(cell: Cell, error: Exception) -> Cell:
    """Return `cell` with the status and reason for `error`, which is one of `CELL_ERRORS`."""
    if isinstance(error, InvalidCellError):
        return replace(cell, status="invalid", reason=str(error))
    if isinstance(error, UpstreamError):
        reason = f"The model provider failed, so a resume runs this cell again: {error}"
        return replace(cell, status="failed", reason=reason, unfinished=True)
    return replace(cell, status="failed", reason=f"Its {error}")


def expand_budgets(job: Job, files: CellFiles) -> list[CellFiles]:
    """Return the unscored `files`, then a copy of its cell for each other budget of `job`."""
    return [files, *(CellFiles(replace(files.cell, key=key)) for key in job.keys[1:])]


def build_unscored_cells(
    job: Job, track: Track, status: Status, reason: str, unfinished: bool = False
) -> list[CellFiles]:
    """Return the cells of a `job` that did not run."""
    cell = replace(create_cell(job, track), status=status, reason=reason, unfinished=unfinished)
    return expand_budgets(job, CellFiles(cell))


def compute_spend(calls: list[Call]) -> Spend:
    """Return the usage of a backend's `calls`, without those of the check."""
    # A call that the server refused has a fault and no usage, and costs nothing.
    billed = [call for call in calls if call.phase != "check" and (call.usage or not call.fault)]

    def sum_tokens(kind: str, field: str) -> int | None:
        usages = [call.usage for call in billed if call.kind == kind]
        return sum_known(getattr(usage, field) if usage else None for usage in usages)

    return Spend(
        model_calls=sum(call.kind == "chat" for call in billed),
        model_input_tokens=sum_tokens("chat", "input"),
        model_cached_tokens=sum_tokens("chat", "cached"),
        model_output_tokens=sum_tokens("chat", "output"),
        embedding_tokens=sum_tokens("embedding", "input"),
        dollars=sum_known(call.dollars for call in billed),
    )
