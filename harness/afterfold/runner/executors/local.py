"""Executes jobs in worker processes on this machine."""

import os
from functools import cache

from afterfold.backends.environments import get_prefix, read_installed_versions
from afterfold.backends.selection import Backend
from afterfold.gateway.models import Models, is_loopback
from afterfold.replay.timeline import Timeline
from afterfold.runner.executors.protocol import Executor, JobResult
from afterfold.runner.installs import install_missing
from afterfold.runner.job import JobRunner
from afterfold.runner.model_access import ModelAccess
from afterfold.runner.plan import Job
from afterfold.runner.pool import WorkerPool
from afterfold.runner.progress import Progress
from afterfold.runner.request import Request

REMOTE_JOBS = 8
"""Jobs that wait for a remote model leave the cores idle, so more of them can run."""


def get_default_concurrency(models: Models) -> int:
    """Return the number of jobs to run at once on this machine with `models`."""
    is_remote = models.chat_url is not None and not is_loopback(models.chat_url)
    return max(os.cpu_count() or 1, REMOTE_JOBS if is_remote else 1)


class LocalExecutor(Executor):
    is_local = True

    def __init__(self, request: Request, access: ModelAccess) -> None:
        self.concurrency = get_default_concurrency(access.models)
        self._models, self._pool = access.models, WorkerPool(access)
        self._runner = JobRunner(self._pool, request.reader)
        self._read_versions = cache(read_installed_versions)

    def install_backends(self, backends: list[Backend], progress: Progress) -> dict[str, str]:
        return install_missing(backends, self._models, progress)

    def run_job(self, job: Job, timeline: Timeline) -> JobResult:
        cells, prefix = self._runner.run_job(job, timeline), get_prefix(job.backend)
        return JobResult(cells, self._read_versions(prefix) if prefix else {})

    def release_backend(self, backend: Backend) -> None:
        self._pool.stop_idle_workers(backend)

    def close(self) -> None:
        self._pool.close()
