"""One open memory in a worker, with the time, model calls and error of each operation."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from statistics import median
from time import monotonic
from typing import TypeVar

from afterfold.backends.worker import BackendError, Worker, WorkerLostError
from afterfold.gateway.calls import Call, Phase
from afterfold_adapters import Event, Signal

T = TypeVar("T")


class InvalidCellError(Exception):
    """The backend or model does not work as configured, so a score would be meaningless."""


@dataclass
class Operation:
    """One call of a backend method. Times are from the monotonic clock."""

    phase: Phase
    started: float
    ended: float
    raised: str | None = None
    calls: list[Call] = field(default_factory=list)

    @property
    def backend_seconds(self) -> float:
        """The duration less the time spent in gateway calls, which may overlap."""
        gateway_seconds, covered_until = 0.0, self.started
        for call in sorted(self.calls, key=lambda call: call.started):
            end = min(call.started + call.seconds, self.ended)
            gateway_seconds += max(0.0, end - max(covered_until, call.started))
            covered_until = max(covered_until, end)
        return self.ended - self.started - gateway_seconds

    @property
    def failed(self) -> bool:
        return bool(self.raised) or any(call.fault for call in self.calls)


class MeteredMemory:
    """Opens an empty memory in `worker` at the time `at`, and records each operation on it.

    The operations are those of `Worker`. If the backend raises after a chat call or a failed
    gateway call, the error is recorded and the operation returns an empty result.
    `raise_if_stopped` is called after each operation.
    """

    def __init__(self, worker: Worker, at: datetime, raise_if_stopped: Callable[[], None]) -> None:
        self.worker, self.operations = worker, list[Operation]()
        self._raise_if_stopped = raise_if_stopped
        self._first_call_index = len(worker.caller.calls)
        worker.open(at)

    @property
    def calls(self) -> list[Call]:
        """The gateway calls since the memory was opened."""
        return self.worker.caller.calls[self._first_call_index :]

    def add(self, events: Sequence[Event]) -> None:
        self._measure_operation("write", lambda: self.worker.add(events))

    def signal(self, signal: Signal) -> None:
        self._measure_operation("write", lambda: self.worker.signal(signal))

    def settle(self, at: datetime) -> None:
        self._measure_operation("write", lambda: self.worker.settle(at))

    def standing_text(self, at: datetime) -> str:
        return self._measure_operation("write", lambda: self.worker.standing_text(at)) or ""

    def search(self, query: str, limit: int, at: datetime) -> list[str]:
        return self._measure_operation("search", lambda: self.worker.search(query, limit, at)) or []

    def attribute_calls(self) -> None:
        """Assign each gateway call to the operation during which it started."""
        starts = [operation.started for operation in self.operations]
        for call in self.calls:
            index = bisect_right(starts, call.started) - 1
            if index >= 0 and call.started <= self.operations[index].ended:
                call.phase = self.operations[index].phase
                self.operations[index].calls.append(call)

    def has_extracted_nothing(self) -> bool:
        """Return whether every chat call failed or the backend counts no extracted memories."""
        chat_calls = [call for call in self.calls if call.kind == "chat"]
        all_failed = bool(chat_calls) and all(call.fault for call in chat_calls)
        return all_failed or self.worker.count() == 0

    def describe_failure(self) -> str:
        """Return the most likely reason why this memory is empty."""
        fault = next((call.fault for call in self.calls if call.fault), None)
        raised = next((each.raised for each in self.operations if each.raised), None)
        if not fault and any(call.kind == "chat" for call in self.calls):
            reply = " ".join(self.worker.caller.last_reply.split())[:120]
            fault = f"the model's reply had the wrong keys or form, or held nothing ({reply!r})"
        return "; ".join(filter(None, [fault, raised])) or "it reported no error"

    def compute_write_ms(self, batch_count: int) -> float:
        """Return the total write latency divided by `batch_count`, without gateway time."""
        return 1000 * sum(self._list_seconds("write")) / max(1, batch_count)

    def compute_search_ms(self) -> float | None:
        """Return the median search latency without gateway time, or None if there was none."""
        seconds = self._list_seconds("search")
        return 1000 * median(seconds) if seconds else None

    def _list_seconds(self, phase: Phase) -> list[float]:
        return [each.backend_seconds for each in self.operations if each.phase == phase]

    def _measure_operation(self, phase: Phase, operation: Callable[[], T]) -> T | None:
        caller, started = self.worker.caller, monotonic()
        calls, first_index = caller.calls, len(caller.calls)
        try:
            result = operation()
            self.operations.append(Operation(phase, *self.worker.last_interval))
            return result
        except BackendError as error:
            if not any(call.fault or call.kind == "chat" for call in calls[first_index:]):
                raise
            self.operations.append(Operation(phase, started, monotonic(), str(error)))
            return None
        except WorkerLostError as error:
            if fault := next((call.fault for call in calls[first_index:] if call.fault), None):
                raise InvalidCellError(f"{fault}, and then {error}") from None
            if caller.last_was_retry and calls[first_index:] and calls[-1].kind == "chat":
                raise InvalidCellError(f"{self.describe_failure()}, and then {error}") from None
            raise
        finally:
            self._raise_if_stopped()
