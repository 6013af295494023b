"""Converts messages to the events that backends receive, with the same chunks for all."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from afterfold import ledger
from afterfold.ledger import get_tool_calls, join_text_blocks
from afterfold.replay.playback import to_datetime
from afterfold_adapters import Event, ToolCall

CHUNK_CHARACTERS = 1000
"""About the local embedding model's input length. Eight chunks fill the default budget."""

_SEPARATORS = ("\n", ". ", "。", " ")


def convert_to_events(messages: Iterable[ledger.Message]) -> Iterator[Event]:
    """Yield one event for each message. A tool result must follow its call.

    Raises `TypeError` for a message type that no script produces.
    """
    calls_by_id: dict[str, ToolCall] = {}
    for message in messages:
        at = to_datetime(message.timestamp)
        match message:
            case ledger.AssistantMessage():
                calls = [ToolCall(c.id, c.name, c.arguments) for c in get_tool_calls(message)]
                calls_by_id |= {call.id: call for call in calls}
                thinking = [b.thinking for b in message.content if isinstance(b, ledger.Thinking)]
                text = "\n".join([*thinking, join_text_blocks(message.content, "\n")]).strip()
                yield Event("assistant", text, at, tuple(calls))
            case ledger.ToolResultMessage():
                text = join_text_blocks(message.content, "\n")
                yield Event("tool", text, at, (calls_by_id[message.tool_call_id],))
            case ledger.UserMessage() | ledger.CustomMessage():
                yield Event("user", join_text_blocks(message.content, "\n"), at)
            case _:
                raise TypeError(f"Cannot convert a {type(message).__name__} to an event")


def add_chunks(event: Event) -> Event:
    """Return `event` with `chunks` set. A chunk of tool text starts with its call's line."""
    chunks = [
        f"{line}\n{chunk}" if line else chunk
        for line, text in event.parts
        for chunk in split_chunks(text)
    ]
    return replace(event, chunks=tuple(chunks))


def split_chunks(text: str) -> Iterator[str]:
    """Yield chunks of `text`, split at the last line, else sentence, else word that fits."""
    start = 0
    while start < len(text):
        end = start + CHUNK_CHARACTERS
        if end < len(text):
            matches = ((text.rfind(each, start + 1, end), len(each)) for each in _SEPARATORS)
            end = next((index + size for index, size in matches if index > 0), end)
        if chunk := text[start:end].strip():
            yield chunk
        start = end
