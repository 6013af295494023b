"""Reads a Codex CLI rollout."""

import json
import re
import shlex
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from afterfold.ledger import (
    AssistantMessage,
    Block,
    CompactionEntry,
    Text,
    Thinking,
    ToolCall,
    Usage,
    UserMessage,
    join_text_blocks,
)
from afterfold.ledger.entries import parse_timestamp
from afterfold.transcripts.builder import TranscriptBuilder, decode_records, parse_content
from afterfold.transcripts.codex_pages import find_pages
from afterfold.transcripts.files import open_transcript
from afterfold.transcripts.transcript import KEPT_PROMPTS, CompactionDetails, Transcript
from afterfold.transcripts.turns import Turn

_SHELL_TOOLS = ("shell", "shell_command", "exec_command", "container.exec")
_SCRIPT_FLAGS = ("-c", "-lc", "-Command")
_INJECTED_TEXT = re.compile(r"\s*(?:# AGENTS\.md|<(?:[a-z]+_[a-z_]+|skill)[ >])")
_OUTPUT_HEADER = r"(?:(?:Command|Chunk ID|Wall time): .*\n){0,3}"
_FAILURE = re.compile(
    rf"{_OUTPUT_HEADER}(?:Exit code:|Process exited with code) (?!0\b)"
    r"|Script failed|apply_patch verification failed|(?:patch|exec command) rejected|aborted"
)


class _Item(Struct, gc=False):
    type: str | None = None
    role: Any = None
    content: Any = None
    summary: Any = None
    name: Any = None
    call_id: str | None = None
    arguments: Any = None
    input: Any = None
    action: Any = None
    output: Any = None


class _HistoryItem(Struct, gc=False):
    content: Any = None
    encrypted_content: str | None = None


class _TokenUsage(Struct, frozen=True, gc=False):
    """`input_tokens` includes both cache counts, and `output_tokens` includes reasoning."""

    input_tokens: int = 0
    cached_input_tokens: int = 0
    cache_write_input_tokens: int = 0
    output_tokens: int = 0


class _TokenCounts(Struct, gc=False):
    last_token_usage: _TokenUsage
    total_token_usage: _TokenUsage | None = None


class _Payload(_Item):
    id: Any = None
    forked_from_id: Any = None
    cwd: Any = None
    model: Any = None
    message: Any = None
    replacement_history: list[_HistoryItem] | None = None
    info: Any = None
    num_turns: int | None = None


class _Record(_Item):
    """Early versions wrote each item bare, and later ones as a payload."""

    timestamp: Any = None
    ordinal: int = -1
    payload: _Payload | None = None


def is_own_record(record: dict[str, Any]) -> bool:
    """Return whether only Codex writes a record like this."""
    if isinstance(record.get("payload"), dict):
        return record.get("type") in ("session_meta", "response_item", "turn_context", "compacted")
    return record.get("record_type") == "state"


def read_transcript(path: Path) -> Transcript:
    """Return the transcript in `path`, with the history of the files that it continues.

    Raises:
        InputError: One of the files is unreadable.
    """
    reader = _Reader()
    pages, is_complete = find_pages(path)
    reader.skipped.missing_parents = int(not is_complete)
    for page in pages:
        with open_transcript(page.path) as lines:
            for record in decode_records(lines, _Record):
                if record.ordinal >= page.end_ordinal:
                    break
                reader.add_record(record)
        reader.skipped.broken_lines += len(lines.skipped)
    return reader.build_transcript(path, "codex", reader.turns)


