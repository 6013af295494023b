"""What the Claude Code and Codex readers share: decoding records and writing them to a ledger."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from afterfold.ledger import (
    AssistantMessage,
    Block,
    CustomMessageEntry,
    Entry,
    Header,
    Image,
    Ledger,
    Message,
    MessageEntry,
    Text,
    ToolCall,
    ToolResultMessage,
)
from afterfold.ledger.lines import Lines
from afterfold.ledger.tree import FORMAT_VERSION
from afterfold.transcripts.transcript import Agent, CompactionDetails, SkipCounts, Transcript
from afterfold.transcripts.turns import Turn

T = TypeVar("T")


class TranscriptBuilder:
    """Appends entries to a ledger. Each `add_` method returns the new entry's id."""

    def __init__(self) -> None:
        self.ledger = Ledger(header=Header(FORMAT_VERSION))
        self.skipped = SkipCounts()
        self.timestamp = ""
        self.compaction_details: dict[str, CompactionDetails] = {}
        self.call_directories: dict[str, str] = {}
        self._tool_names: dict[str, str] = {}

    def add_entry(self, entry: Entry) -> str:
        entry.timestamp = self.timestamp
        return self.ledger.append(entry)

    def add_message(self, message: Message) -> str:
        return self.add_entry(MessageEntry(message))

    def add_injected_text(self, text: str, custom_type: str = "inserted") -> str:
        """Add text that the agent's program, not the user, put in the context."""
        return self.add_entry(CustomMessageEntry(custom_type, text))

    def add_result(self, call_id: str, blocks: list[Block], failed: bool) -> str:
        tool_name = self._tool_names.pop(call_id, "")
        return self.add_message(ToolResultMessage(call_id, tool_name, blocks, failed))

    def extend_reply(self, reply: AssistantMessage, blocks: list[Block], cwd: str | None) -> None:
        """Append `blocks` to `reply`. Their calls ran in `cwd`, if that is known."""
        reply.content += blocks
        for block in blocks:
            if isinstance(block, ToolCall):
                self._tool_names[block.id] = block.name
                if cwd and cwd != self.ledger.header.cwd:
                    self.call_directories[block.id] = cwd

    def build_transcript(
        self, path: Path, agent: Agent, turns: Iterable[tuple[str | None, Turn]]
    ) -> Transcript:
        details, directories = self.compaction_details, self.call_directories
        return Transcript(path, agent, self.ledger, self.skipped, turns, details, directories)


def decode_records(lines: Lines, record_type: type[T]) -> Iterator[T]:
    """Yield each line that decodes as `record_type`, and add the rest to `lines.skipped`."""
    decode = msgspec.json.Decoder(record_type).decode
    for number, line in lines.numbered:
        try:
            record = decode(line)
        except (ValueError, RecursionError):
            if (fields := lines.parse_record(number, line)) is None:
                continue
            try:
                record = msgspec.convert(fields, record_type)
            except (ValueError, RecursionError):
                lines.skipped.add(number)
                continue
        yield record


def parse_content(content: Any) -> list[Block]:
    """Convert a string, or a list of parts in Anthropic's or OpenAI's format, to blocks."""
    if not isinstance(content, list):
        return [Text(content)] if isinstance(content, str) else []
    blocks: list[Block] = []
    for part in content:
        match part:
            case {"text": str(text)}:
                blocks.append(Text(text))
            case {"type": "image" | "input_image"}:
                blocks.append(Image("", ""))
    return blocks
