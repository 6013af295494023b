"""Reads a Claude Code transcript.

Records are taken in the file's order. Their parent links bypass the results of parallel calls,
retries and sometimes a compaction, so a link is followed only where the user rewound.
"""

from pathlib import Path
from typing import Any

from msgspec import Struct

from afterfold.ledger import (
    AssistantMessage,
    Block,
    CompactionEntry,
    ContextEditEntry,
    Image,
    OtherEntry,
    Text,
    Thinking,
    ToolCall,
    Usage,
    UserMessage,
    join_text_blocks,
)
from afterfold.transcripts.builder import TranscriptBuilder, decode_records, parse_content
from afterfold.transcripts.claude_code_usage import Progress, ReplyUsage, TurnCollector
from afterfold.transcripts.files import open_transcript
from afterfold.transcripts.transcript import CompactionDetails, Transcript

_TOOLS = {"Read": "read", "Write": "write", "Edit": "edit", "MultiEdit": "edit", "Bash": "bash"}
_ARGUMENTS = {"file_path": "path", "old_string": "oldText", "new_string": "newText"}
_INJECTED_PREFIXES = ("<command-", "<local-command-", "<bash-", "<system-reminder", "<task-notif")


class _Block(Struct, gc=False):
    type: str = ""
    text: str | None = None
    thinking: str | None = None
    id: str | None = None
    name: str | None = None
    input: Any = None
    tool_use_id: str | None = None
    content: Any = None
    is_error: bool | None = None


class _Message(ReplyUsage, gc=False):
    content: str | list[_Block] | None = None


class _Segment(Struct, rename="camel", gc=False):
    head_uuid: str | None = None
    anchor_uuid: str | None = None


class _Boundary(Struct, rename="camel", gc=False):
    pre_tokens: int | None = None
    preserved_segment: _Segment | None = None
    compacted_tool_ids: list[str] | None = None


class _Record(Struct, rename="camel", gc=False):
    type: str = ""
    subtype: str | None = None
    uuid: str | None = None
    parent_uuid: str | None = ""
    timestamp: Any = None
    cwd: str | None = None
    is_sidechain: bool | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    message: _Message | str | None = None
    compact_metadata: _Boundary | None = None
    microcompact_metadata: _Boundary | None = None
    attachment: dict[str, Any] | None = None
    request_id: str | None = None
    data: Progress | str | list[Any] | None = None


def is_own_record(record: dict[str, Any]) -> bool:
    """Return whether only Claude Code writes a record like this."""
    record_type, message = record.get("type"), record.get("message")
    if record_type in ("user", "assistant"):
        return isinstance(message, dict) and "content" in message
    return (
        record_type == "summary" and "leafUuid" in record
    ) or record_type == "file-history-snapshot"


def read_transcript(path: Path) -> Transcript:
    """Return the transcript in `path`. Raises `InputError` if the file is unreadable."""
    reader, side_chain = _Reader(), list[_Record]()
    with open_transcript(path) as lines:
        for record in decode_records(lines, _Record):
            if record.is_sidechain:
                side_chain.append(record)
            else:
                reader.add_record(record)
    if reader.ledger.entries:
        reader.skipped.side_chain_records = len(side_chain)
        for record in side_chain:
            reader.add_side_usage(record)
    else:  # a subagent's own file
        for record in side_chain:
            reader.add_record(record)
    reader.skipped.broken_lines = len(lines.skipped)
    return reader.build_transcript(path, "claude-code", reader.turns.build_turns())


