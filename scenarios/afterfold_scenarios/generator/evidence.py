"""Finds where a step states a fact."""

import re
from collections.abc import Callable, Sequence
from posixpath import splitext

from afterfold_scenarios.schema import Assistant, Call, Fact, Step, User

FactMatcher = Callable[[Call | None, str, Sequence[str], str], bool]
"""Takes the tool call that a text belongs to, the text, subjects and a value, and returns whether
the text states that fact. The harness supplies it, since this package cannot import the harness."""

_STRICT_DISTANCE, _LOOSE_DISTANCE = 280, 400
_MAX_CALL_LINE = 150
_CHUNK_CHARACTERS = 1000
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\s_-]")
_SENTENCE_END = re.compile(r"\n|(?<=[.?!]) (?=[A-Z`])|(?<=[。！？])")


def normalise_text(text: str) -> str:
    """Remove the differences of spelling that scoring ignores."""
    return re.sub(r"[\s_-]+", "", text).lower()


def list_passages(step: Step) -> list[tuple[Call | None, str]]:
    """Return each text of `step`, after the tool call that it belongs to."""
    if isinstance(step, User):
        return [(None, step.text)]
    if not isinstance(step, Assistant):
        return []
    passages: list[tuple[Call | None, str]] = [(None, step.text), (None, step.thinking)]
    for call in step.calls:
        texts = [text for edit in call.arguments.get("edits", ()) for text in edit.values()]
        texts += [call.arguments.get("content", ""), call.output]
        passages += [(call, text) for text in texts]
    return passages


def find_statement(
    call: Call | None, text: str, fact: Fact, matcher: FactMatcher | None = None
) -> str | None:
    """Return the sentence or line of `text` that has the fact's value near one of its subjects.

    If `matcher` is given, it decides whether `text` states the fact.
    """
    if fact.value not in text or (matcher and not matcher(call, text, fact.subjects, fact.value)):
        return None
    names, fallback = list(map(_split_words, fact.subjects)), None
    for match in _compile_value(fact.value).finditer(text):
        head = text[max(0, match.start() - _STRICT_DISTANCE) : match.start()]
        tail = text[match.end() : match.end() + _STRICT_DISTANCE]
        line = (_SENTENCE_END.split(head)[-1] + fact.value + _SENTENCE_END.split(tail)[0]).strip()
        nearby = _split_words(f"{_get_target(call)} | {head}{fact.value}{tail}")
        if any(name in nearby for name in names):
            return line
        fallback = fallback or line
    return fallback if matcher else None


def is_self_contained(call: Call | None, text: str, fact: Fact) -> bool:
    """Return whether splitting `text` into chunks cannot separate the value from its subject."""
    first_chunk = f"{text}\n"[:_CHUNK_CHARACTERS].rpartition("\n")[0]
    parts = [first_chunk, *_SENTENCE_END.split(text)]
    return any(find_statement(call, part, fact) for part in parts)


def may_state_fact(call: Call | None, text: str, fact: Fact) -> bool:
    """Return whether a lenient scorer could take `text` for a statement of `fact`."""
    if (value := fact.value.lower()) not in (text := text.lower()):
        return False
    # In source code, a declaration can be the subject of any line below it.
    distance = len(text) if call and call.tool != "bash" else _LOOSE_DISTANCE
    for match in _compile_value(value).finditer(text):
        nearby = text[max(0, match.start() - distance) : match.end() + distance]
        nearby = normalise_text(_get_target(call) + nearby)
        # The scorer accepts a subject's words in any order and inflection.
        stems = (_split_words(splitext(name)[0]).split() for name in fact.subjects)
        if any(all(word.removesuffix("s") in nearby for word in words) for words in stems):
            return True
    return False


def _get_target(call: Call | None) -> str:
    """Return the path or command, which a backend is shown above each chunk of the call."""
    return (
        str(call.arguments.get("path") or call.arguments["command"])[:_MAX_CALL_LINE]
        if call
        else ""
    )


def _compile_value(value: str) -> re.Pattern[str]:
    def get_boundary(character: str, of_digit: str, of_letter: str) -> str:
        is_letter = character.isascii() and character.isalpha()
        return of_digit if character.isdigit() else of_letter * is_letter

    before = get_boundary(value[0], r"(?<!\d)(?<!\d[.,])", r"(?<![^\W_])")
    after = get_boundary(value[-1], r"(?![.,]?\d)", r"(?![^\W_])")
    return re.compile(before + re.escape(value) + after, re.ASCII)


def _split_words(text: str) -> str:
    return f" {' '.join(_WORD.findall(text)).lower()} "
