"""Projects the ledger to the context: the messages that the model sees at one entry."""

from msgspec import Struct, structs

from afterfold.ledger.entries import (
    BranchSummaryEntry,
    CompactionEntry,
    ContextEditEntry,
    CustomMessageEntry,
    Entry,
    MessageEntry,
    parse_timestamp,
)
from afterfold.ledger.messages import (
    AssistantMessage,
    BranchSummaryMessage,
    CompactionSummaryMessage,
    CustomMessage,
    Message,
    SystemMessage,
    Text,
    ToolResultMessage,
    UserMessage,
    merge_system_messages,
)
from afterfold.ledger.tokens import count_message_tokens, get_reported_tokens
from afterfold.ledger.tree import Ledger


class Projection(Struct):
    """The entries that make up the context at one leaf."""

    compaction: CompactionEntry | None
    """The latest compaction, whose summary opens the context."""
    entries: list[Entry]
    """The entries that it kept, then those that came after it."""
    entry_messages: list[Message | None]
    """The message of each entry after context edits, or None if it has none."""
    kept_count: int
    """The number of `entries` that precede the compaction."""

    def get_messages(self) -> list[Message]:
        """Return the context: the compaction's summary, if any, then the other messages."""
        prefix: list[Message | None] = []
        if self.compaction:
            prefix = [self.compaction.system_message, get_entry_message(self.compaction)]
        return [message for message in prefix + self.entry_messages if message is not None]

    def count_tokens(self) -> int:
        """Return pi's context size: the last valid reported usage, plus estimates since."""
        for index in reversed(range(self.kept_count, len(self.entries))):
            if isinstance(self.entries[index], ContextEditEntry):
                break
            if reported := get_reported_tokens(self.entry_messages[index]):
                return reported + sum(
                    map(count_message_tokens, filter(None, self.entry_messages[index + 1 :]))
                )
        messages = self.get_messages()
        system = merge_system_messages(messages)
        conversation_tokens = sum(
            count_message_tokens(m) for m in messages if not isinstance(m, SystemMessage)
        )
        return conversation_tokens + (count_message_tokens(system) if system else 0)


def project_context(ledger: Ledger, leaf: str | None) -> Projection:
    """Return the context at the entry id `leaf`, in time proportional to the context's size."""
    uncompacted: list[Entry] = []
    compaction = None
    for entry in ledger.iter_ancestors(leaf):
        if isinstance(entry, CompactionEntry):
            compaction = entry
            break
        uncompacted.append(entry)
    kept = _collect_kept_entries(ledger, compaction) if compaction else []
    entries = kept + uncompacted[::-1]
    edits = index_context_edits(entries)
    entry_messages = [
        apply_edit(get_entry_message(entry), edits.get(entry.id)) if has_message(entry) else None
        for entry in entries
    ]
    if compaction and not apply_edit(get_entry_message(compaction), edits.get(compaction.id)):
        compaction = None
    return Projection(compaction, entries, entry_messages, len(kept))


def _collect_kept_entries(ledger: Ledger, compaction: CompactionEntry) -> list[Entry]:
    kept: list[Entry] = []
    if compaction.first_kept_entry_id is None:
        return kept
    for entry in ledger.iter_ancestors(compaction.parent_id):
        # The compaction holds the merged state of the system messages before it.
        if not (isinstance(entry, MessageEntry) and isinstance(entry.message, SystemMessage)):
            kept.append(entry)
        if entry.id == compaction.first_kept_entry_id:
            return kept[::-1]
    return []


def has_message(entry: Entry) -> bool:
    """Return whether `entry` adds a message at its own position, unless an edit hides it."""
    if isinstance(entry, BranchSummaryEntry):
        return bool(entry.summary)
    return isinstance(entry, (MessageEntry, CustomMessageEntry))


def get_entry_message(entry: Entry) -> Message | None:
    """Return the message of `entry` before any edit, or None if it has none."""
    if isinstance(entry, MessageEntry):
        return entry.message
    at_ms = parse_timestamp(entry.timestamp)
    match entry:
        case CustomMessageEntry():
            return CustomMessage(entry.custom_type, entry.content, at_ms, entry.display)
        case BranchSummaryEntry():
            return BranchSummaryMessage(entry.summary, at_ms, entry.from_id)
        case CompactionEntry():
            return CompactionSummaryMessage(entry.summary, at_ms, entry.tokens_before)
    return None


def index_context_edits(entries: list[Entry]) -> dict[str, ContextEditEntry]:
    """Return the last edit in `entries` for each target id."""
    return {entry.target_id: entry for entry in entries if isinstance(entry, ContextEditEntry)}


def apply_edit(message: Message | None, edit: ContextEditEntry | None) -> Message | None:
    """Return `message` with `edit` applied, or None if the edit hides it."""
    if edit is None:
        return message
    if edit.replacement is None:
        return None
    content = edit.replacement.content
    if isinstance(message, AssistantMessage | ToolResultMessage):
        blocks = [Text(content)] if isinstance(content, str) else content
        return structs.replace(message, content=blocks)
    if isinstance(message, UserMessage | CustomMessage):
        return structs.replace(message, content=content)
    return message
