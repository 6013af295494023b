import json
import re
from collections import Counter
from pathlib import Path
from statistics import fmean

import bm25s
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import afterfold
from afterfold.scoring.evidence import compute_answer_f1, compute_evidence_recall
from afterfold_scenarios.datasets.dataset import DatasetError
from afterfold_scenarios.datasets.locomo import read_locomo
from afterfold_scenarios.schema import Lookup, NewSession, User
from support.upstream import CHAT, Upstream, get_prompt

DATA = Path(__file__).parents[4] / "shared/data"

needs_data = pytest.mark.skipif(not DATA.exists(), reason="the public datasets are not available")


def build_locomo(evidence=("D2:1",)):
    turn = lambda id_, text: [{"speaker": "Ana", "dia_id": id_, "text": text}]  # noqa: E731
    conversation = {
        "session_10": turn("D10:1", "I sold the kayak."),
        "session_10_date_time": "9:05 am on 2 June, 2023",
        "session_2": turn("D2:1", "I bought a kayak in 2019."),
        "session_2_date_time": "1:56 pm on 8 May, 2023",
        "session_11_date_time": "1:00 pm on 9 June, 2023",
    }
    bought = {"question": "When was the kayak bought?", "answer": 2019, "category": 2}
    never = {"question": "Who owns a yacht?", "evidence": [], "category": 5}
    return [{"conversation": conversation, "qa": [bought | {"evidence": list(evidence)}, never]}]


def write_json(directory, data, encoding="utf-8"):
    (directory / "data.json").write_text(json.dumps(data), encoding=encoding)
    return directory / "data.json"


def filter_steps(script, kind):
    return [step for step in script.steps if isinstance(step, kind)]


json_values = st.recursive(
    st.none() | st.integers() | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=4), inner, max_size=2)
    ),
    max_leaves=4,
)


@pytest.mark.parametrize(
    ("evidence", "turns"),
    [(["D2:1; D10:1"], 2), (["D2:1 D10:01"], 2), (["D:2:1", "D", "D2:1"], 1), (["D9:9"], 0)],
)
def test_locomo_evidence_is_repaired(tmp_path, evidence, turns):
    script = read_locomo(write_json(tmp_path, build_locomo(evidence), "utf-8-sig")).build_script(0)
    assert [step.text[:12] for step in filter_steps(script, User)] == [
        "[2023-05-08]",
        "[2023-06-02]",
    ]
    bought, never = filter_steps(script, Lookup)
    assert (len(bought.evidence), bought.answer, never.answer) == (turns, "2019", "")


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.sampled_from(list(build_locomo()[0]["conversation"])), json_values)
def test_corrupt_conversation_is_read_or_named_in_the_error(tmp_path_factory, key, value):
    data = build_locomo()
    data[0]["conversation"][key] = value
    try:
        script = read_locomo(write_json(tmp_path_factory.getbasetemp(), data)).build_script(0)
    except DatasetError as error:
        assert "data.json" in str(error) and key in str(error)
    else:
        assert isinstance(script.steps[0], NewSession)


def test_answer_f1():
    assert compute_answer_f1("The red kayak.", "a kayak") == pytest.approx(2 / 3)
    assert (
        compute_answer_f1("Unknown.", ""),
        compute_answer_f1("Ana", ""),
        compute_answer_f1("", "x"),
    ) == (1, 0, 0)


def test_model_run_reports_f1_and_no_evidence_recall_for_reworded_memories(tmp_path):
    def generate_reply(request):
        prompt = get_prompt(request)
        if not prompt.startswith("Answer the question"):
            return prompt.replace("I bought", "Ana got")
        return "in 2019" if prompt.endswith("bought?") else "UNKNOWN"

    with Upstream(generate_reply) as upstream:
        probes = afterfold.run(
            backends=["bm25", "support.odd_backends:Extracts"],
            scenarios=f"locomo:{write_json(tmp_path, build_locomo())}",
            **{"model": CHAT, "base_url": upstream.url, "out": tmp_path / "out", "quiet": True},
        ).probes
    assert list(probes.f1) == pytest.approx([2 / 3, 1, 2 / 3, 1])
    assert list(probes.score.fillna(-1)) == [1, -1, -1, -1]
    assert probes.recall_at_10[0] == 1


@needs_data
def test_published_file_is_read_completely():
    dataset = read_locomo(DATA / "locomo/locomo10.json")
    lookups = [
        step
        for n in range(dataset.conversation_count)
        for step in filter_steps(dataset.build_script(n), Lookup)
    ]
    assert Counter(step.kind for step in lookups) == {
        **{"multi-hop": 282, "temporal": 321, "open-domain": 96},
        **{"single-hop": 841, "adversarial": 446},
    }
    answers = Counter(step.answer for step in lookups)
    assert (answers[""], answers[None], sum(not step.evidence for step in lookups)) == (444, 99, 4)


@needs_data
def test_scorer_matches_the_reference_on_raw_evidence():
    """Plain BM25's top ten turns, and the evidence as published, faults and all."""
    tokenise = lambda text: re.findall(r"\w+", text.lower())  # noqa: E731
    shares = []
    for sample in json.loads((DATA / "locomo/locomo10.json").read_bytes()):
        sessions = (each for each in sample["conversation"].values() if isinstance(each, list))
        texts_by_id = {
            t["dia_id"]: f"{t['speaker']} {t['text']}" for turns in sessions for t in turns
        }
        texts, index = list(texts_by_id.values()), bm25s.BM25()
        index.index(list(map(tokenise, texts)), show_progress=False)
        for question in (each for each in sample["qa"] if each["evidence"]):
            order = np.argsort(-index.get_scores(tokenise(question["question"])))
            evidence = [texts_by_id.get(turn, "no such turn") for turn in question["evidence"]]
            shares.append(
                compute_evidence_recall(evidence, [texts[turn_index] for turn_index in order[:10]])
            )
    assert f"{fmean(shares):.4f}" == "0.5367"
