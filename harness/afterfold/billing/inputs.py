"""The simulator's inputs: a session as token counts, and a compaction rule in tokens."""

from typing import Literal

from msgspec import Struct


class Cut(Struct, frozen=True):
    """A change of the context that no rule decides: a new session or a recorded compaction."""

    context_tokens: int | None = 0
    """The context after the cut, without the prefix. None: the context less `dropped_tokens`."""
    summary_tokens: int = 0
    """The output of the summariser."""
    summary_input_tokens: int | None = 0
    """Its uncached input. None: it reads the whole context through the session's cache."""
    cached_tokens: int = 0
    """The leading tokens of the context that the cut leaves unchanged."""
    dropped_tokens: int = 0
    """For a rewind: the newest tokens, which it removes."""
    is_compaction: bool = False


class Turn(Struct, frozen=True, gc=False):
    """One call of the model."""

    at_ms: int
    new_tokens: int
    """The growth of the prompt since the previous call, that call's reply included. At least 0."""
    output_tokens: int = 0
    result_tokens: int = 0
    """The part of `new_tokens` that masking can remove."""
    cut: Cut | None = None
    """Applied before `new_tokens` are added."""


class Masking(Struct, frozen=True):
    """Removes old tool results. The newest `kept_turns` turns and `kept_tokens` are exempt."""

    threshold: int = 0
    """Only a larger prompt is masked."""
    kept_turns: int = 10
    kept_tokens: int = 0
    min_tokens: int = 0
    """Nothing is masked until this many tokens can be removed at once."""


class Rule(Struct, frozen=True):
    """When the context is compacted, and what remains. The default never compacts."""

    threshold: int | None = None
    """A larger prompt is compacted. The prefix counts towards it."""
    kept_tokens: int = 0
    summary_tokens: int = 0
    summary_input_share: float | None = None
    """The summariser's uncached input per dropped token. None: it reads the session's cache."""
    reread_tokens: float = 0
    """Added to the context after each compaction. They count towards the threshold."""
    reread_calls: float = 0
    masking: Masking | None = None


class Recovery(Struct, frozen=True):
    """A retrieval or a re-read. It stays in the context as long as its turn does."""

    turn: int
    """The index of the turn that first sends `tokens`."""
    purpose: Literal["retrieval", "reread"]
    tokens: int
    calls: int = 0
    """The additional calls of the model that it takes."""
    output_tokens: int = 0


class Standing(Struct, frozen=True):
    """A memory's standing text and tool definitions from `turn` on. Each one resets the cache."""

    turn: int
    tokens: int


class Cache(Struct, frozen=True):
    """The prompt cache, and the system prompt and tools that every prompt starts with."""

    lifetime_seconds: int = 300
    """Renewed by each call. Writes have the one-hour rate from 3,600 on."""
    prefix_tokens: int = 0
    shared_tokens: int = 0
    """The part of the prefix that other sessions keep cached, so that it never expires."""
