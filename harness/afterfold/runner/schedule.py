"""Runs jobs concurrently, and builds each script and timeline once for the jobs that share it."""

import logging
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Hashable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar

from msgspec.structs import replace

from afterfold.errors import RunStopped
from afterfold.runner.cells import CELL_ERRORS, apply_error, create_cell, expand_budgets
from afterfold.runner.executors.protocol import Executor, JobResult
from afterfold.runner.job import build_shared_timeline
from afterfold.runner.model_access import ModelAccess
from afterfold.runner.plan import Job
from afterfold.runner.progress import Progress
from afterfold.schema import CellFiles
from afterfold.storage.directory import RunDirectory
from afterfold_scenarios.schema import Script

logger = logging.getLogger(__name__)

T = TypeVar("T")


class _BlockingCache:
    """One thread computes each value, while other threads that need it wait."""

    def __init__(self) -> None:
        self._futures: dict[Hashable, Future[Any]] = {}

    def get_or_compute(self, key: Hashable, compute: Callable[[], T]) -> T:
        new_future: Future[T] = Future()
        future: Future[T] = self._futures.setdefault(key, new_future)
        if future is new_future:
            try:
                future.set_result(compute())
            except BaseException as error:
                future.set_exception(error)
        return future.result()


class Scheduler:
    """Feeds jobs to `executor`, at most `concurrency` at once, in order of seed."""

    def __init__(
        self,
        executor: Executor,
        access: ModelAccess,
        directory: RunDirectory,
        progress: Progress,
        concurrency: int,
    ) -> None:
        self._executor, self._access, self._directory = executor, access, directory
        self._progress, self._concurrency = progress, concurrency
        self._queued: list[Job] = []
        self._running: dict[Future[JobResult], Job] = {}
        self._caches = defaultdict[tuple[str, int], _BlockingCache](_BlockingCache)
        self._unfinished_counts = Counter[str | tuple[str, int]]()
        """The number of unfinished jobs of each backend name and each script key."""
        self._generator_lock = threading.Lock()

    def run_jobs(self, jobs: list[Job]) -> Generator[tuple[Job, JobResult], None, None]:
        """Yield each job's result as it finishes.

        Raises:
            RunStopped: A job raised it. The jobs that were already running are awaited first.
        """
        self._queued = list(jobs)
        self._unfinished_counts.update(
            k for job in jobs for k in (job.backend.name, job.script_key)
        )
        stop: RunStopped | None = None
        with ThreadPoolExecutor(self._concurrency) as threads:
            try:
                while self._running or self._queued:
                    self._start_jobs(threads)
                    for future in wait(self._running, 1, FIRST_COMPLETED).done:
                        job = self._running.pop(future)
                        try:
                            yield job, future.result()
                        except RunStopped as error:
                            stop, self._queued = stop or error, []
                        self._release_resources(job)
            except BaseException:
                self._access.interrupt()
                self._executor.close()
                raise
        if stop:
            raise stop

    def _start_jobs(self, threads: ThreadPoolExecutor) -> None:
        while job := self._pop_next_job():
            logger.debug("Starting %s", job)
            self._running[threads.submit(self._run_job, job, self._caches[job.script_key])] = job
        self._progress.show_running_jobs(list(self._running.values()))

    def _pop_next_job(self) -> Job | None:
        """Return the first job whose backend is idle, or else one that may have a second worker."""
        queued, running = self._queued, self._running.values()
        if len(running) >= self._concurrency or not queued:
            return None
        busy_backends = {job.backend.name for job in running}
        seed = min(job.seed for job in [queued[0], *running])
        # The spending cap may stop a model run, so it finishes each seed before the next.
        last_seed = seed if self._access.models.chat else seed + self._concurrency
        fallback_index = None
        for index, job in enumerate(queued):
            if job.seed > last_seed:
                break
            if job.backend.name not in busy_backends:
                return queued.pop(index)
            must_wait = job.backend.spec.one_worker and self._executor.is_local
            if fallback_index is None and not must_wait:
                fallback_index = index
        return None if fallback_index is None else queued.pop(fallback_index)

    def _release_resources(self, job: Job) -> None:
        self._unfinished_counts.subtract([job.backend.name, job.script_key])
        if not self._unfinished_counts[job.script_key]:
            del self._caches[job.script_key]
        if not self._unfinished_counts[job.backend.name] and self._queued:
            self._executor.release_backend(job.backend)

    def _run_job(self, job: Job, cache: _BlockingCache) -> JobResult:
        script = cache.get_or_compute("script", lambda: self._build_script(job))
        compaction = replace(job.compaction, keeps_everything=not job.backend.spec.compacts)
        try:
            timeline = cache.get_or_compute(
                compaction, lambda: build_shared_timeline(script, compaction, self._access)
            )
        except CELL_ERRORS as error:
            cell = apply_error(create_cell(job, self._access.models.track), error)
            return JobResult(expand_budgets(job, CellFiles(cell)), {})
        return self._executor.run_job(job, timeline)

    def _build_script(self, job: Job) -> Script:
        with self._generator_lock:
            script = job.source.build_script(job.seed)
        self._directory.save_script(job.source.name, job.seed, job.source.version, script)
        return script
