"""Executes jobs on a Dask cluster. Nodes relay model calls to the client, which has the key."""

import threading
import time
from concurrent.futures import CancelledError
from contextlib import closing
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from distributed import Client, KilledWorker, get_client

from afterfold.backends.selection import choose_backends
from afterfold.compaction import CompactionConfig
from afterfold.errors import InputError, RunStopped
from afterfold.gateway.models import Models
from afterfold.gateway.server import Gateway
from afterfold.replay.summaries import replay_summaries
from afterfold.replay.timeline import Timeline, build_timeline
from afterfold.runner.cells import build_unscored_cells
from afterfold.runner.executors.dask_relay import NodeGateway, RelayServer
from afterfold.runner.executors.local import LocalExecutor
from afterfold.runner.executors.protocol import Executor, JobResult
from afterfold.runner.model_access import ModelAccess
from afterfold.runner.plan import Job
from afterfold.runner.progress import Progress
from afterfold.runner.request import Request
from afterfold.sources.protocol import PrebuiltSource

CONNECT_TIMEOUT_S = 10
_POLL_INTERVAL_S = 1


class DaskExecutor(Executor):
    """The client. It sends each job with its script and summaries, and nodes install backends."""

    is_local = False

    def __init__(self, request: Request, access: ModelAccess) -> None:
        self._models, self._reader, address = access.models, request.reader, request.scheduler
        try:
            self._client = Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
        self.concurrency = sum(self._client.nthreads().values())
        if not self.concurrency:
            self._client.close()
            raise InputError(f"The Dask scheduler at {address} has no workers.")
        self._relay = RelayServer(access.gateway, self._client, self._client.id)

    def run_job(self, job: Job, timeline: Timeline) -> JobResult:
        task = _Task(
            client_id=self._client.id,
            client_version=version("afterfold"),
            models=self._models,
            reader=self._reader,
            backend=job.backend.request,
            timeout_s=job.backend.timeout_s,
            source=PrebuiltSource(timeline.script, job.seed, job.source),
            compaction=timeline.config,
            budgets=job.budgets,
            summaries=timeline.summaries,
        )
        try:
            # A callable without arguments, since Dask is slow to search a script for futures.
            result: JobResult = self._client.submit(task.run_on_node, pure=False).result()
        except KilledWorker:
            reason = "It killed each Dask worker that it ran on."
            return JobResult(build_unscored_cells(job, self._models.track, "failed", reason), {})
        except (CancelledError, OSError) as error:
            raise RunStopped(f"The Dask cluster was lost: {error}.") from None
        return result

    def close(self) -> None:
        if self._client.status == "running":
            self._relay.close()
            self._client.close()


@dataclass(frozen=True)
class _Task:
    """A self-contained job: a node shares no disk with the client."""

    client_id: str
    client_version: str
    models: Models
    reader: bool
    backend: str
    timeout_s: float
    source: PrebuiltSource
    compaction: CompactionConfig
    budgets: tuple[int, ...]
    summaries: list[str]

    def run_on_node(self) -> JobResult:
        if (node_version := version("afterfold")) != self.client_version:
            raise InputError(
                f"A Dask worker has afterfold {node_version}, not {self.client_version}."
            )
        executor, (seed,) = _get_node_executor(self), self.source.seeds
        (backend,) = choose_backends([self.backend], self.timeout_s)
        job = Job(backend, self.source, seed, self.compaction, self.budgets)
        if reason := executor.install_backends([backend], Progress()).get(backend.name):
            return JobResult(build_unscored_cells(job, self.models.track, "failed", reason), {})
        script, summariser = self.source.build_script(seed), replay_summaries(self.summaries)
        return executor.run_job(job, build_timeline(script, self.compaction, summariser))


class _RelayedAccess(ModelAccess):
    def __init__(self, task: _Task) -> None:
        super().__init__(task.models)
        self.client, self.client_id = get_client(), task.client_id

    def _create_gateway(self) -> Gateway:
        return NodeGateway(self.models, self.client, self.client_id)


_node_executors: dict[str, LocalExecutor] = {}
_node_lock = threading.Lock()


def _get_node_executor(task: _Task) -> LocalExecutor:
    """Return this node's executor for the task's client, which keeps its workers between jobs."""
    with _node_lock:
        if task.client_id not in _node_executors:
            access, request = (
                _RelayedAccess(task),
                Request(model=task.models.chat, reader=task.reader),
            )
            _node_executors[task.client_id] = LocalExecutor(request, access)
            threading.Thread(target=_close_on_disconnect, args=[access], daemon=True).start()
        return _node_executors[task.client_id]


def _close_on_disconnect(access: _RelayedAccess) -> None:
    client_id = access.client_id

    def is_connected(dask_scheduler: Any) -> bool:
        return client_id in dask_scheduler.clients

    with closing(access), closing(_node_executors[client_id]):
        try:
            while access.client.run_on_scheduler(is_connected):
                time.sleep(_POLL_INTERVAL_S)
        finally:
            del _node_executors[client_id]
            access.interrupt()
