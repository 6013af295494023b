"""What a session was billed for and what it read again, without any of its text."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from operator import attrgetter
from typing import TypeVar

from msgspec import Struct

from afterfold.ledger import (
    AssistantMessage,
    Entry,
    MessageEntry,
    count_message_tokens,
    count_text_tokens,
)
from afterfold.transcripts.rereads import Reread, find_losses
from afterfold.transcripts.transcript import Agent, Transcript, replace_unprintable
from afterfold.transcripts.turns import Turn

T = TypeVar("T")


class RecordedReread(Struct, gc=False):
    """The dropped lines of one file in one result. The indexes are in `Transcript.entries`."""

    call_id: str
    path: str
    tokens: int
    call_index: int
    result_index: int
    end_index: int
    """Of the next compaction that removes the result, or else the number of entries."""
    turn_share: float
    """`tokens` as a share of all the tool results that the same reply asked for."""
    is_copy: bool = False


class RecordedCompaction(Struct):
    key: Hashable
    index: int
    is_microcompaction: bool
    tokens_before: int
    summary_tokens: int
    dropped_file_count: int
    named_file_count: int
    rereads: list[RecordedReread]
    is_copy: bool = False


class RecordedSession(Struct):
    path: str
    agent: Agent
    cwd: str
    turns: list[Turn]
    compactions: list[RecordedCompaction]
    broken_line_count: int = 0
    lacks_usage: bool = False
    """Whether the model replied, but the transcript records no token counts."""


def record_session(transcript: Transcript) -> RecordedSession:
    """Return the turns, compactions and re-reads of `transcript`."""
    losses = find_losses(transcript, transcript.compactions)
    call_indexes = {read.exchange.call_index for loss in losses for read in loss.rereads}
    result_tokens = Counter[int]()
    for exchange in transcript.exchanges:
        if exchange.call_index in call_indexes:
            result_tokens[exchange.call_index] += count_message_tokens(exchange.result)
    compactions = [
        RecordedCompaction(
            compaction.key,
            compaction.index,
            compaction.cleared_call_ids is not None,
            compaction.tokens_before,
            count_text_tokens(compaction.summary),
            loss.dropped_file_count,
            loss.named_file_count,
            list(_record_rereads(loss.rereads, transcript, number, result_tokens)),
        )
        for number, (compaction, loss) in enumerate(
            zip(transcript.compactions, losses, strict=True), 1
        )
    ]
    return RecordedSession(
        replace_unprintable(str(transcript.path)),
        transcript.agent,
        transcript.ledger.header.cwd,
        transcript.turns,
        compactions,
        transcript.skipped.broken_lines,
        not transcript.turns and any(map(_is_reply, transcript.entries)),
    )


def _is_reply(entry: Entry) -> bool:
    return isinstance(entry, MessageEntry) and isinstance(entry.message, AssistantMessage)


def _record_rereads(
    rereads: list[Reread], transcript: Transcript, next_number: int, result_tokens: Counter[int]
) -> Iterator[RecordedReread]:
    later = transcript.compactions[next_number:] if rereads else []
    for exchange, path, tokens in rereads:
        removals = (each.index for each in later if not each.keeps_result(exchange))
        yield RecordedReread(
            exchange.call.id,
            replace_unprintable(path),
            tokens,
            exchange.call_index,
            exchange.result_index,
            next(removals, len(transcript.entries)),
            min(1.0, tokens / result_tokens[exchange.call_index]),
        )


def deduplicate_sessions(sessions: Sequence[RecordedSession]) -> None:
    """Set `is_copy` on all but one copy of each turn, compaction and re-read in `sessions`."""
    turns = (turn for session in sessions for turn in session.turns)
    for turn_copies in _find_duplicates(turns):
        # A subagent's own file has the final count, and its parent's file an early one.
        owner = max(turn_copies, key=lambda turn: (turn.output_tokens, turn.index is not None))
        for turn in turn_copies:
            turn.is_copy = turn is not owner
    for copies in _find_duplicates(c for session in sessions for c in session.compactions):
        copies.sort(key=attrgetter("dropped_file_count"), reverse=True)
        owners: dict[tuple[str, str], RecordedReread] = {}
        for compaction in copies:
            compaction.is_copy = compaction is not copies[0]
            for read in compaction.rereads:
                read.is_copy = owners.setdefault((read.call_id, read.path), read) is not read


def _find_duplicates(items: Iterable[T]) -> list[list[T]]:
    groups: defaultdict[Hashable, list[T]] = defaultdict(list)
    get_key = attrgetter("key")
    for item in items:
        groups[get_key(item)].append(item)
    return [group for group in groups.values() if len(group) > 1]
