"""Converts a transcript's entries to the steps of a script."""

from typing import Any

from msgspec.structs import replace

from afterfold.errors import InputError
from afterfold.ledger import (
    AssistantMessage,
    CustomMessageEntry,
    Entry,
    Image,
    Message,
    Text,
    Thinking,
    ToolCall,
    ToolResultMessage,
    UserMessage,
    get_tool_calls,
    join_text_blocks,
)
from afterfold.ledger.entries import parse_timestamp
from afterfold.ledger.javascript import MAX_NESTING, TOO_DEEP
from afterfold.ledger.projection import get_entry_message
from afterfold.ledger.transcript import iter_visible_parts
from afterfold.transcripts.tool_calls import unescape_arguments
from afterfold.transcripts.transcript import KEPT_PROMPTS, Compaction, Transcript
from afterfold_scenarios.needs import CallIndex
from afterfold_scenarios.schema import Assistant, Call, NewSession, RecordedCompaction, Step, User

_DEFAULT_TIME = parse_timestamp("2025-01-06T09:00:00Z")
_MAX_TIME = parse_timestamp("2200-01-01T00:00:00Z")


class TranscriptSteps:
    """The steps of a transcript, and the maps between them and its entries and calls."""

    def __init__(self, transcript: Transcript, with_compactions: bool) -> None:
        self._results = {id(exchange.call): exchange.result for exchange in transcript.exchanges}
        self._now = next(filter(None, map(_get_time, transcript.entries)), _DEFAULT_TIME)
        self.steps: list[Step] = [NewSession(self._now)]
        self.entry_indexes = [0]
        """For each step, the index of its entry."""
        self.prompt_steps: list[int] = []
        """The steps that the user typed, as opposed to text that a program injected."""
        self.call_indexes: dict[int, CallIndex] = {}
        """By the `id()` of the ledger's call: the agent's own ids may repeat."""
        self.call_ids: dict[CallIndex, str] = {}
        compactions = {compaction.index: compaction for compaction in transcript.compactions}
        step_indexes = []
        for index, entry in enumerate(transcript.entries):
            self._now = max(self._now, _get_time(entry))
            step_indexes.append(len(self.steps))
            if compaction := compactions.get(index):
                if with_compactions:
                    self._add_compaction(compaction, step_indexes[compaction.first_kept_index])
            elif isinstance(entry, CustomMessageEntry) and entry.custom_type == KEPT_PROMPTS:
                if isinstance(last := self.steps[-1], RecordedCompaction):
                    prompts = _sanitize_value(join_text_blocks(entry.content))
                    self.steps[-1] = replace(last, summary=f"{prompts}\n\n{last.summary}")
            elif message := get_entry_message(entry):
                self._add_message(message)
            self.entry_indexes += [index] * (len(self.steps) - len(self.entry_indexes))

    def _add_compaction(self, compaction: Compaction, first_kept_step: int) -> None:
        step = RecordedCompaction(self._now, _sanitize_value(compaction.summary), first_kept_step)
        if (call_ids := compaction.cleared_call_ids) is not None:
            cleared = (index for index, call_id in self.call_ids.items() if call_id in call_ids)
            step = replace(step, cleared_calls=tuple(cleared))
        self.steps.append(step)

    def _add_message(self, message: Message) -> None:
        if isinstance(message, AssistantMessage):
            text = _sanitize_value(join_text_blocks(message.content, "\n"))
            thinking = "\n".join(b.thinking for b in message.content if isinstance(b, Thinking))
            calls = tuple(self._convert_call(*pair) for pair in enumerate(get_tool_calls(message)))
            if text or thinking or calls:
                self.steps.append(Assistant(self._now, text, _sanitize_value(thinking), calls))
        elif isinstance(message, UserMessage):
            self.prompt_steps.append(len(self.steps))
            self.steps.append(User(self._now, _get_text(message) or "(empty)"))
        elif not isinstance(message, ToolResultMessage):
            parts = iter_visible_parts(message)
            self.steps += [User(self._now, _sanitize_value(text)) for _, text in parts]

    def _convert_call(self, call_index: int, call: ToolCall) -> Call:
        self.call_indexes[id(call)] = index = (len(self.steps), call_index)
        self.call_ids[index] = call.id
        name, arguments = _sanitize_value(call.name), _sanitize_value(unescape_arguments(call))
        if result := self._results.get(id(call)):
            return Call(name, arguments, _get_text(result), result.is_error)
        return Call(name, arguments, "", failed=True)


def _get_time(entry: Entry) -> int:
    """Return Unix milliseconds, or zero if the timestamp is missing or implausible."""
    at = parse_timestamp(entry.timestamp)
    return at if 0 < at < _MAX_TIME else 0


def _get_text(message: UserMessage | ToolResultMessage) -> str:
    content = message.content
    if not isinstance(content, str):
        content = [Text("[image]") if isinstance(block, Image) else block for block in content]
    return str(_sanitize_value(join_text_blocks(content, "\n")))


def _sanitize_value(value: Any, depth: int = 0) -> Any:
    """Replace lone surrogates, which UTF-8 cannot hold, and NUL, which databases refuse."""
    if isinstance(value, str):
        text = value if value.isascii() else value.encode(errors="replace").decode()
        return text.replace("\0", "?")
    if not isinstance(value, dict | list):
        return value
    if depth >= MAX_NESTING:
        raise InputError(TOO_DEEP)
    if isinstance(value, list):
        return [_sanitize_value(item, depth + 1) for item in value]
    return {_sanitize_value(key): _sanitize_value(item, depth + 1) for key, item in value.items()}
