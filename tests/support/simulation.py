"""Seeded simulations of the error rates of the regression gate and of the intervals."""

from collections import Counter
from itertools import product

import numpy as np

from afterfold import compare
from afterfold.analysis.run import Run
from afterfold.analysis.statistics import ALPHA, estimate_mean
from afterfold.storage.directory import ScoredCell
from support.synthetic_runs import BACKENDS, make_cell, make_probe, save_packed_run

_PROBES = [[make_probe(index, False), make_probe(index, True)] for index in range(40)]


def simulate_gate(directory, trial_count, drop=0.0, backend_count=13):
    """Return the rate of each outcome on pairs of runs of the size of `standard`.

    A tenth of the outcomes change independently, which keeps the mean. `drop` is a true fall in
    the recall of one backend.
    """
    random = np.random.default_rng(0)
    keys = product(BACKENDS[:backend_count], range(6), range(5))
    cells = [
        make_cell(name, f"story-{scenario_index}", seed, [], "model")
        for name, scenario_index, seed in keys
    ]
    save_packed_run(directory, cells)

    def build_run(outcomes):
        probes = (
            [choices[outcome] for choices, outcome in zip(_PROBES, row, strict=True)]
            for row in outcomes.reshape(-1, 40).tolist()
        )
        return Run(directory, [ScoredCell(c.cell, p) for c, p in zip(cells, probes, strict=True)])

    counts = Counter()
    for _ in range(trial_count):
        shape = (backend_count, 30, 40)
        base = random.random(shape) < random.uniform(0.35, 0.85, (backend_count, 1, 1))
        recall = base.mean(axis=(1, 2), keepdims=True)
        lost = np.full(recall.shape, 0.05)
        lost[0] += drop
        new = base ^ (random.random(shape) < np.where(base, lost / recall, 0.05 / (1 - recall)))
        counts[compare(build_run(base), build_run(new)).outcome] += 1
    return {name: counts[name] / trial_count for name in ("pass", "regression", "undecided")}


def simulate_intervals(trial_count, probe_counts, spread, difference=0.0):
    """Return how often a 95% interval covers the true recall, and how often a paired test rejects.

    Args:
        trial_count: The number of simulated runs, each of two backends.
        probe_counts: For each cluster, the number of probes in each of its cells.
        spread: The standard deviation of a backend's recall between clusters.
        difference: The true difference in recall between the backends.
    """
    random = np.random.default_rng(0)
    indexes = [index for index, counts in enumerate(probe_counts) for _ in counts]
    clusters, counts = list(map(str, indexes)), np.concatenate(probe_counts)
    covered_count = rejected_count = 0
    for _ in range(trial_count):
        first, second = (
            estimate_mean(list(zip(random.binomial(counts, rates), counts, strict=True)), clusters)
            for recall in (0.6, 0.6 + difference)
            for rates in [random.normal(recall, spread, len(probe_counts)).clip(0, 1)[indexes]]
        )
        low, high = first.interval
        covered_count += low <= 0.6 <= high
        rejected_count += second.compute_difference(first).p_value < ALPHA
    return {"coverage": covered_count / trial_count, "rejections": rejected_count / trial_count}
