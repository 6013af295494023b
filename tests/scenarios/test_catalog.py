"""What every built-in scenario guarantees, for any seed."""

import os
import subprocess
import sys
from collections import Counter
from hashlib import sha256
from typing import get_args

import msgspec
import pytest

from afterfold_adapters.baselines.markdown.requests import RequestFinder
from afterfold_scenarios.catalog import SCENARIOS
from afterfold_scenarios.errors import ScenarioError
from afterfold_scenarios.generator.evidence import list_passages
from afterfold_scenarios.loading import load_builtin
from afterfold_scenarios.schema import (
    Edit,
    Kind,
    NewSession,
    Question,
    Rewind,
    Unanswerable,
    normalise_whitespace,
)
from support.shape import count_tokens_by_part, list_calls
from support.validity import SEEDS, generate_script, play_script


@pytest.fixture(params=[(name, seed) for name in SCENARIOS for seed in SEEDS], ids=str)
def script(request):
    return generate_script(*request.param)


def list_steps(script, step_type):
    return [(index, step) for index, step in enumerate(script.steps) if isinstance(step, step_type)]


def get_text(step):
    return "\n".join(text for _, text in list_passages(step))


def test_probe_counts_and_kinds(script):
    kinds = Counter(step.kind for _, step in list_steps(script, Question))
    assert (kinds.total(), len(list_steps(script, Unanswerable))) == (40, 5)
    assert set(kinds) == set(get_args(Kind))
    assert len(list_steps(script, Edit)) >= 3
    ids = [step.id for _, step in list_steps(script, Question | Edit | Unanswerable)]
    assert len(set(ids)) == len(ids)
    assert 2 <= sum(not step.out_of_window for _, step in list_steps(script, Question)) <= 7


def test_evidence_states_the_value_and_the_query_does_not(script):
    for index, question in list_steps(script, Question):
        assert question.evidence_step < index
        assert question.evidence in get_text(script.steps[question.evidence_step])
        assert question.fact.value in question.evidence
        assert question.fact.value not in question.query


def test_siblings_have_other_subjects_and_values(script):
    for _, question in list_steps(script, Question):
        facts = (question.fact, *question.fact.siblings)
        assert len(facts) > 1 or question.kind == "plot"
        assert len({f.value for f in facts}) == len({f.subjects[0] for f in facts}) == len(facts)
        assert question.fact.prohibition == (question.kind == "prohibition")


def test_outdated_values_precede_the_evidence(script):
    rewound = {i for end, step in list_steps(script, Rewind) for i in range(step.to_step + 1, end)}
    texts = [get_text(step) for step in script.steps]
    for _, question in list_steps(script, Question):
        assert bool(question.fact.outdated) == (question.kind in ("updated", "abandoned"))
        indexes = rewound if question.kind == "abandoned" else range(question.evidence_step)
        assert all(any(old in texts[i] for i in indexes) for old in question.fact.outdated)
        assert question.kind == "plot" or question.evidence_step not in rewound


def test_earlier_day_questions_cross_a_session(script):
    starts = [index for index, _ in list_steps(script, NewSession)]
    for index, question in list_steps(script, Question):
        if question.kind == "earlier-day":
            assert any(question.evidence_step < start < index for start in starts)


def test_the_baseline_recognises_each_marked_fact(script):
    for _, question in list_steps(script, Question):
        if question.kind == "marked":
            requests = RequestFinder().find(script.steps[question.evidence_step].text)
            assert any(question.fact.value in request.text for request in requests)


def test_a_need_is_old_text_that_the_next_read_returns(script):
    for index, need in list_steps(script, Edit):
        step = next(step for step in script.steps[index:] if not isinstance(step, Edit))
        (call,) = step.calls
        assert need.query.startswith(f"{call.arguments['path']}\n")
        assert need.reread_tokens == call.reread_tokens
        assert any(line in normalise_whitespace(get_text(step)) for line in need.lines)
        assert not any(line in need.query for line in need.lines)


def test_edits_apply_to_the_real_release(script):
    files, edit_count = dict(load_builtin(script.name).snapshot.files), 0
    for call in list_calls(script):
        if call.tool == "edit" and (path := call.arguments["path"]) in files:
            for edit in call.arguments["edits"]:
                assert edit["oldText"] in files[path]
                files[path] = files[path].replace(edit["oldText"], edit["newText"], 1)
                edit_count += 1
    assert edit_count >= 50


def test_the_clock_advances_and_no_placeholder_remains(script):
    times = [step.at for step in script.steps if not isinstance(step, Edit)]
    assert times == sorted(set(times))
    assert not [call for call in list_calls(script) if call.failed and call.tool != "bash"]
    text = msgspec.json.encode(script).decode()
    assert not [word for word in ("${any ", "${subject") if word in text]


def test_a_large_window_still_compacts_three_times():
    script = SCENARIOS["login-fix"].generate(0, 200_000)
    assert len(play_script(script, window=200_000).compactions) == 3


def test_length_question_count_and_a_small_window():
    scenario, script = SCENARIOS["incident"], generate_script("incident", 0)
    half = scenario.generate(0, length=0.5, question_count=25)
    ratio = count_tokens_by_part(half).total() / count_tokens_by_part(script).total()
    assert ratio == pytest.approx(0.5, rel=0.15)
    assert len(list_steps(half, Question)) == 25
    assert scenario.generate(0, 32_000) == script


@pytest.mark.parametrize("length", [0, -1, float("nan"), 1e6])
def test_an_impossible_length_is_refused(length):
    with pytest.raises(ScenarioError, match="length"):
        SCENARIOS["login-fix"].generate(0, length=length)


def test_another_process_gives_the_same_scripts_and_imports_the_generator_lazily():
    program = """
import hashlib, sys
from afterfold_scenarios.catalog import SCENARIOS
assert "afterfold_scenarios.generator" not in sys.modules
import msgspec
print(hashlib.sha256(msgspec.json.encode(SCENARIOS["repo-reorder"].generate(0))).hexdigest())
"""
    environment = os.environ | {"PYTHONHASHSEED": "7"}
    digest = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    expected = sha256(msgspec.json.encode(generate_script("repo-reorder", 0))).hexdigest()
    assert digest.strip() == expected
