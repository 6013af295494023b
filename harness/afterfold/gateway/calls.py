"""The record of each model call, and of the caller that made it."""

import secrets
from collections import Counter
from collections.abc import Iterable
from typing import Any, Literal, TypeVar, cast

from msgspec import Struct

Json = dict[str, Any]
Phase = Literal["check", "write", "search", "background", "summary", "reader"]
Number = TypeVar("Number", int, float)


class Usage(Struct, frozen=True):
    """Token counts, as the provider reported them."""

    input: int
    cached: int = 0
    """The part of `input` that the provider's prompt cache served."""
    output: int = 0
    """Includes reasoning tokens."""
    cache_write: int = 0
    """The part of `input` that the provider wrote to its prompt cache."""


class Call(Struct, omit_defaults=True):
    kind: Literal["chat", "embedding"]
    started: float
    """On the monotonic clock, which every process on a machine shares."""
    seconds: float
    usage: Usage | None = None
    """None when the provider reported none: unknown, not zero."""
    dollars: float | None = None
    replayed: bool = False
    fault: str | None = None
    """Why the caller could not use the reply."""
    phase: Phase = "background"
    upstream_failed: bool = False
    """Whether the provider, not the caller's request, caused `fault`."""
    departures: tuple[str, ...] = ()
    """How the gateway changed the request or the reply."""


def sum_known(values: Iterable[Number | None]) -> Number | None:
    """Return the sum of `values`, or None if any of them is None, which means unknown."""
    items = list(values)
    return None if None in items else cast(Number, sum(filter(None, items)))


def set_phase(calls: list[Call], phase: Phase) -> list[Call]:
    """Assign `phase` to each of `calls`, and return them."""
    for call in calls:
        call.phase = phase
    return calls


def list_departures(calls: Iterable[Call]) -> list[str]:
    """Return the distinct departures of `calls`, sorted."""
    return sorted({departure for call in calls for departure in call.departures})


class Caller:
    """The gateway's state for one client, such as a worker. `token` is its API key."""

    def __init__(self) -> None:
        self.token = f"afterfold-{secrets.token_hex(16)}"
        self.calls: list[Call] = []
        self.in_flight = 0
        self.request_counts: Counter[bytes] = Counter()
        """Occurrences of each request, so that a retry does not get the reply that it rejected."""
        self.recording_keys: list[bytes] = []
        self.last_reply = ""
        self.last_was_retry = False
        self.generation = 0
        """How many times `take_calls` has reset this state."""

    def take_calls(self) -> list[Call]:
        """Return the calls so far, and reset the state for the next cell."""
        calls, self.calls = self.calls, []
        self.request_counts, self.recording_keys, self.last_reply = Counter(), [], ""
        self.generation += 1
        return calls


class CallFailed(Exception):
    """One model call failed. `upstream_failed` is true if the provider caused the failure."""

    def __init__(self, message: str, status: int = 502, *, upstream_failed: bool = False) -> None:
        super().__init__(message)
        self.status, self.upstream_failed = status, upstream_failed
