"""Token counts by billing rate. Runs store these, so the field names are fixed."""

from typing import Self

from msgspec import Struct
from msgspec.structs import astuple


class _Vector(Struct, frozen=True, omit_defaults=True):
    def __add__(self, other: Self) -> Self:
        return type(self)(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    def __mul__(self, factor: float) -> Self:
        return type(self)(*(value * factor for value in astuple(self)))

    def round_counts(self) -> Self:
        """Return a copy with two decimals, which is what a run stores."""
        values = astuple(self)
        return type(self)(
            *(v.round_counts() if isinstance(v, _Vector) else round(v, 2) for v in values)
        )


class Tokens(_Vector, frozen=True):
    """Disjoint counts. They are floats because a simulated count is an expectation."""

    input: float = 0
    """Input that is neither read from the cache nor written to it."""
    cache_read: float = 0
    cache_write: float = 0
    output: float = 0
    cache_write_1h: float = 0
    """Writes with a lifetime of one hour. They are not part of `cache_write`."""

    @property
    def prompt(self) -> float:
        """All input, at any rate."""
        return self.input + self.cache_read + self.cache_write + self.cache_write_1h


class Bill(_Vector, frozen=True):
    """The tokens of a session by cause. The four causes add up to `total`."""

    context: Tokens = Tokens()
    """The conversation itself, and the agent's replies."""
    summary: Tokens = Tokens()
    retrieval: Tokens = Tokens()
    """Hits, search calls, standing text and tool definitions."""
    reread: Tokens = Tokens()
    calls: float = 0
    """Calls of the session's model, excluding summaries."""
    compactions: float = 0

    @property
    def recovery(self) -> Tokens:
        return self.retrieval + self.reread

    @property
    def total(self) -> Tokens:
        return self.context + self.summary + self.recovery