class _Reader(TranscriptBuilder):
    def __init__(self) -> None:
        super().__init__()
        self._reply: AssistantMessage | None = None
        self._reply_id: str | None = None
        self._context_tokens = 0
        self._cwd = self._root_session_id = self._model = ""
        self._total_usage: _TokenUsage | None = None
        self.turns: list[tuple[str | None, Turn]] = []
        self._prompt_parent_ids: list[str | None] = []

    def add_record(self, record: _Record) -> None:
        self.timestamp = record.timestamp if isinstance(record.timestamp, str) else ""
        match record.type, record.payload:
            case "response_item", _Payload() as item:
                self._add_item(item)
            case _, None:
                self._add_item(record)
            case "session_meta" | "turn_context", _Payload() as settings:
                self._apply_settings(settings)
            case "compacted", _Payload() as compacted:
                self._add_compaction(compacted)
            case "event_msg", _Payload(info={"last_token_usage": {"total_tokens": int(tokens)}}):
                if self._reply:
                    self._context_tokens, self._reply.usage = tokens, Usage(total_tokens=tokens)
                self._add_turn(record.payload.info)
            case "event_msg", _Payload(type="thread_rolled_back", num_turns=int(turn_count)):
                self._roll_back(turn_count)
            case _:
                self.skipped.other_records += 1

    def _apply_settings(self, settings: _Payload) -> None:
        if isinstance(settings.cwd, str):
            self._cwd = settings.cwd
            self.ledger.header.cwd = self.ledger.header.cwd or settings.cwd
        if isinstance(settings.model, str):
            self._model = settings.model
        # A fork repeats its ancestors' `session_meta` after its own, so the last is the root's.
        if isinstance(session_id := settings.forked_from_id or settings.id, str):
            self._root_session_id = session_id

    def _add_turn(self, info: dict[str, Any]) -> None:
        try:
            counts = msgspec.convert(info, _TokenCounts)
        except ValueError:
            self.skipped.other_records += 1
            return
        usage, total = counts.last_token_usage, counts.total_token_usage
        if total and total == self._total_usage:  # repeated when only the rate limits change
            return
        self._total_usage = total
        turn = Turn(
            # A fork gives its copies new timestamps, but keeps the running totals.
            (self._root_session_id, total or self.timestamp, usage),
            parse_timestamp(self.timestamp),
            self._model,
            "",
            usage.input_tokens - usage.cached_input_tokens - usage.cache_write_input_tokens,
            usage.cached_input_tokens,
            usage.cache_write_input_tokens,
            usage.output_tokens,
        )
        self.turns.append((self._reply_id if self._reply else None, turn))

    def _add_item(self, item: _Item) -> None:
        call_id = item.call_id or ""
        match item.type:
            case "message" if item.role == "assistant":
                self._continue_reply(parse_content(item.content))
            case "message":
                self._add_prompt(item)
            case "reasoning":
                parts = parse_content(item.summary) + parse_content(item.content)
                self._continue_reply([Thinking(join_text_blocks(parts, "\n"))])
            case "function_call" | "custom_tool_call":
                arguments = _parse_object(item.arguments) or {"input": item.input or item.arguments}
                self._continue_reply([_convert_call(call_id, str(item.name), arguments)])
            case "local_shell_call":
                self._continue_reply([_convert_call(call_id, "shell", _parse_object(item.action))])
            case "function_call_output" | "custom_tool_call_output":
                self.add_result(call_id, *_parse_output(item.output))
            case _:
                self.skipped.other_records += 1

    def _continue_reply(self, blocks: list[Block]) -> None:
        if self._reply is None or self._reply_id != self.ledger.leaf:
            self._reply = AssistantMessage([])
            self._reply_id = self.add_message(self._reply)
        self.extend_reply(self._reply, blocks, self._cwd)

    def _add_prompt(self, item: _Item) -> None:
        content = parse_content(item.content)
        text = join_text_blocks(content, "\n")
        if item.role != "user" or _INJECTED_TEXT.match(text):
            self.add_injected_text(text)
        else:
            self._prompt_parent_ids.append(self.ledger.leaf)
            self.add_message(UserMessage(content))

    def _add_compaction(self, compacted: _Payload) -> None:
        """The summary is empty where the server wrote it: it is then stored encrypted."""
        summary = compacted.message if isinstance(compacted.message, str) else ""
        entry_id = self.add_entry(CompactionEntry(summary, tokens_before=self._context_tokens))
        self._reply = None
        history = compacted.replacement_history or ()
        ciphertext_hash = hash(tuple(item.encrypted_content for item in history))
        origin = (self._root_session_id, len(self.compaction_details), ciphertext_hash)
        self.compaction_details[entry_id] = CompactionDetails(origin)
        texts = (join_text_blocks(parse_content(item.content), "\n") for item in history)
        if kept := [text for text in texts if text and text != summary]:
            self.add_injected_text("\n\n".join(kept), KEPT_PROMPTS)

    def _roll_back(self, turn_count: int) -> None:
        if turn_count > 0 and (undone := self._prompt_parent_ids[-turn_count:]):
            del self._prompt_parent_ids[-turn_count:]
            self.ledger.move_leaf(undone[0])
            self._reply = None


def _parse_object(value: Any) -> dict[str, Any]:
    """Arguments and outputs may be JSON inside a string."""
    if isinstance(value, str) and value.startswith("{"):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            return {}
    return value if isinstance(value, dict) else {}


def _convert_call(call_id: str, name: str, arguments: dict[str, Any]) -> ToolCall:
    """Use pi's names for the tools that pi has too."""
    if name == "read_file":
        return ToolCall(call_id, "read", {"path": arguments.pop("file_path", "")} | arguments)
    if name not in _SHELL_TOOLS:
        return ToolCall(call_id, name, arguments)
    command = arguments.pop("cmd", None) or arguments.pop("command", "")
    if isinstance(command, list):
        words = [word for word in command if isinstance(word, str)]
        is_script = len(words) > 2 and words[-2] in _SCRIPT_FLAGS
        command = words[-1] if is_script or words[:1] == ["apply_patch"] else shlex.join(words)
    return ToolCall(call_id, "bash", {"command": command} | arguments)


def _parse_output(output: Any) -> tuple[list[Block], bool]:
    """Return a tool's output, and whether it failed."""
    match _parse_object(output):
        case {"output": str(text), "metadata": {"exit_code": code}}:
            return [Text(text)], bool(code)
        case {"content": str(text), "success": success}:
            return [Text(text)], success is False
    blocks = list(map(_unwrap_output, parse_content(output)))
    return blocks, bool(_FAILURE.match(join_text_blocks(blocks[:1])))


def _unwrap_output(block: Block) -> Block:
    """A script may print a command's whole result, as JSON."""
    output = _parse_object(block.text).get("output") if isinstance(block, Text) else None
    return Text(output) if isinstance(output, str) else block
