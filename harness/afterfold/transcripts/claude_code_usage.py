"""The billed requests of a Claude Code transcript, which repeats the usage of each many times."""

from collections.abc import Hashable, Iterator
from typing import Any

from msgspec import Struct

from afterfold.ledger.entries import parse_timestamp
from afterfold.transcripts.turns import Turn


class _CacheWrites(Struct, gc=False):
    ephemeral_1h_input_tokens: int | None = None


class _Usage(Struct, gc=False):
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    cache_creation: _CacheWrites | None = None
    type: str | None = None
    model: str | None = None
    iterations: "list[_Usage] | None" = None


class ReplyUsage(Struct, gc=False):
    """A message without its content."""

    id: str | None = None
    model: str | None = None
    usage: _Usage | None = None


class _SubagentRecord(Struct, rename="camel", gc=False):
    timestamp: Any = None
    request_id: str | None = None
    message: ReplyUsage | str | None = None


class Progress(Struct, gc=False):
    """The `data` of a progress record. A subagent's records are quoted in `message`."""

    message: _SubagentRecord | str | None = None


class TurnCollector:
    """Keeps the final usage of each reply: it is written with every block, as the output grows."""

    def __init__(self) -> None:
        self._replies: dict[Hashable, tuple[ReplyUsage, _Usage, Any, str | None]] = {}

    def add_reply(
        self, reply: ReplyUsage, request_id: str | None, timestamp: Any, entry_id: str | None
    ) -> None:
        """Add one record of a reply. `entry_id` is None unless the reply is in the ledger."""
        if not (usage := reply.usage):
            return
        key = (reply.id, request_id) if reply.id else len(self._replies)
        if earlier := self._replies.get(key):
            if (usage.output_tokens or 0) < (earlier[1].output_tokens or 0):
                return
            timestamp, entry_id = earlier[2], earlier[3] or entry_id
        self._replies[key] = (reply, usage, timestamp, entry_id)

    def build_turns(self) -> Iterator[tuple[str | None, Turn]]:
        """Yield each request, with its reply's entry id. A server tool takes several requests."""
        for reply, total, timestamp, entry_id in self._replies.values():
            time_ms = parse_timestamp(timestamp)
            for number, usage in enumerate(total.iterations or (total,)):
                writes = usage.cache_creation_input_tokens or 0
                writes_1h = usage.cache_creation and usage.cache_creation.ephemeral_1h_input_tokens
                reads = usage.cache_read_input_tokens or 0
                turn = Turn(
                    (reply.id or time_ms, number, usage.input_tokens, reads, writes),
                    time_ms,
                    usage.model or reply.model or "",
                    "",
                    usage.input_tokens or 0,
                    reads,
                    writes,
                    usage.output_tokens or 0,
                    min(writes_1h or 0, writes),
                )
                yield entry_id if usage.type in (None, "message") else None, turn
