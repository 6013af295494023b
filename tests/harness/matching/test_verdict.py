"""Holds the error rates that docs/scoring.md publishes."""

import json
from pathlib import Path

import msgspec
import pytest

from afterfold.matching import Passage, build_target, judge_passages
from afterfold_scenarios.schema import Fact

LABELS = Path(__file__).parents[2] / "fixtures/recall-labels"


def is_recalled(case):
    target = build_target(msgspec.convert(case, Fact), case["question"])
    return judge_passages(target, list(map(Passage, case["texts"]))) == "recalled"


@pytest.mark.parametrize(
    ("half", "false_hits", "false_misses"),
    [("development", (4, 363), (6, 369)), ("held-out", (13, 379), (37, 371))],
)
def test_error_rates_are_as_published(half, false_hits, false_misses):
    lines = (LABELS / f"{half}.jsonl").read_text(encoding="utf-8").splitlines()
    errors = {False: [], True: []}
    for case in map(json.loads, lines):
        errors[case["recalled"]].append(is_recalled(case) != case["recalled"])
    assert [(sum(each), len(each)) for each in errors.values()] == [false_hits, false_misses]
