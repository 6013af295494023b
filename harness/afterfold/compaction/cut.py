"""A strategy's input and output, and their conversion from and to a session's ledger."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from afterfold.ledger import (
    AssistantMessage,
    BranchSummaryMessage,
    CompactionSummaryMessage,
    CustomMessage,
    Message,
    Session,
    SummaryRequest,
    ToolResultMessage,
    UserMessage,
    count_message_tokens,
    count_text_tokens,
    cut_to_tokens,
    get_tool_calls,
    join_text_blocks,
    project_context,
)
from afterfold.ledger.files import get_call_path

PLACEHOLDER = "[Old tool output removed]"
PLACEHOLDER_TOKENS = count_text_tokens(PLACEHOLDER)

_RESTORED_PREFIX = "restored:"

Role = Literal["user", "assistant", "tool", "summary", "injected"]


class Item(Struct, gc=False):
    """One message of the context. `injected` is text that a program added, such as a memory's."""

    role: Role
    tokens: int
    tool: str = ""
    """Of a tool result: `read`, `edit`, `write`, `bash` or another agent's own name."""
    path: str = ""
    """Of a tool result, the call's `path` argument. A carried result keeps `tool` and `path`."""


class Cut(Struct, frozen=True):
    """A change to the context, in indexes of its items.

    The new context is the summary and `note`, the items from `first_kept`, then those `carried`.
    """

    first_kept: int = 0
    """One summary replaces the items before this index. Zero means that there is no summary."""
    carried: dict[int, int] = {}
    """User messages and tool results before `first_kept` that stay, each with a token limit."""
    masked: Sequence[int] = ()
    """Tool results from `first_kept` on whose text becomes `PLACEHOLDER`."""
    note: str = ""
    """Appended to the summary."""

    def validate(self, items: Sequence[Item]) -> None:
        """Raise `ValueError` unless this cut can be applied to `items`."""
        first = self.first_kept
        if not 0 <= first <= len(items):
            raise ValueError(f"first_kept is {first}, but the context has {len(items)} items.")
        if first < len(items) and items[first].role == "tool":
            raise ValueError(f"first_kept={first} separates a tool result from its call.")
        for index, limit in self.carried.items():
            is_carriable = 0 <= index < first and items[index].role not in ("assistant", "summary")
            if not is_carriable or limit <= 0:
                raise ValueError(
                    f"carried has {index}: {limit}. Expected the index of a user message or tool"
                    " result before first_kept, and a positive token limit."
                )
        for index in self.masked:
            if not (first <= index < len(items) and items[index].role == "tool"):
                raise ValueError(f"masked has {index}, which is not a kept tool result.")


def list_items(messages: list[Message]) -> list[Item]:
    """Return one item for each of `messages`."""
    items, paths = list[Item](), dict[str, str]()
    for message in messages:
        item = Item("injected", count_message_tokens(message))
        match message:
            case AssistantMessage():
                item.role = "assistant"
                paths = {call.id: get_call_path(call) for call in get_tool_calls(message)}
            case ToolResultMessage():
                item.role, item.tool = "tool", message.tool_name
                item.path = "" if message.is_error else paths.get(message.tool_call_id, "")
            case UserMessage():
                item.role = "user"
            case CompactionSummaryMessage() | BranchSummaryMessage():
                item.role = "summary"
            case CustomMessage() if message.custom_type.startswith(_RESTORED_PREFIX):
                _, item.tool, item.path = message.custom_type.split(":", 2)
        items.append(item)
    return items


def apply_cut(cut: Cut, session: Session, at_ms: int, focus: str) -> bool:
    """Append `cut` to the ledger of `session`, and return whether the context changed."""
    messages, projection = session.context(), project_context(session.ledger, session.ledger.leaf)
    entry_ids = [projection.compaction.id] if projection.compaction else []
    pairs = zip(projection.entries, projection.entry_messages, strict=True)
    entry_ids += [entry.id for entry, message in pairs if message]
    items = list_items(messages) if cut.carried else []
    history, previous = messages[: cut.first_kept], None
    if history and isinstance(history[0], CompactionSummaryMessage):
        previous, history = history[0].summary, history[1:]
    if history:
        summary = session.summariser(SummaryRequest("history", history, previous, focus))
        first_kept_id = entry_ids[cut.first_kept] if cut.first_kept < len(entry_ids) else None
        session.compact_as_recorded(at_ms, summary + cut.note, first_kept_id)
        for index, limit in sorted(cut.carried.items()):
            session.append(_copy_message(messages[index], items[index], limit))
    if cut.masked:
        session.hide_entries([entry_ids[index] for index in cut.masked], at_ms, PLACEHOLDER)
    return bool(history or cut.masked)


def _copy_message(message: Message, item: Item, token_limit: int) -> Message:
    """A tool result becomes injected text, since its call has left the context."""
    assert isinstance(message, UserMessage | ToolResultMessage | CustomMessage)
    if item.role != "tool" and item.tokens <= token_limit:
        return message
    text = cut_to_tokens(join_text_blocks(message.content, "\n"), token_limit)
    if item.role == "user":
        return UserMessage(text, message.timestamp)
    return CustomMessage(f"{_RESTORED_PREFIX}{item.tool}:{item.path}", text, message.timestamp)
