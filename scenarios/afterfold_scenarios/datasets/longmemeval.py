"""LongMemEval (Di Wu and others; MIT). Each question has a history of its own."""

import re
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Literal

from msgspec import Struct

from afterfold_scenarios.datasets.dataset import (
    Dataset,
    prefix_date,
    read_json,
    to_milliseconds,
)
from afterfold_scenarios.schema import Assistant, Lookup, NewSession, Script, Step, User

_DATE = re.compile(r"(\d{4})[/-](\d\d)[/-](\d\d)(?: \(\w+\))?[ T](\d\d):(\d\d)(?::\d\d)?")


class _Turn(Struct, gc=False):
    role: Literal["user", "assistant"]
    content: str
    has_answer: bool = False


class _Question(Struct):
    """Session ids are not read: they repeat, and those of the evidence begin with "answer"."""

    question_id: str
    question_type: str
    question: str
    question_date: str
    answer: str | int | float
    haystack_dates: list[str]
    haystack_sessions: list[list[_Turn]]

    def __post_init__(self) -> None:
        if len(self.haystack_dates) != len(self.haystack_sessions):
            raise ValueError("haystack_dates and haystack_sessions differ in length")
        for raw_value in (self.question_date, *self.haystack_dates):
            _parse_date(raw_value)


def read_longmemeval(path: Path) -> Dataset:
    """Return the questions in `path`. Raises `DatasetError` if it is unreadable or invalid."""
    questions, version = read_json(path, list[_Question], "LongMemEval")
    return Dataset(version, len(questions), partial(_build_script, questions, version))


def _build_script(questions: list[_Question], version: str, index: int) -> Script:
    question, evidence = questions[index], []
    steps: list[Step] = []
    sessions = zip(
        map(_parse_date, question.haystack_dates), question.haystack_sessions, strict=True
    )
    at = 0
    for start, turns in sorted(sessions, key=lambda session: session[0]):
        at = max(at, to_milliseconds(start))
        steps.append(NewSession(at))
        for turn in (turn for turn in turns if turn.content.strip()):
            at, text = at + 1000, prefix_date(start, turn.content)
            steps.append(User(at, text) if turn.role == "user" else Assistant(at, text))
            evidence += [text] * turn.has_answer
    at = max(at, to_milliseconds(_parse_date(question.question_date)))
    if question.question_id.endswith("_abs"):
        kind, evidence, answer = "abstention", [], ""
    else:
        kind, answer = question.question_type.removeprefix("single-session-"), str(question.answer)
    lookup = Lookup(at, question.question_id, kind, question.question, tuple(evidence), answer)
    return Script("longmemeval", version, index, (*steps, NewSession(at), lookup))


def _parse_date(raw_value: str) -> datetime:
    if not (match := _DATE.fullmatch(raw_value.strip())):
        raise ValueError(f"the date {raw_value!r} is not like '2023/05/20 (Sat) 07:47'")
    year, month, day, hour, minute = map(int, match.groups())
    return datetime(year, month, day, hour, minute, tzinfo=UTC)
