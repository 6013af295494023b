import numpy as np
import pytest
from scipy import stats

from afterfold.analysis.statistics import (
    adjust_p_values,
    compute_sign_test_p_value,
    estimate_mean,
)
from support.simulation import simulate_intervals


def test_equal_clusters_give_the_t_test_on_cluster_means():
    totals = np.random.default_rng(0).integers(0, 40, (2, 5, 3))
    clusters = [name for name in "abcde" for _ in range(3)]
    first, second = (estimate_mean([(n, 40) for n in each.flat], clusters) for each in totals)
    expected = stats.ttest_rel(*totals.mean(axis=2) / 40)
    difference = first.compute_difference(second)
    assert difference.p_value == pytest.approx(expected.pvalue)
    assert difference.interval == pytest.approx(tuple(expected.confidence_interval()))


def test_clusters_without_observations_do_not_count():
    tallies = [(1, 4), (2, 4), (4, 4), (0, 0)]
    expected = estimate_mean(tallies[:3], list("abc")).interval
    assert estimate_mean(tallies, list("abcd")).interval == pytest.approx(expected)
    assert estimate_mean(tallies[1:], list("bcd")).interval is None


@pytest.mark.parametrize(
    ("probe_counts", "spread"),
    [
        pytest.param([[40] * 5] * 5, 0, id="seed variance only"),
        pytest.param([[40] * 5] * 5, 0.1, id="scenarios differ"),
        pytest.param([[2 + index**2 // 6] for index in range(20)], 0.1, id="unequal transcripts"),
    ],
)
def test_false_alarms_and_coverage_are_nominal(probe_counts, spread):
    rates = simulate_intervals(2000, probe_counts, spread)
    assert 0.03 <= rates["rejections"] <= 0.06
    assert 0.93 <= rates["coverage"] <= 0.97


def test_sign_test():
    assert compute_sign_test_p_value(5, 0) == pytest.approx(1 / 32)
    assert compute_sign_test_p_value(3, 1) == pytest.approx(5 / 16)
    assert compute_sign_test_p_value(0, 0) == 1


def test_holm_adjustment():
    assert adjust_p_values([0.04, None, 0.01, 0.03]) == pytest.approx([0.06, None, 0.03, 0.06])
