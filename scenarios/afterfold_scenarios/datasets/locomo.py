"""LoCoMo (Maharana and others, Snap Research; CC BY-NC 4.0)."""

import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from afterfold_scenarios.datasets.dataset import (
    Dataset,
    DatasetError,
    prefix_date,
    read_json,
    to_milliseconds,
)
from afterfold_scenarios.datasets.locomo_audit import get_wrong_answers
from afterfold_scenarios.schema import Lookup, NewSession, Script, Step, User

CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop", 5: "adversarial"}

_SESSION = re.compile(r"session_(\d+)")
_TURN_ID = re.compile(r"D:?(\d+):(\d+)")


class _Turn(Struct):
    speaker: str
    dia_id: str
    text: str
    blip_caption: str | None = None


class _Question(Struct):
    question: str
    category: Literal[1, 2, 3, 4, 5]
    evidence: list[str] = []
    answer: str | int | float | None = None


class _Sample(Struct):
    conversation: dict[str, Any]
    qa: list[_Question]
    sample_id: str = ""


def read_locomo(path: Path) -> Dataset:
    """Return the conversations in `path`. Raises `DatasetError` if it is unreadable or invalid."""
    samples, version = read_json(path, list[_Sample], "LoCoMo")
    scripts = []
    for index, sample in enumerate(samples):
        try:
            scripts.append(Script("locomo", version, index, _build_steps(sample)))
        except ValueError as error:
            raise DatasetError(f"{path}: conversation {index}: {error}.") from None
    return Dataset(version, len(scripts), scripts.__getitem__)


def _build_steps(sample: _Sample) -> tuple[Step, ...]:
    steps: list[Step] = []
    turn_texts: dict[tuple[int, int], str] = {}
    # By number: as text, session_10 sorts before session_2.
    keys = [key for key in sample.conversation if _SESSION.fullmatch(key)]
    for key in sorted(keys, key=lambda key: int(key.removeprefix("session_"))):
        start, turns = _parse_session(sample.conversation, key)
        at = to_milliseconds(start)
        steps.append(NewSession(at))
        for second, turn in enumerate(turns):
            photo = f" [shares {turn.blip_caption}]" if turn.blip_caption else ""
            # Both speakers are people, and some frameworks ignore assistant messages.
            step = User(
                at + 1000 * second, prefix_date(start, f"{turn.speaker}: {turn.text}{photo}")
            )
            steps.append(step)
            turn_texts |= dict.fromkeys(_parse_turn_ids([turn.dia_id]), step.text)
    if not turn_texts:
        raise ValueError("it has no turns")
    end = steps[-1].at + 60_000
    steps.append(NewSession(end))
    wrong_indexes = get_wrong_answers(sample.sample_id, len(sample.qa))
    for index, question in enumerate(sample.qa):
        evidence = tuple(
            turn_texts[turn] for turn in _parse_turn_ids(question.evidence) if turn in turn_texts
        )
        answer = "" if question.answer is None else str(question.answer)
        gold = None if index in wrong_indexes or not (answer or question.category == 5) else answer
        kind = CATEGORIES[question.category]
        steps.append(Lookup(end, f"q{index}", kind, question.question, evidence, gold))
    return tuple(steps)


def _parse_session(conversation: dict[str, Any], key: str) -> tuple[datetime, list[_Turn]]:
    raw_value = conversation.get(f"{key}_date_time")
    try:
        start = datetime.strptime(str(raw_value).strip(), "%I:%M %p on %d %B, %Y")
    except ValueError:
        example = "1:56 pm on 8 May, 2023"
        raise ValueError(f"{key}_date_time is {raw_value!r}, not like '{example}'") from None
    try:
        return start.replace(tzinfo=UTC), msgspec.convert(conversation[key], list[_Turn])
    except msgspec.ValidationError as error:
        raise ValueError(f"{key}: {error}") from None


def _parse_turn_ids(raw_value: list[str]) -> list[tuple[int, int]]:
    """Return distinct ids. Some are packed ("D8:6; D9:17") or misspelt ("D:11:26", "D30:05")."""
    matches = _TURN_ID.findall(" ".join(raw_value))
    return list(dict.fromkeys((int(session), int(turn)) for session, turn in matches))
