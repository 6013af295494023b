"""The checks that a backend passes before each cell."""

import logging
import threading
from collections.abc import Callable

from afterfold.backends.worker import BackendError, Worker, WorkerLostError
from afterfold.gateway.calls import set_phase
from afterfold.replay.check import CHECK_TIME, check_backend, retrieves_check_fact
from afterfold.replay.memory import InvalidCellError, MeteredMemory
from afterfold.runner.pool import WorkerPool
from afterfold_adapters import Signal

logger = logging.getLogger(__name__)


class BackendChecker:
    """Runs the write-then-search check, and tests that a user's backend isolates its instances.

    Isolation is tested once, before any of the backend's cells, so the result does not depend on
    --jobs. The conformance tests cover the isolation of the built-in backends.
    """

    def __init__(self, pool: WorkerPool) -> None:
        self._pool = pool
        self._locks: dict[str, threading.Lock] = {}
        self._shares_store: dict[str, bool] = {}

    def check_worker(self, worker: Worker, raise_if_aborted: Callable[[], None]) -> None:
        """Raise `InvalidCellError` if `worker`'s backend loses a fact or shares its store."""
        name = worker.backend.name
        try:
            with self._locks.setdefault(name, threading.Lock()):
                if is_first := worker.backend.is_own and name not in self._shares_store:
                    self._shares_store[name] = self._detect_shared_store(worker, raise_if_aborted)
            if self._shares_store.get(name):
                raise InvalidCellError(
                    "Its instances share one store: a new one retrieved a fact written to another."
                    " Keep each instance's data in setup.folder or under setup.namespace."
                )
            if not is_first:
                check_backend(MeteredMemory(worker, CHECK_TIME, raise_if_aborted))
            worker.close()
        finally:
            set_phase(worker.caller.calls, "check")

    def _detect_shared_store(self, worker: Worker, raise_if_aborted: Callable[[], None]) -> bool:
        """Run the write-then-search check, and look for its fact in two other instances."""
        memory = MeteredMemory(worker, CHECK_TIME, raise_if_aborted)
        # A store that is cleared on opening is shared only between concurrent instances.
        with self._pool.lease_worker(worker.backend) as peer:
            try:
                peer_memory = self._open_peer_memory(peer)
                check_backend(memory)
                if peer_memory and _detect_check_fact(peer_memory):
                    return True
            finally:
                worker.caller.calls += peer.caller.take_calls()
        peer.stop()
        worker.close()
        return _detect_check_fact(MeteredMemory(worker, CHECK_TIME, raise_if_aborted))

    def _open_peer_memory(self, peer: Worker) -> MeteredMemory | None:
        try:
            return MeteredMemory(peer, CHECK_TIME, self._pool.access.raise_if_stopped)
        except (BackendError, WorkerLostError):
            logger.debug("%s cannot run in two workers at once", peer.backend.name)
            return None


def _detect_check_fact(memory: MeteredMemory) -> bool:
    try:
        memory.signal(Signal("session_start", CHECK_TIME))
        return retrieves_check_fact(memory)
    except BackendError:  # some stores cannot be searched while they are empty
        return False
