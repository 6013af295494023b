"""Memories whose right score is known get that score, and shortcuts gain little."""

from statistics import mean

import pytest

from afterfold_adapters.baselines.controls import ValueFilter
from afterfold_adapters.baselines.search.hybrid import Hybrid
from afterfold_scenarios.catalog import SCENARIOS
from support.shape import REAL_SHAPE, count_tokens_by_part, measure_shape
from support.validity import QUERY_BLIND_CONTROLS, SEEDS, Trial, compute_recall, generate_script


@pytest.fixture(scope="module")
def trials():
    return [Trial(generate_script(name, seed)) for name in SCENARIOS for seed in SEEDS]


@pytest.fixture(scope="module")
def baseline_results(trials):
    return [result for trial in trials for result in trial.score_hits({})]


def pool_recall(trials, score_trial):
    return mean(compute_recall(score_trial(trial)) for trial in trials)


def test_full_context_and_the_evidence_chunk_recall_everything(trials):
    assert pool_recall(trials, Trial.score_full_context) == 1
    assert pool_recall(trials, Trial.score_evidence_chunk) == 1


@pytest.mark.parametrize("control", QUERY_BLIND_CONTROLS)
def test_a_query_blind_control_gains_at_most_15_points(trials, baseline_results, control):
    recall = pool_recall(trials, lambda trial: trial.score_backend(control))
    assert recall - compute_recall(baseline_results) <= 0.15


def test_swapped_values_keep_at_most_a_third_of_the_gain(trials, baseline_results):
    baseline = compute_recall(baseline_results)
    gain = pool_recall(trials, lambda trial: trial.score_hits(trial.bm25_hits)) - baseline
    assert gain > 0.15
    assert pool_recall(trials, Trial.score_swapped_values) - baseline <= gain / 3


def test_an_echo_or_the_memory_of_another_seed_gains_nothing(trials):
    trial, other = trials[0], Trial(generate_script(trials[0].script.name, 1))
    for hits in ({q.id: [q.query] for q in trial.questions}, other.bm25_hits):
        results = trial.score_hits(hits)
        assert {r.kind for r in results if r.found_in == "memory"} <= {"plot"}


def test_evidence_that_is_out_of_the_window_is_not_in_the_context(trials, baseline_results):
    assert all(len(trial.timeline.compactions) >= 3 for trial in trials)
    assert not [r for r in baseline_results if r.out_of_window and r.found_in == "recent"]


@pytest.mark.validity
def test_losses_grow_with_the_number_of_compactions(baseline_results):
    long_trial = Trial(SCENARIOS["incident"].generate(0, length=4))
    assert len(long_trial.timeline.compactions) > 10
    assert compute_recall(long_trial.score_hits({})) < compute_recall(baseline_results)


def test_shape_is_near_that_of_real_transcripts(trials):
    for trial in trials:
        shape = measure_shape(trial.script)
        assert {
            k: v for k, v in shape.items() if not REAL_SHAPE[k][0] <= v <= REAL_SHAPE[k][1]
        } == {}
        max_tokens = 200_000 if trial.script.name == "workweek" else 150_000
        assert 125_000 <= count_tokens_by_part(trial.script).total() <= max_tokens


@pytest.mark.validity
def test_hybrid_has_headroom_and_a_value_filter_does_not_beat_it(trials):
    trials = [trial for trial in trials if trial.script.name in ("login-fix", "repo-reorder")]
    recall = pool_recall(trials, lambda trial: trial.score_backend(Hybrid))
    assert 0.35 <= recall <= 0.65
    assert pool_recall(trials, lambda trial: trial.score_backend(ValueFilter)) <= recall