class _Reader(TranscriptBuilder):
    def __init__(self) -> None:
        super().__init__()
        self._leaf_by_uuid: dict[str | None, str | None] = {None: None}
        """The leaf after each record."""
        self._reply_by_uuid: dict[str | None, str] = {}
        """The entry that an assistant's record was merged into."""
        self._reply: tuple[str | None, str, AssistantMessage] | None = None
        self._result_by_call_id: dict[str, str] = {}
        self._last_prompt = ""
        self.turns = TurnCollector()
        self._awaiting_summary: CompactionEntry | None = None

    def add_record(self, record: _Record) -> None:
        uuid, leaf_by_uuid = record.uuid, self._leaf_by_uuid
        if uuid and uuid in leaf_by_uuid:
            self.skipped.repeated_records += 1
            return
        if record.parent_uuid and record.parent_uuid not in leaf_by_uuid:
            self.skipped.missing_parents += 1
        if record.cwd and not self.ledger.header.cwd:
            self.ledger.header.cwd = record.cwd
        if record.type == "progress":
            self.skipped.other_records += 1
            self.add_side_usage(record)
        else:
            self._add_content(record)
        if uuid:
            leaf_by_uuid[uuid] = self.ledger.leaf

    def _add_content(self, record: _Record) -> None:
        self.timestamp = record.timestamp if isinstance(record.timestamp, str) else ""
        if record.type == "assistant" and isinstance(record.message, _Message):
            self._add_assistant_record(record, record.message)
        elif record.type == "user" and isinstance(record.message, _Message):
            self._add_user_record(record, record.message)
        elif record.subtype == "compact_boundary":
            self._awaiting_summary = self._add_compaction(record)
        elif record.subtype == "microcompact_boundary":
            self._add_microcompaction(record)
        else:
            self._add_attachment(record)

    def add_side_usage(self, record: _Record) -> None:
        """Collect the usage of a subagent's reply, in a side chain or in a progress record."""
        source = record.data.message if isinstance(record.data, Progress) else record
        if source and not isinstance(source, str) and isinstance(source.message, ReplyUsage):
            self.turns.add_reply(source.message, source.request_id, source.timestamp, None)

    def _add_assistant_record(self, record: _Record, message: _Message) -> None:
        """One reply is written as a record for each of its blocks, all with the same id."""
        if not (self._reply and message.id and self._reply[0] == message.id):
            reply = AssistantMessage([])
            self._reply = (message.id, self.add_message(reply), reply)
        _, entry_id, reply = self._reply
        self._reply_by_uuid[record.uuid] = entry_id
        self.extend_reply(reply, _convert_blocks(message.content), record.cwd)
        self._awaiting_summary = None
        if usage := message.usage:
            self.turns.add_reply(message, record.request_id, record.timestamp, entry_id)
            if usage.iterations:  # with a server tool, the top-level counts are sums
                usage = next((u for u in reversed(usage.iterations) if u.type == "message"), usage)
            reply.usage = Usage(
                usage.input_tokens or 0,
                usage.output_tokens or 0,
                usage.cache_read_input_tokens or 0,
                usage.cache_creation_input_tokens or 0,
            )

    def _add_user_record(self, record: _Record, message: _Message) -> None:
        has_results = False
        for block in message.content if isinstance(message.content, list) else ():
            if block.type == "tool_result":
                has_results, call_id = True, block.tool_use_id or ""
                self._result_by_call_id[call_id] = self.add_result(
                    call_id, parse_content(block.content), bool(block.is_error)
                )
        if not (content := _convert_blocks(message.content)):
            return
        text = join_text_blocks(content, "\n")
        if record.is_compact_summary:
            (self._awaiting_summary or self._add_compaction(record)).summary = text
            self._awaiting_summary = None
        elif has_results or record.is_meta or _is_injected(text):
            self.add_injected_text(text)
        else:
            # Entry ids increase with time, and a rewind always goes back past an earlier prompt.
            parent = self._leaf_by_uuid.get(record.parent_uuid, self.ledger.leaf)
            if (parent or "") < self._last_prompt:
                self.ledger.move_leaf(parent)
            self._last_prompt, self._reply = self.add_message(UserMessage(content)), None

    def _add_compaction(self, record: _Record) -> CompactionEntry:
        boundary = record.compact_metadata or _Boundary()
        entry = CompactionEntry("", tokens_before=boundary.pre_tokens or 0)
        kept = boundary.preserved_segment
        # A segment anchored to the boundary itself is a kept prefix, which a ledger cannot hold.
        if kept and kept.head_uuid and kept.anchor_uuid != record.uuid:
            head = kept.head_uuid
            entry.first_kept_entry_id = self._reply_by_uuid.get(head) or self._leaf_by_uuid.get(
                head
            )
        self.compaction_details[self.add_entry(entry)] = CompactionDetails(record.uuid)
        self._reply = None
        return entry

    def _add_microcompaction(self, record: _Record) -> None:
        boundary = record.microcompact_metadata or _Boundary()
        call_ids = boundary.compacted_tool_ids or []
        details = CompactionDetails(record.uuid, frozenset(call_ids), boundary.pre_tokens or 0)
        self.compaction_details[self.add_entry(OtherEntry({"type": "microcompaction"}))] = details
        for result_id in filter(None, map(self._result_by_call_id.get, call_ids)):
            self.add_entry(ContextEditEntry(result_id, None))

    def _add_attachment(self, record: _Record) -> None:
        match record.attachment:
            case {"type": "file", "filename": str(path), "content": {"file": {"content": str(s)}}}:
                # Named with @, or restored after a compaction: either way, a read.
                call_id = f"attached-{record.uuid or len(self.ledger.entries)}"
                reply = AssistantMessage([])
                self.add_message(reply)
                self.extend_reply(reply, [ToolCall(call_id, "read", {"path": path})], record.cwd)
                self.add_result(call_id, [Text(s)], failed=False)
            case {"type": "edited_text_file", "snippet": str(text)}:
                self.add_injected_text(text)
            case {"type": "queued_command", "prompt": prompt}:
                content = parse_content(prompt)
                if _is_injected(text := join_text_blocks(content, "\n")):
                    self.add_injected_text(text)
                else:
                    self.add_message(UserMessage(content))
            case _:
                self.skipped.other_records += 1


def _is_injected(text: str) -> bool:
    """Return whether `text` is a slash command, a `!` shell line or a notification."""
    return text.lstrip().startswith(_INJECTED_PREFIXES)


def _convert_blocks(blocks: str | list[_Block] | None) -> list[Block]:
    if not isinstance(blocks, list):
        return [Text(blocks)] if blocks else []
    content: list[Block] = []
    for block in blocks:
        if block.type == "text":
            content.append(Text(block.text or ""))
        elif block.type == "thinking":
            content.append(Thinking(block.thinking or ""))
        elif block.type == "image":
            content.append(Image("", ""))
        elif block.type == "tool_use":
            content.append(_convert_call(block))
    return content


def _convert_call(block: _Block) -> ToolCall:
    """Use pi's names for the tools that pi has too."""
    name, arguments = block.name or "", block.input if isinstance(block.input, dict) else {}
    if name in _TOOLS:
        name, arguments = _TOOLS[name], _rename_arguments(arguments)
        if isinstance(edits := arguments.get("edits"), list):
            arguments["edits"] = [
                _rename_arguments(edit) for edit in edits if isinstance(edit, dict)
            ]
    return ToolCall(block.id or "", name, arguments)


def _rename_arguments(arguments: dict[str, Any]) -> dict[str, Any]:
    return {_ARGUMENTS.get(key, key): value for key, value in arguments.items()}
