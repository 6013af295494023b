"""`afterfold.run`: a run from its request to its saved cells."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from importlib.util import find_spec
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any

from afterfold.analysis.run import Run
from afterfold.errors import InputError, RunStopped
from afterfold.gateway.spending import SpendProjection
from afterfold.paths import expand_path
from afterfold.runner.cells import build_unscored_cells
from afterfold.runner.digests import compute_job_digest
from afterfold.runner.executors import create_executor
from afterfold.runner.executors.protocol import Executor, JobResult
from afterfold.runner.manifest import build_manifest
from afterfold.runner.model_access import ModelAccess
from afterfold.runner.plan import Job, Plan, make_plan
from afterfold.runner.progress import Progress
from afterfold.runner.request import parse_request
from afterfold.runner.resume import find_remaining_work
from afterfold.runner.schedule import Scheduler
from afterfold.schema import CellFiles
from afterfold.storage.directory import RunDirectory
from afterfold.storage.lock import lock_run_directory

logger = logging.getLogger(__name__)


class PartialRunError(RunStopped):
    """A run stopped early. `path` is its directory, which holds the finished cells."""

    path: Path


def run(suite: str | PathLike[str] = "quick", *, quiet: bool = False, **options: Any) -> Run:
    """Run a suite, or resume it if `out` already holds a run.

    Args:
        suite: The name of a built-in suite, or the path of a TOML file.
        quiet: Print no progress.
        **options: The options of `afterfold run`, as the fields of `Request`.

    Returns:
        The stored run, including cells that are not `ok`.

    Raises:
        InputError: An argument or input file is invalid.
        RunStopped: The run stopped early, as at the spending cap. The same call resumes it.
    """
    if not find_spec("fcntl"):  # workers also need process groups and /bin/sh
        raise InputError("Running backends needs Linux or macOS. On Windows, use WSL.")
    request = parse_request(suite, options)
    plan = make_plan(request)
    path = expand_path(request.out) if request.out else _choose_unused_path()
    with (
        lock_run_directory(path) as directory,
        closing(ModelAccess(plan.models, plan.cap, request.timeout)) as access,
        closing(create_executor(request, access)) as executor,
        _explain_resume(path),
    ):
        _Execution(plan, directory, access, executor, Progress(quiet)).execute_plan()
    return Run(path)


class _Execution:
    """One command's work on a run directory."""

    def __init__(
        self,
        plan: Plan,
        directory: RunDirectory,
        access: ModelAccess,
        executor: Executor,
        progress: Progress,
    ) -> None:
        self._plan, self._directory, self._progress = plan, directory, progress
        self._access, self._executor = access, executor
        self._manifest = build_manifest(plan, directory)
        self._track = plan.models.track
        self._uses_upstream = bool(plan.models.chat or plan.models.embedding_url)

    def execute_plan(self) -> None:
        jobs = self._prepare_jobs()
        concurrency = self._plan.request.jobs or self._executor.concurrency
        logger.debug("Running %d jobs, %d at once", len(jobs), concurrency)
        scheduler = Scheduler(
            self._executor, self._access, self._directory, self._progress, concurrency
        )
        if self._uses_upstream:
            names = [job.backend.name for job in jobs]
            self._progress.projection = SpendProjection(self._access.gateway.spending, names)
        try:
            with self._progress.track_jobs(len(jobs)), closing(scheduler.run_jobs(jobs)) as results:
                for job, result in results:
                    self._save_result(job, result)
                    self._progress.finish_job(job, result.cells[0])
        finally:
            self._directory.save_shared_calls(self._access.take_shared_calls())

    def _prepare_jobs(self) -> list[Job]:
        """Check and install everything, then write the manifest. Return the jobs that can run."""
        plan, track = self._plan, self._track
        work = find_remaining_work(plan, self._manifest, self._directory)
        self._print_notices(len(plan.jobs) - len(work.jobs))
        skips = {b.name: b.spec.get_skip_reason(track, b.options) for b in plan.backends}
        jobs = [job for job in work.jobs if not skips[job.backend.name]]
        self._check_models(jobs)
        backends = list({job.backend.name: job.backend for job in jobs}.values())
        failures = self._executor.install_backends(backends, self._progress)

        if any(job.source.is_private for job in plan.jobs):
            self._directory.make_private()
        # If this command stops early, no outdated score may remain beside the new ones.
        for job in work.outdated_jobs:
            reason = "Not run: its backend or scenario changed. The same command resumes it."
            self._save_cells(build_unscored_cells(job, track, "failed", reason, unfinished=True))
        self._directory.save_manifest(self._manifest)
        for job in work.jobs:
            if message := skips[job.backend.name]:
                self._save_cells(build_unscored_cells(job, track, "skipped", message))
            elif message := failures.get(job.backend.name):
                self._save_cells(build_unscored_cells(job, track, "failed", message))
        return [job for job in jobs if job.backend.name not in failures]

    def _print_notices(self, done_count: int) -> None:
        jobs, path = self._plan.jobs, self._directory.path
        for notice in dict.fromkeys(notice for job in jobs for notice in job.source.notices):
            self._progress.print_message(notice)
        if done_count:
            self._progress.print_message(f"Resuming {path}: {done_count} of {len(jobs)} are done.")

    def _check_models(self, jobs: list[Job]) -> None:
        """Jobs whose calls are all recorded need no upstream."""
        if not self._uses_upstream:
            return
        gateway = self._access.gateway
        if not all(
            gateway.recordings.is_job_recorded(compute_job_digest(j, self._plan)) for j in jobs
        ):
            from afterfold.runner.preflight import check_models

            check_models(self._plan, gateway)

    def _save_result(self, job: Job, result: JobResult) -> None:
        record, cell = self._manifest.backends[job.backend.name], result.cells[0].cell
        if result.packages and result.packages != record.packages:
            record.packages = result.packages
            self._directory.save_manifest(self._manifest)
        self._save_cells(result.cells)
        self._directory.save_shared_calls(self._access.take_shared_calls())
        if self._uses_upstream and cell.status == "ok" and not cell.error_rate:
            self._access.gateway.recordings.mark_job_recorded(compute_job_digest(job, self._plan))

    def _save_cells(self, cells: list[CellFiles]) -> None:
        for files in cells:
            self._directory.save_cell(files)


@contextmanager
def _explain_resume(path: Path) -> Iterator[None]:
    hint = f"Finished cells are kept. To resume, add --out {path}"
    try:
        yield
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(hint)
        raise
    except (RunStopped, OSError, sqlite3.Error) as error:
        cause = error if isinstance(error, RunStopped) else f"Cannot continue: {error}."
        stopped = PartialRunError(f"{cause} {hint}")
        stopped.path = path
        raise stopped from None


def _choose_unused_path() -> Path:
    name = f"{datetime.now():%Y-%m-%d-%H%M%S}"
    paths = (Path("runs", f"{name}-{n}" if n > 1 else name) for n in count(1))
    return next(path for path in paths if not path.exists())
