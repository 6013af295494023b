"""Messages and their blocks, with the field names of pi's file format."""

from typing import Any

from msgspec import UNSET, Struct, UnsetType, field


class Record(Struct, rename="camel", omit_defaults=True, gc=False):
    """Base of all stored types. They have no reference cycles, so GC tracking is off."""


class Text(Record, tag="text"):
    text: str


class Thinking(Record, tag="thinking"):
    thinking: str


class Image(Record, tag="image"):
    data: str
    mime_type: str


class ToolCall(Record, tag="toolCall"):
    id: str
    name: str
    arguments: dict[str, Any]


Block = Text | Thinking | Image | ToolCall
Content = str | list[Block]


class Cost(Struct, rename="camel", frozen=True, gc=False):
    input: float = 0.0
    output: float = 0.0
    cache_read: float = 0.0
    cache_write: float = 0.0
    total: float = 0.0


class Usage(Struct, rename="camel", frozen=True, gc=False):
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    total_tokens: int = 0
    cost: Cost = Cost()
    cache_write_1h: int | UnsetType = field(default=UNSET, name="cacheWrite1h")


class NestedCall(Record):
    name: str = ""
    arguments: Any = None


class NestedCalls(Record):
    """The calls that a script made while it ran as one tool."""

    calls: list[NestedCall] = []


class _Message(Record, tag_field="role"):
    pass


class UserMessage(_Message, tag="user", omit_defaults=False):
    content: Content
    timestamp: int = 0


class AssistantMessage(_Message, tag="assistant", omit_defaults=False):
    content: list[Block]
    timestamp: int = 0
    api: str = "openai-completions"
    provider: str = "afterfold"
    model: str = "script"
    usage: Usage = Usage()
    stop_reason: str = "stop"


class ToolResultMessage(_Message, tag="toolResult"):
    tool_call_id: str
    tool_name: str
    content: list[Block]
    is_error: bool
    timestamp: int = 0
    nested_calls: NestedCalls | None = None
    usage: Any = None


class ShellMessage(_Message, tag="bashExecution"):
    """A command that the user ran."""

    command: str
    output: str
    timestamp: int = 0
    exit_code: int | None = None
    cancelled: bool = False
    truncated: bool = False
    full_output_path: str | None = None
    full_output_error: str | None = None
    exclude_from_context: bool = False


class CustomMessage(_Message, tag="custom", omit_defaults=False):
    """Text that an extension puts in the context."""

    custom_type: str
    content: Content
    timestamp: int = 0
    display: bool = True


class BranchSummaryMessage(_Message, tag="branchSummary"):
    summary: str
    timestamp: int = 0
    from_id: str | None = None


class CompactionSummaryMessage(_Message, tag="compactionSummary"):
    summary: str
    timestamp: int = 0
    tokens_before: int = 0


class SystemMessage(_Message, tag="system"):
    content: Content
    timestamp: int = 0
    sections: dict[str, str | None] | None = None
    tools_added: list[dict[str, Any]] | None = None
    tools_removed: list[dict[str, Any]] | None = None


class UnknownMessage(_Message, tag="unknown"):
    """A role that pi does not know. It stays in the context and counts as zero tokens."""

    timestamp: int = 0


Message = (
    UserMessage
    | AssistantMessage
    | ToolResultMessage
    | ShellMessage
    | CustomMessage
    | BranchSummaryMessage
    | CompactionSummaryMessage
    | SystemMessage
    | UnknownMessage
)


def join_text_blocks(content: Content, separator: str = "") -> str:
    """Return the text blocks of `content`, joined by `separator`."""
    if isinstance(content, str):
        return content
    return separator.join([block.text for block in content if isinstance(block, Text)])


def get_tool_calls(message: Message) -> list[ToolCall]:
    """Return the tool calls of an assistant message, or [] for any other message."""
    if not isinstance(message, AssistantMessage):
        return []
    return [block for block in message.content if isinstance(block, ToolCall)]


def merge_system_messages(messages: list[Message]) -> SystemMessage | None:
    """Return the prompt and tools in effect after `messages`, or None if none sets them."""
    updates = [message for message in messages if isinstance(message, SystemMessage)]
    if not updates:
        return None
    sections: dict[str, str | None] = {}
    tools: dict[str, dict[str, Any]] = {}
    for update in updates:
        sections |= update.sections or {}
        for tool in update.tools_removed or ():
            tools.pop(str(tool.get("name")), None)
        tools |= {str(tool.get("name")): tool for tool in update.tools_added or ()}
    return SystemMessage(
        "\n\n".join(filter(None, (join_text_blocks(update.content, "\n") for update in updates))),
        updates[0].timestamp,
        sections={name: text for name, text in sections.items() if text is not None} or None,
        tools_added=list(tools.values()) or None,
    )
