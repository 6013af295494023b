"""Reduces a transcript to the token counts that tuning needs."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable
from itertools import accumulate
from os import PathLike

from msgspec import Struct

from afterfold.ledger import count_message_tokens
from afterfold.transcripts.discovery import TranscriptScanner
from afterfold.transcripts.recorded import (
    RecordedCompaction,
    RecordedSession,
    deduplicate_sessions,
    record_session,
)
from afterfold.transcripts.tool_calls import find_read_files
from afterfold.transcripts.transcript import Transcript
from afterfold.transcripts.turns import Turn

_SUMMARISED_RESULT_TOKENS = 500
"""How much of each tool result pi's summariser sees."""


class Boundary(Struct):
    """A recorded summary compaction that at least one turn follows."""

    compaction: RecordedCompaction
    turn: int
    """The index in `Session.turns` of the first turn after it."""
    read_tokens: int
    """Of the file reads since the previous boundary."""


class Session(Struct):
    """`turns` is the main history. `result_tokens` has one count for each: its new tool results."""

    recorded: RecordedSession
    turns: list[Turn]
    result_tokens: list[int]
    boundaries: list[Boundary]
    read_tokens: int
    """Of all its file reads."""
    truncated_tokens: int
    """Of all the tool results, beyond what pi's summariser sees."""

    def find_turn(self, entry_index: int) -> int:
        """Return the index of the first turn after the entry, or the number of turns."""
        return bisect_right(self.turns, entry_index, key=lambda turn: turn.index or 0)


def load_sessions(paths: Iterable[str | PathLike[str]]) -> tuple[list[Session], list[str]]:
    """Return the sessions in `paths`, and notices of skipped files. Raises `InputError`."""
    scanner = TranscriptScanner(paths)
    sessions = list(scanner.map_transcripts(_build_session))
    deduplicate_sessions([session.recorded for session in sessions])
    return sessions, scanner.notices


def _build_session(transcript: Transcript) -> Session:
    recorded = record_session(transcript)
    turns = [turn for turn in recorded.turns if turn.index is not None and turn.prompt_tokens]
    turns.sort(key=lambda turn: turn.index or 0)
    indexes = [turn.index or 0 for turn in turns]
    results, reads, truncated_tokens = Counter[int](), [0] * (len(turns) + 1), 0
    for exchange in transcript.exchanges:
        turn = bisect_left(indexes, exchange.result_index)
        results[turn] += (tokens := count_message_tokens(exchange.result))
        truncated_tokens += max(0, tokens - _SUMMARISED_RESULT_TOKENS)
        if not exchange.result.is_error and find_read_files(exchange.call, recorded.cwd):
            reads[turn] += tokens
    read_sums = list(accumulate(reads))
    result_tokens = [results[turn] for turn in range(len(turns))]
    session = Session(recorded, turns, result_tokens, [], read_sums[-1], truncated_tokens)
    # Of consecutive compactions, the last one has the re-reads.
    by_turn = {
        session.find_turn(each.index): each
        for each in recorded.compactions
        if not each.is_microcompaction
    }
    previous_sum = 0
    for turn, compaction in by_turn.items():
        if 0 < turn < len(turns):
            session.boundaries.append(Boundary(compaction, turn, read_sums[turn] - previous_sum))
            previous_sum = read_sums[turn]
    return session
