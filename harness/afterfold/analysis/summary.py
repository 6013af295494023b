"""A group of cells as figures with intervals, and paired differences between backends."""

from collections import Counter, defaultdict
from dataclasses import asdict, replace
from functools import cached_property
from itertools import combinations
from statistics import fmean
from typing import TYPE_CHECKING

import numpy as np

from afterfold.analysis.figures import Difference, Figure, compute_differences
from afterfold.analysis.groups import (
    Group,
    get_backend_label,
    get_cluster,
    group_cells,
    list_kinds,
    list_questions,
)
from afterfold.analysis.metrics import (
    ANSWER_F1,
    METRICS,
    RECALL,
    TOTAL_DOLLARS,
    TOTAL_TOKENS,
    Metric,
    get_kind_metric,
)
from afterfold.analysis.run import Run
from afterfold.analysis.statistics import (
    MIN_SAMPLE_SIZE,
    Estimate,
    estimate_mean,
)
from afterfold.analysis.text import pluralize_noun
from afterfold.backends.selection import BASELINE
from afterfold.billing.prices import Prices, require_prices
from afterfold.schema import Cell, ProbeResult

if TYPE_CHECKING:
    from pandas import DataFrame

NO_MEMORY, FULL_CONTEXT, PLAIN_SEARCH = "compaction-only", "full-context", "hybrid"
MARKED_RECALL, UNMARKED_RECALL = get_kind_metric("marked"), get_kind_metric("unmarked")
MAX_AGE = 3
"""Probes that survived this many compactions or more are counted together."""

_COMPARED_METRICS = (RECALL, ANSWER_F1, MARKED_RECALL, UNMARKED_RECALL, TOTAL_TOKENS, TOTAL_DOLLARS)


