"""The `Executor` protocol: where the jobs of a run are executed."""

from typing import NamedTuple, Protocol

from afterfold.backends.selection import Backend
from afterfold.replay.timeline import Timeline
from afterfold.runner.model_access import ModelAccess
from afterfold.runner.plan import Job
from afterfold.runner.progress import Progress
from afterfold.runner.request import Request
from afterfold.schema import CellFiles


class JobResult(NamedTuple):
    cells: list[CellFiles]
    """One for each of the job's budgets."""
    packages: dict[str, str]
    """The version of each package in the backend's environment."""


class Executor(Protocol):
    """Executes jobs. Every call to a remote model goes through `access`, which holds the cap."""

    concurrency: int
    """The number of jobs to run at once, unless --jobs is given."""
    is_local: bool
    """Whether all jobs share one machine, where a `one_worker` backend runs one at a time."""

    def __init__(self, request: Request, access: ModelAccess) -> None: ...

    def install_backends(self, backends: list[Backend], progress: Progress) -> dict[str, str]:
        """Prepare `backends`, and return an error message for each name that cannot run."""
        return {}

    def run_job(self, job: Job, timeline: Timeline) -> JobResult:
        """Block until `job` has finished. Called from several threads. May raise `RunStopped`."""

    def release_backend(self, backend: Backend) -> None:
        """Free the resources of `backend`, which has no more jobs."""
        return

    def close(self) -> None:
        """Abort the running jobs and free all resources. May be called more than once."""
