"""Generating scenarios: quick, and linear in their length."""

import time

import pytest

from afterfold_scenarios.catalog import SCENARIOS
from afterfold_scenarios.generator.hunks import compute_hunks


def measure_cpu_seconds(scenario, **size):
    scenario.download_workspace()
    compute_hunks.cache_clear()
    start = time.process_time()
    scenario.generate(0, **size)
    return time.process_time() - start


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_script_takes_under_two_seconds(benchmark, name):
    assert benchmark.pedantic(measure_cpu_seconds, (SCENARIOS[name],), rounds=3) < 2


@pytest.mark.parametrize("name", SCENARIOS)
def test_ten_times_the_length_takes_at_most_twelve_times_as_long(benchmark, name):
    short = sorted(measure_cpu_seconds(SCENARIOS[name]) for _ in range(3))[1]
    long = benchmark.pedantic(measure_cpu_seconds, (SCENARIOS[name],), {"length": 10}, rounds=1)
    benchmark.extra_info["cpu_seconds"] = {"1": short, "10": long}
    assert long <= 12 * short
