"""A run's access to models: its gateway, and the calls that belong to no cell."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from afterfold.errors import RunStopped
from afterfold.gateway.calls import Call, Caller, CallFailed, Phase, set_phase
from afterfold.gateway.models import Models
from afterfold.gateway.spending import Cap
from afterfold.replay.memory import InvalidCellError
from afterfold.summarisers.model import Chat
from afterfold_adapters import Endpoint

if TYPE_CHECKING:
    from afterfold.gateway.server import Gateway


class UpstreamError(Exception):
    """The model provider failed a call, so the cell's result says nothing about its backend."""


def raise_if_upstream_failed(calls: Iterable[Call]) -> None:
    """Raise `UpstreamError` if the provider failed any of `calls`."""
    for call in calls:
        if call.upstream_failed:
            raise UpstreamError(call.fault)


def create_endpoint(gateway: "Gateway", caller: Caller) -> Endpoint:
    """Return the settings with which a backend reaches `gateway` as `caller`."""
    models = gateway.models
    return Endpoint(gateway.url, caller.token, models.chat, models.embedding, gateway.dimensions)


class ModelAccess:
    """Starts the gateway on first use, so that a run without model calls never imports it."""

    def __init__(self, models: Models, cap: Cap | None = None, timeout_s: float | None = None):
        self.models, self._cap, self._timeout_s = models, cap, timeout_s
        self._lock = threading.Lock()
        self._gateway: Gateway | None = None
        self._shared_calls: list[Call] = []
        self._is_interrupted = False

    @property
    def gateway(self) -> "Gateway":
        with self._lock:
            if self._gateway is None:
                self._gateway = self._create_gateway()
            return self._gateway

    def _create_gateway(self) -> "Gateway":
        from afterfold.gateway.server import Gateway

        return Gateway(self.models, self._cap, self._timeout_s or 60)

    @contextmanager
    def open_chat(self, phase: Phase, record: Callable[[list[Call]], None]) -> Iterator[Chat]:
        """Yield a chat function for the harness's own use, then pass its calls to `record`.

        Raises:
            UpstreamError: The provider failed a call.
            InvalidCellError: The model rejected a request, or its reply was unusable.
        """
        caller = self.gateway.register_caller()
        try:
            yield partial(self.gateway.complete_chat, caller)
        except CallFailed as error:
            if error.upstream_failed:
                raise UpstreamError(f"the {phase} call failed: {error}") from None
            raise InvalidCellError(f"The model failed a {phase} call: {error}") from None
        finally:
            record(set_phase(caller.take_calls(), phase))

    def add_shared_calls(self, calls: list[Call]) -> None:
        with self._lock:
            self._shared_calls += calls

    def take_shared_calls(self) -> list[Call]:
        """Return and clear the calls that belong to no cell."""
        with self._lock:
            calls, self._shared_calls = self._shared_calls, []
            return calls + (self._gateway.take_check_calls() if self._gateway else [])

    def raise_if_stopped(self) -> None:
        """Raise `RunStopped` after an interrupt, or once the gateway accepts no more calls."""
        if self._is_interrupted:
            raise RunStopped("Interrupted.")
        if self._gateway and self._gateway.stopped:
            raise RunStopped(*self._gateway.stopped.args)

    def interrupt(self) -> None:
        """Cancel the calls in flight, and refuse new ones."""
        self._is_interrupted = True
        if self._gateway:
            self._gateway.interrupt()

    def close(self) -> None:
        if self._gateway:
            self._gateway.close()
