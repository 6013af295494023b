"""pi's token estimate: a quarter of the UTF-16 length, rounded up for each message."""

from afterfold.ledger.javascript import count_utf16_units, stringify_json, truncate_utf16
from afterfold.ledger.messages import (
    AssistantMessage,
    Block,
    BranchSummaryMessage,
    CompactionSummaryMessage,
    Content,
    CustomMessage,
    Image,
    Message,
    ShellMessage,
    SystemMessage,
    Text,
    Thinking,
    ToolCall,
    ToolResultMessage,
    UserMessage,
)

UNITS_PER_TOKEN = 4
IMAGE_UNITS = 4800


def count_text_tokens(text: str) -> int:
    """Return pi's token estimate for `text`."""
    return -(-count_utf16_units(text) // UNITS_PER_TOKEN)


def cut_to_tokens(text: str, tokens: int) -> str:
    """Return the longest prefix of `text` whose estimate is at most `tokens`."""
    return truncate_utf16(text, tokens * UNITS_PER_TOKEN)


def count_message_tokens(message: Message) -> int:
    """Return pi's token estimate for `message`, rounded up once over all its blocks."""
    return -(-_count_message_units(message) // UNITS_PER_TOKEN)


def get_reported_tokens(message: Message | None) -> int:
    """Return the context size that the provider reported in a successful reply, else 0."""
    if not isinstance(message, AssistantMessage) or message.stop_reason in ("aborted", "error"):
        return 0
    usage = message.usage
    return max(
        0, usage.total_tokens or usage.input + usage.output + usage.cache_read + usage.cache_write
    )


def _count_message_units(message: Message) -> int:
    match message:
        case AssistantMessage():
            return sum(map(_count_block_units, message.content))
        case ToolResultMessage() | UserMessage() | CustomMessage():
            return _count_content_units(message.content)
        case BranchSummaryMessage() | CompactionSummaryMessage():
            return count_utf16_units(message.summary)
        case ShellMessage(exclude_from_context=False):
            return count_utf16_units(message.command) + count_utf16_units(message.output)
        case SystemMessage():
            sections = sum(
                count_utf16_units(text or "") for text in (message.sections or {}).values()
            )
            tools = "" if message.tools_added is None else stringify_json(message.tools_added)
            return _count_content_units(message.content) + sections + count_utf16_units(tools)
    return 0


def _count_block_units(block: Block) -> int:
    match block:
        case Text():
            return count_utf16_units(block.text)
        case ToolCall():
            return count_utf16_units(block.name) + count_utf16_units(
                stringify_json(block.arguments)
            )
        case Thinking():
            return count_utf16_units(block.thinking)
    return 0


def _count_content_units(content: Content) -> int:
    if isinstance(content, str):
        return count_utf16_units(content)
    units = 0
    for block in content:
        if isinstance(block, Text):
            units += count_utf16_units(block.text)
        elif isinstance(block, Image):
            units += IMAGE_UNITS
    return units
