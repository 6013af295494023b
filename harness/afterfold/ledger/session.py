"""A live session: appends to a ledger, and compacts and rewinds it as pi does."""

from collections.abc import Callable, Iterable
from typing import Any

import msgspec

from afterfold.ledger.compaction import Preparation, prepare_branch, prepare_compaction
from afterfold.ledger.entries import (
    BranchSummaryEntry,
    CompactionEntry,
    ContextEditEntry,
    MessageEntry,
    Replacement,
    format_timestamp,
)
from afterfold.ledger.messages import Message, SystemMessage, merge_system_messages
from afterfold.ledger.projection import project_context
from afterfold.ledger.settings import Settings
from afterfold.ledger.tokens import count_message_tokens, get_reported_tokens
from afterfold.ledger.transcript import Summariser, SummaryRequest
from afterfold.ledger.tree import Ledger

SPLIT_TURN_SEPARATOR = "\n\n---\n\n**Turn Context (split turn):**\n\n"
NO_HISTORY = "No earlier turns."
BRANCH_PREAMBLE = "What follows happened on a branch that was then abandoned.\n\n"


class Cancel(msgspec.Struct, frozen=True):
    """A `before_compact` result that cancels the compaction."""


class Compaction(msgspec.Struct, frozen=True):
    """A `before_compact` result that supplies the summary, and optionally another cut."""

    summary: str
    first_kept_entry_id: str | None = None
    details: Any = None


BeforeCompact = Callable[[Preparation], Cancel | Compaction | None]


class Session:
    """A ledger and its current context. Change the ledger only through these methods.

    `window` is the context window in tokens, and `tokens` is the context's current size.
    `before_compact` is called with each cut. `ledger` resumes an existing session.
    """

    def __init__(
        self,
        settings: Settings,
        window: int,
        summariser: Summariser,
        before_compact: BeforeCompact | None = None,
        ledger: Ledger | None = None,
    ) -> None:
        self.settings = settings
        self.window = window
        self.summariser = summariser
        self.before_compact = before_compact
        self.ledger = ledger or Ledger()
        self._refresh_context()

    def context(self) -> list[Message]:
        """Return a copy of the list of messages that the model sees."""
        return self._messages.copy()

    def append(self, message: Message) -> str:
        """Append `message` to the ledger and the context, and return its entry id."""
        entry_id = self.ledger.append(
            MessageEntry(message, timestamp=format_timestamp(message.timestamp))
        )
        if isinstance(message, SystemMessage):  # may replace earlier sections and tools
            self._refresh_context()
        else:
            self._messages.append(message)
            self.tokens: int = get_reported_tokens(message) or self.tokens + count_message_tokens(
                message
            )
        return entry_id

    def compact_if_needed(self, at_ms: int, extra_tokens: int = 0) -> bool:
        """Compact if the context exceeds the threshold, and return whether it was compacted.

        `extra_tokens` counts text that fills the window but is not in the ledger.
        """
        needed = self.settings.should_compact(self.tokens + extra_tokens, self.window)
        return needed and self.compact(at_ms)

    def compact(self, at_ms: int, focus: str = "") -> bool:
        """Compact at any size. Returns False if there is nothing to cut or the hook cancels.

        `at_ms` is the entry's Unix time, and `focus` is passed to the summariser.
        """
        preparation = prepare_compaction(
            project_context(self.ledger, self.ledger.leaf), self.settings
        )
        if preparation is None:
            return False
        supplied = self.before_compact(preparation) if self.before_compact else None
        if isinstance(supplied, Cancel):
            return False
        compaction = supplied or self._summarise_history(preparation, focus)
        first_kept = self.ledger[compaction.first_kept_entry_id or preparation.first_kept_entry_id]
        self.ledger.append(
            CompactionEntry(
                compaction.summary,
                first_kept.id,
                preparation.tokens_before,
                compaction.details,
                from_hook=supplied is not None,
                system_message=merge_system_messages(self._messages),
                timestamp=format_timestamp(at_ms),
            )
        )
        self._refresh_context()
        return True

    def compact_as_recorded(self, at_ms: int, summary: str, first_kept_id: str | None) -> None:
        """Append a compaction with the given `summary`. A `first_kept_id` of None keeps nothing."""
        entry = CompactionEntry(
            summary, first_kept_id, self.tokens, timestamp=format_timestamp(at_ms)
        )
        self.ledger.append(entry)
        self._refresh_context()

    def hide_entries(self, entry_ids: Iterable[str], at_ms: int, placeholder: str = "") -> None:
        """Remove the messages of `entry_ids` from the context, or give them `placeholder` text."""
        replacement = Replacement(placeholder) if placeholder else None
        timestamp = format_timestamp(at_ms)
        for entry_id in entry_ids:
            self.ledger.append(ContextEditEntry(entry_id, replacement, timestamp=timestamp))
        self._refresh_context()

    def rewind(self, entry_id: str | None, at_ms: int, summarise: bool) -> None:
        """Make `entry_id` the leaf and, if `summarise`, append a summary of the abandoned branch.

        Raises `InputError` if the ledger has no such entry.
        """
        destination = None if entry_id is None else self.ledger[entry_id].id
        summary = self._summarise_branch(destination, at_ms) if summarise else None
        self.ledger.move_leaf(destination)
        if summary:
            self.ledger.append(summary)
        self._refresh_context()

    def restart(self) -> None:
        """Empty the context: the next message is a new root."""
        self.ledger.move_leaf(None)
        self._refresh_context()

    def _refresh_context(self) -> None:
        projection = project_context(self.ledger, self.ledger.leaf)
        self._messages = projection.get_messages()
        self.tokens = projection.count_tokens()

    def _summarise_history(self, preparation: Preparation, focus: str) -> Compaction:
        previous = preparation.previous_summary
        summary = NO_HISTORY if previous is None else previous
        if history := preparation.history:
            summary = self.summariser(SummaryRequest("history", history, previous, focus))
        if prefix := preparation.prefix:
            summary += SPLIT_TURN_SEPARATOR + self.summariser(
                SummaryRequest("prefix", prefix, None, focus)
            )
        files = preparation.files
        return Compaction(summary + files.format_text(), details=msgspec.to_builtins(files))

    def _summarise_branch(self, destination: str | None, at_ms: int) -> BranchSummaryEntry | None:
        budget = self.window - self.settings.branch_reserve_tokens
        branch = prepare_branch(self.ledger, destination, budget)
        if not branch.messages:
            return None
        summary = self.summariser(SummaryRequest("branch", branch.messages))
        return BranchSummaryEntry(
            BRANCH_PREAMBLE + summary + branch.files.format_text(),
            from_id=self.ledger.leaf,
            details=msgspec.to_builtins(branch.files),
            timestamp=format_timestamp(at_ms),
        )
