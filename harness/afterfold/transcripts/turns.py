"""The model requests that a transcript records, with the tokens that each was billed for."""

from collections.abc import Hashable

from msgspec import Struct

from afterfold.ledger.messages import Cost


class TokenUsage(Struct, frozen=True):
    """Disjoint counts: `input_tokens` is neither read from the cache nor written to it."""

    input_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0


class Turn(Struct, gc=False):
    """One billed model request. A `time_ms` of 0 and an empty `model` are unknown."""

    key: Hashable
    """Equal in every file that holds a copy of this request."""
    time_ms: int
    model: str
    provider: str
    input_tokens: int
    """Neither read from the cache nor written to it."""
    cache_read_tokens: int
    cache_write_tokens: int
    output_tokens: int
    cache_write_1h_tokens: int = 0
    """The part of `cache_write_tokens` that has a TTL of one hour."""
    recorded_cost: Cost | None = None
    index: int | None = None
    """Of its reply in `Transcript.entries`. None on a rewound branch or for a side request."""
    is_copy: bool = False
    """Whether the request is counted elsewhere, as a fork's copy of its parent's history is."""

    @property
    def prompt_tokens(self) -> int:
        return self.input_tokens + self.cache_read_tokens + self.cache_write_tokens

    @property
    def total_tokens(self) -> int:
        return self.prompt_tokens + self.output_tokens

    @property
    def recorded_dollars(self) -> float | None:
        return self.recorded_cost.total if self.recorded_cost else None

    @property
    def is_billable(self) -> bool:
        """False for a request that failed with no usage, and for impossible counts."""
        counts = (self.input_tokens, self.cache_read_tokens, self.output_tokens)
        return (
            0 <= self.cache_write_1h_tokens <= self.cache_write_tokens
            and min(counts) >= 0
            and 0 < self.total_tokens < 2**53
        )
