"""A summariser's input: messages flattened to text in pi's format."""

from collections.abc import Callable, Iterable, Iterator
from typing import Literal

from msgspec import Struct

from afterfold.ledger.javascript import (
    count_utf16_units,
    sort_members,
    stringify_json,
    truncate_utf16,
)
from afterfold.ledger.messages import (
    AssistantMessage,
    BranchSummaryMessage,
    CompactionSummaryMessage,
    CustomMessage,
    Message,
    ShellMessage,
    Text,
    ToolCall,
    ToolResultMessage,
    UserMessage,
    get_tool_calls,
    join_text_blocks,
)
from afterfold.ledger.tokens import count_text_tokens

TOOL_RESULT_UNITS = 2000
# The same length as pi's corresponding sentences, so that token estimates agree.
BRANCH_INTRO = "The conversation went down another path and came back. That path, summarised:"
COMPACTION_INTRO = (
    "Earlier parts of this conversation have left the context. Here is a summary of them:"
)

Label = Literal["User", "Assistant", "Assistant tool calls", "Tool result"]
SummaryKind = Literal["history", "prefix", "branch"]


class SummaryRequest(Struct, frozen=True):
    """The messages to summarise, and the previous summary to merge with them."""

    kind: SummaryKind
    messages: list[Message]
    previous_summary: str | None = None
    focus: str = ""

    @property
    def tokens(self) -> int:
        """The estimate of what a model would be sent, instructions aside."""
        return count_text_tokens(flatten_messages(self.messages)) + count_text_tokens(
            self.previous_summary or ""
        )


Summariser = Callable[[SummaryRequest], str]


def flatten_messages(messages: Iterable[Message]) -> str:
    """Return `messages` as the labelled text that a summariser is sent."""
    return "\n\n".join(
        f"[{label}]: {text}" for m in messages for label, text in iter_visible_parts(m)
    )


def iter_visible_parts(message: Message) -> Iterator[tuple[Label, str]]:
    """Yield the labelled texts of `message`: no thinking or images, and tool results truncated."""
    if isinstance(message, AssistantMessage):
        if any(isinstance(block, Text) for block in message.content):
            yield "Assistant", join_text_blocks(message.content, "\n")
        if calls := get_tool_calls(message):
            yield "Assistant tool calls", "; ".join(map(_format_call, calls))
    elif isinstance(message, ToolResultMessage):
        if text := join_text_blocks(message.content):
            yield "Tool result", _truncate_result(text)
    elif text := _format_user_text(message):
        yield "User", text


def _format_call(call: ToolCall) -> str:
    arguments = ", ".join(
        f"{key}={stringify_json(value)}" for key, value in sort_members(call.arguments)
    )
    return f"{call.name}({arguments})"


def _truncate_result(text: str) -> str:
    excess = count_utf16_units(text) - TOOL_RESULT_UNITS
    if excess <= 0:
        return text
    return f"{truncate_utf16(text, TOOL_RESULT_UNITS)}\n\n[... {excess} more characters truncated]"


def _format_user_text(message: Message) -> str:
    match message:
        case UserMessage() | CustomMessage():
            return join_text_blocks(message.content)
        case BranchSummaryMessage():
            return f"{BRANCH_INTRO}\n\n<summary>\n{message.summary}</summary>"
        case CompactionSummaryMessage():
            return f"{COMPACTION_INTRO}\n\n<summary>\n{message.summary}\n</summary>"
        case ShellMessage(exclude_from_context=False):
            return _format_shell_text(message)
    return ""


def _format_shell_text(shell: ShellMessage) -> str:
    output = f"```\n{shell.output}\n```" if shell.output else "(no output)"
    paragraphs = [f"Ran `{shell.command}`\n{output}"]
    if shell.cancelled:
        paragraphs.append("(command cancelled)")
    elif shell.exit_code:
        paragraphs.append(f"Command exited with code {shell.exit_code}")
    if shell.truncated:
        suffix = ""
        if shell.full_output_path:
            suffix = f". Full output: {shell.full_output_path}"
        elif shell.full_output_error:
            suffix = f". Could not save the full output: {shell.full_output_error}"
        paragraphs.append(f"[Output truncated{suffix}]")
    return "\n\n".join(paragraphs)
