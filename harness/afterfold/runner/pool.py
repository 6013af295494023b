"""The worker processes of one machine, reused from job to job."""

import logging
import threading
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

from afterfold.backends.environments import get_prefix
from afterfold.backends.selection import Backend
from afterfold.backends.worker import BackendError, Worker, WorkerLostError
from afterfold.errors import RunStopped
from afterfold.gateway.calls import Caller
from afterfold.gateway.models import Models
from afterfold.runner.model_access import ModelAccess, create_endpoint
from afterfold_adapters import Endpoint

logger = logging.getLogger(__name__)

_NO_GATEWAY = Endpoint("", "", None, "", 0)


class WorkerPool:
    """Starts workers on demand, each with its own caller on the gateway of `access`."""

    def __init__(self, access: ModelAccess) -> None:
        self.access = access
        self._lock = threading.Lock()
        self._workers: list[Worker] = []
        self._idle: defaultdict[str, list[Worker]] = defaultdict(list)
        self._is_closed = False

    @contextmanager
    def lease_worker(self, backend: Backend) -> Iterator[Worker]:
        """Yield a worker for `backend`. Its memory is closed when it returns to the pool."""
        worker = self._acquire_worker(backend)
        try:
            yield worker
        finally:
            with suppress(BackendError, WorkerLostError):
                worker.close()
            with self._lock:
                self._idle[backend.name].append(worker)

    def stop_idle_workers(self, backend: Backend) -> None:
        with self._lock:
            workers = self._idle.pop(backend.name, [])
        for worker in workers:
            worker.stop()

    def close(self) -> None:
        """Stop every worker, in parallel, and start no more."""
        with self._lock:
            self._is_closed = True
        with ThreadPoolExecutor(len(self._workers) or 1) as threads:
            threads.map(Worker.stop, self._workers)

    def _acquire_worker(self, backend: Backend) -> Worker:
        access = self.access
        with self._lock:
            access.raise_if_stopped()
            if self._is_closed:
                raise RunStopped("Interrupted.")
            while self._idle[backend.name]:
                if (worker := self._idle[backend.name].pop()).alive:
                    worker.backend = backend
                    return worker
                worker.stop()
            caller, endpoint = Caller(), _NO_GATEWAY
            if backend.spec.calls_models:
                caller = access.gateway.register_caller()
                endpoint = create_endpoint(access.gateway, caller)
            logger.debug("Starting a worker for %s", backend.name)
            worker = Worker(backend, get_prefix(backend), access.models.track, endpoint, caller)
            self._workers.append(worker)
            return worker


@contextmanager
def open_worker_pool(models: Models) -> Iterator[WorkerPool]:
    """Yield a pool with a gateway of its own for `models`, and close both afterwards."""
    with closing(ModelAccess(models)) as access, closing(WorkerPool(access)) as pool:
        yield pool
