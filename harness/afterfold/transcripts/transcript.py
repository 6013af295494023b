"""A parsed transcript, in the same form whichever agent wrote it."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from afterfold.ledger import (
    CompactionEntry,
    Entry,
    Ledger,
    MessageEntry,
    ToolCall,
    ToolResultMessage,
    get_tool_calls,
)
from afterfold.transcripts.turns import Turn

Agent = Literal["pi", "claude-code", "codex"]

KEPT_PROMPTS = "kept-prompts"
"""The type of the entry that holds the user's messages which a compaction carried over."""


class SkipCounts(Struct):
    """What a reader left out of a transcript."""

    broken_lines: int = 0
    other_records: int = 0
    """Of an unknown type, or of one that never enters the context."""
    side_chain_records: int = 0
    repeated_records: int = 0
    missing_parents: int = 0
    abandoned_entries: int = 0
    calls_without_results: int = 0
    results_without_calls: int = 0

    def __str__(self) -> str:
        counts = msgspec.structs.asdict(self).items()
        return ", ".join(f"{name.replace('_', ' ')} {count:,}" for name, count in counts if count)


class ToolExchange(Struct, gc=False):
    """A call and its result, each with its index in `Transcript.entries`."""

    call: ToolCall
    call_index: int
    result: ToolResultMessage
    result_index: int


class Compaction(Struct):
    """Text leaves the context. The indexes are in `Transcript.entries`."""

    index: int
    first_kept_index: int
    summary: str = ""
    tokens_before: int = 0
    cleared_call_ids: frozenset[str] | None = None
    """Set for a microcompaction, which removes these calls' results and writes no summary."""
    key: Hashable = None
    """Equal in every file that holds a copy of this compaction."""

    @property
    def is_encrypted(self) -> bool:
        """Whether the agent had a summary that the file does not show."""
        return self.cleared_call_ids is None and not self.summary

    def keeps_result(self, exchange: ToolExchange) -> bool:
        """Return whether the earlier result of `exchange` is still in the context afterwards."""
        is_cleared = exchange.call.id in (self.cleared_call_ids or ())
        return exchange.result_index >= self.first_kept_index and not is_cleared


class CompactionDetails(Struct):
    """What another agent records about a compaction that a ledger entry cannot hold."""

    origin: Hashable
    """Identifies the record across forks."""
    cleared_call_ids: frozenset[str] | None = None
    tokens_before: int = 0


class Transcript:
    """The history that leads to a ledger's last entry.

    Args:
        turns: Every request in the file, each with its reply's entry id if it has one.
        compaction_details: By entry id.
        call_directories: By call id, the working directory where it is not the header's.
    """

    def __init__(
        self,
        path: Path,
        agent: Agent,
        ledger: Ledger,
        skipped: SkipCounts,
        turns: Iterable[tuple[str | None, Turn]] = (),
        compaction_details: Mapping[str, CompactionDetails] = {},
        call_directories: Mapping[str, str] = {},
    ) -> None:
        self.path, self.agent, self.ledger, self.skipped = path, agent, ledger, skipped
        self.call_directories = call_directories
        self.entries = _trace_history(ledger)
        skipped.abandoned_entries = len(ledger.entries) - len(self.entries)
        self.exchanges = list(self._pair_calls())
        self.compactions = list(self._find_compactions(compaction_details))
        self.turns = list(self._index_turns(turns))

    def _index_turns(self, turns: Iterable[tuple[str | None, Turn]]) -> Iterator[Turn]:
        index_by_id = {entry.id: index for index, entry in enumerate(self.entries)}
        for reply_id, turn in turns:
            if turn.is_billable:
                turn.index = index_by_id.get(reply_id) if reply_id else None
                yield turn

    def _pair_calls(self) -> Iterator[ToolExchange]:
        pending: dict[str, tuple[ToolCall, int]] = {}
        for index, entry in enumerate(self.entries):
            if not isinstance(entry, MessageEntry):
                continue
            if not isinstance(message := entry.message, ToolResultMessage):
                for call in get_tool_calls(message):
                    pending[call.id] = (call, index)
                    self.skipped.calls_without_results += 1
            elif request := pending.pop(message.tool_call_id, None):
                self.skipped.calls_without_results -= 1
                yield ToolExchange(*request, message, index)
            else:
                self.skipped.results_without_calls += 1

    def _find_compactions(self, details: Mapping[str, CompactionDetails]) -> Iterator[Compaction]:
        index_by_id: dict[str | None, int] = {}
        first_kept = 0
        for index, entry in enumerate(self.entries):
            detail = details.get(entry.id)
            if isinstance(entry, CompactionEntry):
                first_kept = index_by_id.get(entry.first_kept_entry_id, index)
                origin = detail.origin if detail else (entry.id, entry.timestamp)
                key = (self.agent, origin, hash(entry.summary))
                yield Compaction(index, first_kept, entry.summary, entry.tokens_before, key=key)
            elif detail:
                cleared = detail.cleared_call_ids
                key = (self.agent, detail.origin, hash(cleared))
                yield Compaction(index, first_kept, "", detail.tokens_before, cleared, key)
            index_by_id[entry.id] = index


def _trace_history(ledger: Ledger) -> list[Entry]:
    """Return the path to the leaf. At a missing parent, it continues from the previous line."""
    path = list(ledger.iter_ancestors(ledger.leaf))
    if path and path[-1].parent_id:
        for entry in reversed(ledger.entries[: ledger.entries.index(path[-1])]):
            if (parent := path[-1].parent_id) and (entry.id == parent or parent not in ledger):
                path.append(entry)
    return path[::-1]


def replace_unprintable(text: str) -> str:
    """Return `text` with `?` for each control code and lone surrogate."""
    return text if text.isprintable() else "".join(c if c.isprintable() else "?" for c in text)
