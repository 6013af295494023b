"""Whatever is typed or received gives a result or one clear error."""

import json
from contextlib import suppress
from datetime import UTC, datetime

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from afterfold import InputError
from afterfold.backends.selection import choose_backends
from afterfold.gateway.calls import CallFailed
from afterfold.gateway.masking import MaskedRequest
from afterfold.gateway.replies import Reply
from afterfold.ledger.settings import load_settings
from afterfold_scenarios.format.document import Document
from afterfold_scenarios.format.fields import Action, Definition, QuestionFields
from afterfold_scenarios.format.validation import read_definition
from afterfold_scenarios.own import ScenarioError
from afterfold_scenarios.suites import Suite, SuiteError, read_suite

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=150,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)


def typed(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=8).map("".join)


def trees(keys, leaves):
    def branches(inner):
        return st.lists(inner, max_size=2) | st.dictionaries(keys, inner, max_size=4)

    return st.dictionaries(keys, st.recursive(leaves, branches, max_leaves=8), max_size=5)


def json_trees(*keys):
    leaves = st.sampled_from([None, True, -1, 0, 7, 1.5, 10**30, "", "text", "{", "length"])
    return trees(st.sampled_from(keys), leaves)


@seeded
@given(
    typed("mem0", "bm25", "letta", "a.b:C", ".", "==", "2.1", " "),
    typed(",", "=", ",name=", ",threshold=", ",url=", "http://", "[", "0.5", "NaN", "é", "\0"),
)
def test_a_backend_request(head, options):
    with suppress(InputError):
        (backend,) = choose_backends([head + options])
        assert backend.name.strip()
        assert set(backend.options) == set(backend.spec.options)


@seeded
@given(
    st.dictionaries(
        st.sampled_from([*Suite.__struct_encode_fields__, "sedes"]),
        st.recursive(
            st.integers(-1, 10**8) | st.booleans() | typed("~", "~draft", "/", "a:", "\0", "\n"),
            lambda inner: st.lists(inner, max_size=2),
            max_leaves=3,
        ),
        max_size=2,
    )
)
def test_a_suite_file(tmp_path, fields):
    file = tmp_path / "suite.toml"
    file.write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in fields.items()))
    try:
        assert read_suite(file).seeds == fields.get("seeds")
    except SuiteError as error:
        assert str(file) in str(error)


@seeded
@given(trees(st.text("ab", min_size=1), st.text() | st.sampled_from(["no", "1.10", "007", "~"])))
def test_yaml_is_read_as_it_was_written(tmp_path, tree):
    file = tmp_path / "mine.yaml"
    file.write_text(yaml.safe_dump({"top": tree}))
    assert Document(file).value == {"top": tree}


@seeded
@given(
    json_trees(
        *Definition.__struct_fields__, *Action.__struct_fields__, *QuestionFields.__struct_fields__
    ),
    typed("- ", ": ", "\n", "  ", "[", "{", '"', "#", "&a", "*a", "? ", "\t", "\0", "記"),
)
def test_a_scenario_file(tmp_path, fields, tail):
    least = {"folder": ".", "steps": [{"say": "Hi"}], "questions": [{"ask": "Who?"}]}
    file = tmp_path / "mine.yaml"
    for ending in ("", tail):
        file.write_text(yaml.safe_dump(least | fields) + ending, encoding="utf-8")
        try:
            assert read_definition(Document(file)).steps
        except ScenarioError as error:
            assert str(error).startswith(str(file)) and "\n" not in str(error)


@seeded
@given(json_trees("compaction", "branchSummary", "reserveTokens", "enabled", "modelOverrides"))
def test_a_pi_settings_file(tmp_path, fields):
    file = tmp_path / "settings.json"
    file.write_text(json.dumps(fields))
    with suppress(InputError):
        assert load_settings(file).reserve_tokens >= 0


@pytest.mark.parametrize(
    "around",
    [
        lambda part: part,
        lambda part: {"choices": [{"message": part}], "usage": part},
        lambda part: {"output": [part], "usage": part},
    ],
    ids=["bare", "chat", "responses"],
)
@seeded
@given(
    json_trees(
        *("choices", "message", "output", "usage", "content", "text", "type", "tool_calls"),
        *("function", "arguments", "prompt_tokens", "input_tokens", "prompt_tokens_details"),
    )
)
def test_a_models_reply(around, part):
    with suppress(CallFailed):
        reply = Reply(json.dumps(around(part)).encode())
        assert isinstance(reply.text, str)
        assert isinstance(reply.find_fault({}) or "", str)
        assert reply.usage is None or reply.usage.input >= 0


@seeded
@given(st.lists(st.uuids(), min_size=6, max_size=6, unique=True), st.lists(st.integers(0, 2)))
def test_a_recording_fits_the_same_request_with_other_ids(ids, order):
    first, again = (
        " id-5 ".join(str(part[place]) for place in order).encode() for part in (ids[:3], ids[3:])
    )
    recorded, replayed = (MaskedRequest(body, datetime.now(UTC)) for body in (first, again))
    assert recorded.bodies == replayed.bodies
    assert replayed.unmask_reply(recorded.mask_reply(first)) == again
