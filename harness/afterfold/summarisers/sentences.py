"""Splits a summariser's input into sentences, and assigns each to a section."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from afterfold.ledger import (
    AssistantMessage,
    Message,
    ToolResultMessage,
    UserMessage,
    cut_to_tokens,
    get_tool_calls,
)
from afterfold.ledger.files import get_call_path
from afterfold.ledger.transcript import iter_visible_parts
from afterfold.summarisers import sections

MAX_SENTENCE_TOKENS = 60
_MIN_SENTENCE_BYTES = 16  # excludes acknowledgements such as "Good."
EMPTY_SECTION = "(none)"

Origin = Literal["user", "assistant", "tool", "other"]


def _compile_keywords(english: str, chinese: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{english})\b|{chinese}", re.ASCII)


_RULE = _compile_keywords(
    "always|never|must|do not|don't|prefer|avoid|make sure|remember",
    "必[须須]|不要|不能|不[准準]|一定|[总總]是|永[远遠]|[记記]住|避免",
)
_DECISION = _compile_keywords(
    "decided?|decision|chose|instead|because|rather than|go(?:ing)? with|root cause",
    "[决決]定|[选選][择擇]|改用|因[为為]|而不是|原因",
)
_PLAN = _compile_keywords("next|remaining|todo|still need", "下一步|接下[来來]|[还還]需")
_ERROR = re.compile("error|fail|[错錯][误誤]|失[败敗]", re.IGNORECASE)
_INTENT = re.compile(r"(?:\w+,? )?(?:let me|let's|i'll|i need to)\b|[让讓]我|我先|我[来來]")
_SENTENCE_END = re.compile(r"\n|(?<=[.!?]) +(?=[A-Z])|(?<=[。！？])")
_WORD = re.compile(r"\w+", re.ASCII)
_IDENTIFIER_HINT = re.compile(r"[a-z0-9][A-Z]|[A-Za-z0-9]_[A-Za-z0-9]")
_LIST_MARKER = re.compile(r"^(?:[-*]|#+|\d+\.) +(?:\[.\] )?")
_FILE_LIST = re.compile(r"^<(read|modified)-files>$[^<]*^</\1-files>$", re.MULTILINE)
_MUTATING_TOOLS = ("edit", "write")
_HISTORY_HEADINGS = {
    sections.REQUEST: sections.GOAL,
    sections.PROGRESS_SO_FAR: sections.DONE,
    sections.NEEDED_CONTEXT: sections.CONTEXT,
}


@dataclass(slots=True, eq=False)
class Sentence:
    """A candidate line of a summary."""

    heading: str
    text: str
    origin: Origin
    message_index: int
    """-1 for a line of the previous summary."""


def count_bytes(text: str) -> int:
    """Return the UTF-8 length, which is similar for equivalent English and Chinese text."""
    return len(text.encode(errors="replace"))


def find_identifiers(text: str) -> set[str]:
    """Return the camelCase and snake_case identifiers in `text`."""
    if not _IDENTIFIER_HINT.search(text):
        return set()
    return {word for word in set(_WORD.findall(text)) if _IDENTIFIER_HINT.search(word)}


def parse_summary(summary: str) -> Iterator[Sentence]:
    """Yield the lines of a previous summary from any summariser, without its file lists."""
    heading = sections.CONTEXT
    for line in _FILE_LIST.sub("", summary).splitlines():
        if line.startswith("#"):
            is_known = line in sections.HEADINGS["history"]
            heading = line if is_known else _HISTORY_HEADINGS.get(line, sections.CONTEXT)
        elif not line.startswith("**Turn Context") and (text := _normalise_line(line)):
            yield Sentence(heading, text, "other", -1)


def split_messages(messages: list[Message]) -> Iterator[Sentence]:
    """Yield the sentences of `messages` that pi shows to a summariser."""
    for index, message in enumerate(messages):
        for heading, text, origin in _classify_sentences(message):
            text = _normalise_line(text)
            if text and (origin == "user" or count_bytes(text) >= _MIN_SENTENCE_BYTES):
                yield Sentence(heading, text, origin, index)


def _classify_sentences(message: Message) -> Iterator[tuple[str, str, Origin]]:
    for label, part in iter_visible_parts(message):
        if isinstance(message, UserMessage):
            for text in _SENTENCE_END.split(part):
                is_rule = _RULE.search(text.lower())
                yield sections.CONSTRAINTS if is_rule else sections.GOAL, text, "user"
        elif label == "Assistant":
            for fence_count, passage in enumerate(part.split("```")):
                for text in _SENTENCE_END.split(passage):
                    if fence_count % 2 == 0:
                        yield _choose_assistant_heading(text.lower()), text, "assistant"
                    elif _IDENTIFIER_HINT.search(text):
                        yield sections.CONTEXT, text, "assistant"
        elif isinstance(message, AssistantMessage):
            for call in get_tool_calls(message):
                if call.name in _MUTATING_TOOLS and (path := get_call_path(call)):
                    yield sections.DONE, f"Worked on {path}", "other"
        elif not _is_acknowledgement(message):
            # From raw output, keep the first line and the lines that contain an identifier.
            is_tool = isinstance(message, ToolResultMessage)
            failed = isinstance(message, ToolResultMessage) and message.is_error
            origin: Origin = "tool" if is_tool else "other"
            first, *other_lines = part.strip().split("\n")
            if failed:
                first = next(filter(_ERROR.search, [first, *other_lines]), first)
            yield sections.BLOCKED if failed else sections.CONTEXT, first, origin
            for text in filter(_IDENTIFIER_HINT.search, other_lines):
                yield sections.CONTEXT, text, origin


def _is_acknowledgement(message: Message) -> bool:
    """Whether this is a result that only confirms a change."""
    if not isinstance(message, ToolResultMessage):
        return False
    return message.tool_name in _MUTATING_TOOLS and not message.is_error


def _choose_assistant_heading(text: str) -> str:
    if _DECISION.search(text):
        return sections.DECISIONS
    if _PLAN.search(text):
        return sections.NEXT_STEPS
    return sections.IN_PROGRESS if _INTENT.match(text) else sections.DONE


def _normalise_line(line: str) -> str:
    """Empty for a line without letters. A long line is truncated, at a space if possible."""
    text = _LIST_MARKER.sub("", line.strip())
    if text == EMPTY_SECTION or text.startswith("```") or not any(map(str.isalpha, text)):
        return ""
    if cut_to_tokens(text, MAX_SENTENCE_TOKENS) == text:
        return text
    truncated = cut_to_tokens(text, MAX_SENTENCE_TOKENS - 1)
    return f"{truncated.rsplit(' ', 1)[0] if ' ' in truncated[-40:] else truncated}…"
