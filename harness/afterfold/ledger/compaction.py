"""Selects what a compaction or a branch summary covers. Pure functions over the ledger."""

from itertools import takewhile

from msgspec import Struct

from afterfold.ledger.entries import (
    BranchSummaryEntry,
    CompactionEntry,
    ContextEditEntry,
    Entry,
    MessageEntry,
)
from afterfold.ledger.files import FileLists, collect_file_lists
from afterfold.ledger.messages import (
    AssistantMessage,
    BranchSummaryMessage,
    CompactionSummaryMessage,
    CustomMessage,
    Message,
    ShellMessage,
    SystemMessage,
    ToolResultMessage,
    UserMessage,
)
from afterfold.ledger.projection import (
    Projection,
    apply_edit,
    get_entry_message,
    has_message,
    index_context_edits,
)
from afterfold.ledger.settings import Settings
from afterfold.ledger.tokens import count_message_tokens
from afterfold.ledger.tree import Ledger

_OPENS_TURN = (
    UserMessage,
    ShellMessage,
    CustomMessage,
    BranchSummaryMessage,
    CompactionSummaryMessage,
)
# Never a tool result, which would be separated from its call.
_MAY_FOLLOW_CUT = (*_OPENS_TURN, AssistantMessage)


class Preparation(Struct, frozen=True):
    """A cut point, and the input for summarising the messages before it."""

    first_kept_entry_id: str
    history: list[Message]
    """The whole turns that leave the context."""
    prefix: list[Message]
    """The start of the turn that the cut splits, if it splits one."""
    tokens_before: int
    previous_summary: str | None
    files: FileLists

    @property
    def is_split_turn(self) -> bool:
        return bool(self.prefix)


class BranchPreparation(Struct, frozen=True):
    """An abandoned branch, and the input for summarising it."""

    entries: list[Entry]
    """The abandoned entries, oldest first."""
    messages: list[Message]
    """The newest of their messages that fit the summariser's budget."""
    files: FileLists


def prepare_compaction(projection: Projection, settings: Settings) -> Preparation | None:
    """Return pi's cut of `projection` under `settings`.

    Returns None if no entry follows the last compaction or no message precedes the cut.
    """
    entry_messages, previous = projection.entry_messages, projection.compaction
    if projection.kept_count == len(entry_messages):
        return None
    cut = _find_cut(projection, settings.keep_recent_tokens)
    turn_start = next(
        (i for i in range(cut, -1, -1) if isinstance(entry_messages[i], _OPENS_TURN)), cut
    )
    history, prefix = (
        _filter_conversation(entry_messages[:turn_start]),
        _filter_conversation(entry_messages[turn_start:cut]),
    )
    if not history and not prefix:
        return None
    return Preparation(
        projection.entries[cut].id,
        history,
        prefix,
        projection.count_tokens(),
        previous.summary if previous else None,
        collect_file_lists(history + prefix, [previous] if previous else []),
    )


def _filter_conversation(entry_messages: list[Message | None]) -> list[Message]:
    return [m for m in entry_messages if m is not None and not isinstance(m, SystemMessage)]


def _find_cut(projection: Projection, keep_tokens: int) -> int:
    """Return the index of the first entry to keep."""
    entries, entry_messages = projection.entries, projection.entry_messages
    candidates = [
        i for i, message in enumerate(entry_messages) if isinstance(message, _MAY_FOLLOW_CUT)
    ]
    if not candidates:
        return 0
    cut = candidates[0]
    total = 0
    for index in reversed(range(len(entry_messages))):
        message = entry_messages[index]
        total += count_message_tokens(message) if message else 0
        if total >= max(keep_tokens, 1):
            cut = next((i for i in candidates if i >= index), candidates[-1])
            if _is_failed_attempt(entries[cut + 1 :], entry_messages[cut + 1 :]):
                cut += 1
            break
    while (
        cut
        and entry_messages[cut - 1] is None
        and not isinstance(entries[cut - 1], CompactionEntry)
    ):
        cut -= 1
    return cut


def _is_failed_attempt(entries: list[Entry], entry_messages: list[Message | None]) -> bool:
    """Whether these entries are only a reply that overflowed, and the edits that hide it."""
    if any(entry_messages) or any(isinstance(entry, CompactionEntry) for entry in entries):
        return False
    hidden = {entry.id: entry for entry in entries if has_message(entry)}
    edits = [entry for entry in entries if isinstance(entry, ContextEditEntry)]
    return all(edit.target_id in hidden for edit in edits if edit.replacement) and any(
        isinstance(entry, MessageEntry) and isinstance(entry.message, AssistantMessage)
        for entry in hidden.values()
    )


def prepare_branch(ledger: Ledger, destination: str | None, budget: int) -> BranchPreparation:
    """Return the branch abandoned by moving the leaf to the entry id `destination`.

    `budget` limits the messages, in tokens. Zero or less means no limit.
    """
    shared_ids = {entry.id for entry in ledger.iter_ancestors(destination)}
    newest_first = list(
        takewhile(lambda e: e.id not in shared_ids, ledger.iter_ancestors(ledger.leaf))
    )
    entries = newest_first[::-1]
    edits = index_context_edits(entries)
    examined: list[Message] = []
    included: list[Message] = []
    total = 0
    for entry in newest_first:
        is_summary = isinstance(entry, CompactionEntry | BranchSummaryEntry)
        message = apply_edit(get_entry_message(entry), None if is_summary else edits.get(entry.id))
        if message is None or isinstance(message, ToolResultMessage):
            continue
        examined.append(message)
        tokens = count_message_tokens(message)
        if 0 < budget < total + tokens:
            if is_summary and total < budget * 0.9:
                included.append(message)
            break
        included.append(message)
        total += tokens
    summaries = [entry for entry in entries if isinstance(entry, BranchSummaryEntry)]
    return BranchPreparation(entries, included[::-1], collect_file_lists(examined, summaries))
