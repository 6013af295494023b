"""Progress on stderr: a live bar on a terminal, and otherwise one line for each job."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from afterfold.gateway.spending import SpendProjection
from afterfold.runner.plan import Job
from afterfold.schema import CellFiles

if TYPE_CHECKING:
    from rich.progress import Progress as Bar


class Progress:
    def __init__(self, quiet: bool = False) -> None:
        self._quiet = quiet
        self._bar: Bar | None = None
        self._done_count = self._job_count = 0
        self.projection: SpendProjection | None = None

    def print_message(self, message: str) -> None:
        if not self._quiet:
            print(message, file=sys.stderr, flush=True)

    @contextmanager
    def track_jobs(self, job_count: int) -> Iterator[None]:
        """Track `job_count` jobs, and show the bar while the context is open."""
        self._job_count = job_count
        if self._quiet or not sys.stderr.isatty():
            yield
            return
        from rich import progress
        from rich.console import Console

        self._bar = progress.Progress(
            progress.BarColumn(20),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.description}", markup=False),
            console=Console(stderr=True),
            transient=True,
            refresh_per_second=2,
        )
        self._task = self._bar.add_task("", total=job_count)
        with self._bar:
            yield

    def show_running_jobs(self, jobs: list[Job]) -> None:
        if self._bar:
            spending = self.projection or ""
            names = ", ".join(f"{job.backend.name} on {job.source.name}" for job in jobs)
            description = f"{spending} {names}"
            self._bar.update(self._task, completed=self._done_count, description=description)

    def finish_job(self, job: Job, files: CellFiles) -> None:
        cell = files.cell
        if self.projection:
            self.projection.record_job(job.backend.name, files.calls)
        self._done_count += 1
        if self._bar is None or cell.status in ("failed", "invalid"):
            spending = self.projection or ""
            duration = f" in {cell.seconds:.1f} s" if cell.seconds is not None else ""
            position = f"[{self._done_count}/{self._job_count}]"
            self.print_message(f"{position} {job}: {cell.status}{duration} {spending}".rstrip())
