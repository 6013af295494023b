"""Plays a timeline to a backend in a worker, and records what it cost."""

from functools import partial

from afterfold.backends.selection import Backend, find_source_file
from afterfold.backends.worker import BackendError, Worker, WorkerLostError
from afterfold.gateway.calls import CallFailed
from afterfold.replay.collect import collect_retrievals
from afterfold.replay.memory import InvalidCellError, MeteredMemory
from afterfold.replay.playback import to_datetime
from afterfold.replay.timeline import Timeline
from afterfold.runner.cells import CELL_ERRORS, compute_spend
from afterfold.runner.checks import BackendChecker
from afterfold.runner.digests import compute_backend_digest
from afterfold.runner.model_access import UpstreamError, raise_if_upstream_failed
from afterfold.runner.pool import WorkerPool
from afterfold.schema import Cell, CellFiles, RetrievalLog
from afterfold.scoring.score import compute_mean


class Collector:
    """Collects retrievals on the workers of `pool`. Several threads may share one."""

    def __init__(self, pool: WorkerPool) -> None:
        self._pool, self._access = pool, pool.access
        self._checker = BackendChecker(pool)
        self._first_hashes: dict[str, str] = {}

    def collect_cell(self, backend: Backend, timeline: Timeline, files: CellFiles) -> RetrievalLog:
        """Return `backend`'s hits for `timeline`, and add its calls and figures to `files`.

        Raises:
            Exception: One of `CELL_ERRORS`, or `RunStopped`.
        """
        if not backend.spec.target:
            return RetrievalLog(searches=False)
        try:
            with self._pool.lease_worker(backend) as worker:
                worker.caller.take_calls()
                try:
                    self._checker.check_worker(worker, partial(self._raise_if_aborted, worker))
                    log, is_metered = self._play_timeline(worker, timeline, files.cell)
                except CELL_ERRORS as error:
                    files.log = worker.log
                    raise self._diagnose_error(worker, error) from None
                finally:
                    files.calls = worker.caller.take_calls()
        except CallFailed as error:  # a new worker is told the embeddings' dimensions
            raise UpstreamError(str(error)) from None
        raise_if_upstream_failed(files.calls)
        files.cell.spend = compute_spend(files.calls) if is_metered else None
        return log

    def _play_timeline(
        self, worker: Worker, timeline: Timeline, cell: Cell
    ) -> tuple[RetrievalLog, bool]:
        """Return the hits, and whether all of the backend's model calls were metered."""
        backend, start_time = worker.backend, to_datetime(timeline.script.steps[0].at)
        memory = MeteredMemory(worker, start_time, partial(self._raise_if_aborted, worker))
        try:
            log = collect_retrievals(timeline, memory)
        finally:
            memory.attribute_calls()
        if cell.is_private and backend.is_own:
            cell.private_notes = worker.notes()
        else:
            cell.notes += worker.notes()
        is_metered = backend.spec.is_metered(backend.options) and worker.is_metered()
        self._record_sources(worker, cell)
        worker.close()
        cell.written_tokens = timeline.written_tokens
        cell.write_ms = memory.compute_write_ms(len(timeline.batches))
        cell.search_ms = memory.compute_search_ms()
        fallible = (each for each in memory.operations if each.calls or each.raised)
        cell.error_rate = compute_mean(operation.failed for operation in fallible)
        return log, is_metered

    def _record_sources(self, worker: Worker, cell: Cell) -> None:
        # A resume must find each module again to hash it.
        loaded = worker.get_source_hashes().items()
        hashes = {module: digest for module, digest in loaded if find_source_file(module)}
        for module, digest in hashes.items():
            if self._first_hashes.setdefault(module, digest) != digest:
                raise BackendError(f"module {module} changed during the run. Resume the run.")
        cell.modules = sorted(hashes)
        cell.code_digest = compute_backend_digest(worker.backend, hashes)

    def _raise_if_aborted(self, worker: Worker) -> None:
        """A cell that has lost a call gets no score, so further calls would be wasted."""
        self._access.raise_if_stopped()
        raise_if_upstream_failed(worker.caller.calls)

    def _diagnose_error(self, worker: Worker, error: Exception) -> Exception:
        """Return the error to report: a failed model call takes precedence over its effects."""
        self._raise_if_aborted(worker)
        caller = worker.caller
        if isinstance(error, InvalidCellError) and caller.recording_keys:
            self._access.gateway.delete_recordings(caller.recording_keys)
        if (
            isinstance(error, BackendError | WorkerLostError)
            and caller.calls
            and caller.calls[-1].fault
        ):
            first_fault = next(call.fault for call in caller.calls if call.fault)
            return InvalidCellError(f"{first_fault}, and then its {error}")
        return error