class Summary:
    """The statistics of one group's ranked backends, each computed on first use."""

    def __init__(self, run: Run, group: Group, prices: Prices | None = None) -> None:
        self.run, self.group, self.prices = run, group, prices or run.prices
        self.title = f"{run.track} track; {group.title}"
        self.traits = group.sample_cell.traits
        self._estimates: dict[tuple[str, str], Estimate | None] = {}

    def __repr__(self) -> str:
        return f"<afterfold summary: {self.title}>"

    @cached_property
    def backends(self) -> list[str]:
        """The ranked backends, highest recall first."""
        return sorted(self.group.ranked, key=lambda name: -(self.get_value(name, RECALL) or 0))

    @cached_property
    def kind_metrics(self) -> list[Metric]:
        cells = (scored for cells in self.group.ranked.values() for scored in cells)
        return list(map(get_kind_metric, list_kinds(cells)))

    @property
    def cluster_unit(self) -> str:
        """What the standard errors are clustered by, such as "scenario"."""
        has_repositories = any(cell.repository for cell in self.group.ranked_cells)
        return "repository" if has_repositories else self.traits.unit

    @cached_property
    def too_few(self) -> str:
        """What the sample lacks for intervals, such as "seeds (2)". Empty if it is enough."""
        sizes = Counter(self._clusters)
        lacking = []
        if 0 < len(sizes) < MIN_SAMPLE_SIZE:
            lacking.append(f"{pluralize_noun(self.cluster_unit)} ({len(sizes)})")
        if sizes and self.traits.has_facts and min(sizes.values()) < MIN_SAMPLE_SIZE:
            lacking.append(f"seeds ({min(sizes.values())})")
        return " and ".join(lacking)

    @cached_property
    def figures(self) -> dict[tuple[str, str], Figure]:
        """Every known figure, by backend and metric key."""
        return {
            (backend, metric.key): figure
            for backend in self.group.ranked
            for metric in (RECALL, *self.kind_metrics, *METRICS.values())
            if (figure := self.get_figure(backend, metric))
        }

    @cached_property
    def differences(self) -> dict[tuple[str, str, str], Difference]:
        """By backend, metric key and reference backend."""
        pairs = [
            (backend, reference)
            for backend in self.backends
            for reference in [BASELINE, *[PLAIN_SEARCH] * self.get_cell(backend).framework]
            if reference != backend
        ]
        return {
            (difference.backend, metric.key, difference.against): difference
            for metric in _COMPARED_METRICS
            for difference in self._compare_backends(pairs, metric)
        }

    @cached_property
    def best_frameworks(self) -> list[str]:
        """The framework with the highest recall and those tied with it. Model track only."""
        frameworks = [
            backend
            for backend in self.backends
            if self.get_cell(backend).framework and self.get_estimate(backend, RECALL)
        ]
        if self.run.track != "model" or self.too_few or len(frameworks) < 2:
            return []
        # The leader is known only afterwards, so every pair counts in the adjustment.
        differences = self._compare_backends(list(combinations(frameworks, 2)), RECALL)
        leader = frameworks[0]
        tied = [d.against for d in differences if d.backend == leader and d.verdict != "higher"]
        return [leader, *tied]

    def frame(self) -> "DataFrame":
        """Return `figures` as a pandas frame, one figure a row."""
        from pandas import DataFrame

        return DataFrame(map(asdict, self.figures.values()))

    def get_cell(self, backend: str) -> Cell:
        """Return the first cell of a ranked backend."""
        return self.group.ranked[backend][0].cell

    def get_label(self, backend: str) -> str:
        """Return the display name of a ranked backend."""
        return get_backend_label(self.get_cell(backend))

    def get_questions(self, backend: str) -> list[ProbeResult]:
        """Return the probes that a ranked backend's recall is computed from."""
        return list_questions(self.group.ranked[backend])

    def get_estimate(self, backend: str, metric: Metric) -> Estimate | None:
        """Return None if the backend is not ranked, or any of its cells lacks the metric."""
        if (backend, metric.key) not in self._estimates:
            self._estimates[backend, metric.key] = self._estimate_metric(backend, metric)
        return self._estimates[backend, metric.key]

    def get_value(self, backend: str, metric: Metric) -> float | None:
        """Return the metric's mean, or None if it is unknown."""
        estimate = self.get_estimate(backend, metric)
        return estimate.value if estimate else None

    def get_figure(self, backend: str, metric: Metric) -> Figure | None:
        """Return the metric's mean and its interval, clipped to the possible range."""
        if not (estimate := self.get_estimate(backend, metric)):
            return None
        if not (interval := estimate.interval):
            return Figure(backend, metric.key, estimate.value, None, None)
        low = interval[0] if metric.is_signed else max(0.0, interval[0])
        high = min(1.0, interval[1]) if metric.unit == "share" else interval[1]
        return Figure(backend, metric.key, estimate.value, low, high)

    @cached_property
    def cost_metric(self) -> Metric:
        """Total dollars, or total tokens for a run that stored no bills."""
        has_bills = all(cell.bill for cell in self.group.ranked_cells)
        return TOTAL_DOLLARS if has_bills else TOTAL_TOKENS

    def find_frontier(self, cost_metric: Metric | None = None) -> list[str]:
        """List the backends that no other beats on both recall and cost, cheapest first."""
        cost_metric = cost_metric or self.cost_metric
        points = [
            (cost, -recall, backend)
            for backend in self.backends
            if (cost := self.get_value(backend, cost_metric)) is not None
            and (recall := self.get_value(backend, RECALL)) is not None
        ]
        frontier: list[tuple[float, float, str]] = []
        for point in sorted(points):
            if not frontier or point[1] < frontier[-1][1] or point[:2] == frontier[-1][:2]:
                frontier.append(point)
        return [backend for *_, backend in frontier]

    def compute_recall_by_budget(self, backend: str, budgets: list[int]) -> list[float] | None:
        """Return None if the probes have partial scores, which have no least budget."""
        questions = self.get_questions(backend)
        if not questions or not self.traits.has_facts:
            return None
        if any(probe.recalled and probe.least_budget is None for probe in questions):
            return None
        least_budgets = sorted(p.least_budget for p in questions if p.least_budget is not None)
        recalled_counts = np.searchsorted(least_budgets, budgets, side="right")
        return [float(count) / len(questions) for count in recalled_counts]

    def compute_recall_by_age(self, backend: str) -> dict[int, float]:
        """Compute recall by the number of compactions between the evidence and the question."""
        scores: defaultdict[int, list[float]] = defaultdict(list)
        for probe in self.get_questions(backend):
            if probe.score is not None:
                scores[min(MAX_AGE, probe.compactions_survived)].append(probe.score)
        return {age: fmean(scores[age]) for age in sorted(scores)}

    def count_misses(self, backend: str) -> Counter[str]:
        """Count a ranked backend's missed questions by cause."""
        return Counter(probe.miss for probe in self.get_questions(backend) if probe.miss)

    @cached_property
    def _clusters(self) -> list[str]:
        return list(map(get_cluster, self.group.ranked_cells))

    def _estimate_metric(self, backend: str, metric: Metric) -> Estimate | None:
        if not metric.applies_to(self.traits):
            return None
        cells = self.group.ranked.get(backend, [])
        tallies = [tally for scored in cells if (tally := metric.tally_cell(scored, self.prices))]
        if len(tallies) < len(cells) or not any(count for _, count in tallies):
            return None
        estimate = estimate_mean(tallies, self._clusters)
        return replace(estimate, is_testable=False) if self.too_few else estimate

    def _compare_backends(self, pairs: list[tuple[str, str]], metric: Metric) -> list[Difference]:
        estimates = {
            (backend, other): (self.get_estimate(backend, metric), self.get_estimate(other, metric))
            for backend, other in pairs
        }
        return compute_differences(estimates, metric)


def summarise(run: Run, price_as: str | None = None) -> list[Summary]:
    """Summarise each family and set of settings in a run.

    Args:
        run: The run, full or packed.
        price_as: The model whose list prices give the dollar figures. Default: the run's.

    Returns:
        One summary for each group. The run's totals come first, and in a sweep pi's defaults.

    Raises:
        InputError: If `price_as` has no known price.
    """
    prices = run.prices if price_as is None else require_prices(price_as)
    return [Summary(run, group, prices) for group in group_cells(run)]


def group_by_workload(summaries: list[Summary]) -> list[list[Summary]]:
    """Group the summaries that differ only in their settings."""
    by_workload: dict[str, list[Summary]] = {}
    for summary in summaries:
        by_workload.setdefault(summary.group.workload, []).append(summary)
    return list(by_workload.values())


def compare_settings(summaries: list[Summary], metric: Metric) -> dict[tuple[str, str], Difference]:
    """Compare each backend with itself in the first summary. Keys are (backend, settings)."""

    def list_scripts(summary: Summary) -> list[tuple[str, int, str]]:
        cells = summary.group.ranked_cells
        return [(cell.key.scenario, cell.key.seed, cell.scenario_version) for cell in cells]

    first, *others = summaries
    estimates = {
        (backend, other.group.settings): (
            other.get_estimate(backend, metric),
            first.get_estimate(backend, metric),
        )
        for other in others
        if list_scripts(other) == list_scripts(first)
        for backend in other.backends
    }
    return {(each.backend, each.against): each for each in compute_differences(estimates, metric)}
