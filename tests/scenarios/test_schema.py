"""The stored form of a script."""

from typing import get_args

import msgspec

from afterfold_scenarios.schema import Step

FACT = {"subjects": ["port"], "value": "8443"}
CALL = {"tool": "read", "arguments": {"path": "a"}, "output": "b"}
PROBE = {"id": "p", "query": "Which port?"}
FACT_PROBE = PROBE | {"fact": FACT, "evidence": "port 8443", "evidence_step": 1}
FORMAT_1_STEPS = {
    "NewSession": {},
    "User": {"text": "a"},
    "Assistant": {"text": "a", "thinking": "b", "calls": [CALL]},
    "Rewind": {"to_step": 1, "summarise": False},
    "Compact": {"focus": "a"},
    "RecordedCompaction": {"summary": "a", "first_kept_step": 1},
    "Question": FACT_PROBE | {"kind": "file", "out_of_window": True},
    "Unanswerable": PROBE,
    "Need": FACT_PROBE | {"reread": CALL},
    "Lookup": PROBE | {"kind": "temporal", "evidence": ["a"], "answer": None},
    "Edit": PROBE | {"lines": ["a"], "evidence_step": 1, "reread": "c", "reread_tokens": 2},
}


def test_every_step_type_round_trips_with_its_format_1_tag_and_fields():
    stored = [{"type": tag, "at": 0, **fields} for tag, fields in FORMAT_1_STEPS.items()]
    steps = msgspec.json.decode(msgspec.json.encode(stored), type=list[Step])
    assert {type(step) for step in steps} == set(get_args(Step))
    assert msgspec.json.decode(msgspec.json.encode(steps)) == stored
