"""Reported values with intervals, and the paired tests of their differences."""

from dataclasses import dataclass
from math import expm1
from typing import Literal

from afterfold.analysis.metrics import Metric
from afterfold.analysis.statistics import ALPHA, Estimate, adjust_p_values

Verdict = Literal["higher", "lower", "tie", "too few"]


@dataclass(frozen=True)
class Figure:
    backend: str
    measure: str
    """The metric's key."""
    value: float
    """A share from 0 to 1, or an amount per cell."""
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Difference(Figure):
    """For a share, `value` is the difference. For an amount, it is the relative change."""

    against: str
    p: float | None
    """Adjusted for the number of differences in this metric."""
    verdict: Verdict


def compute_differences(
    estimates: dict[tuple[str, str], tuple[Estimate | None, Estimate | None]], metric: Metric
) -> list[Difference]:
    """Test each (estimate, reference) pair of `estimates`, keyed by (backend, against).

    The p-values are adjusted together. A pair with an unknown value is omitted.
    """
    is_share = metric.unit == "share"
    contrasts = {
        names: estimate.compute_difference(reference)
        if is_share
        else estimate.compute_log_ratio(reference)
        for names, (estimate, reference) in estimates.items()
        if estimate and reference and (is_share or (estimate.value and reference.value))
    }
    p_values = adjust_p_values([contrast.p_value for contrast in contrasts.values()])
    to_reported_scale = float if is_share else expm1
    differences = []
    for ((backend, against), contrast), p in zip(contrasts.items(), p_values, strict=True):
        value, interval = to_reported_scale(contrast.value), contrast.interval
        low, high = map(to_reported_scale, interval) if interval else (None, None)
        verdict = _get_verdict(value, p)
        differences.append(Difference(backend, metric.key, value, low, high, against, p, verdict))
    return differences


def _get_verdict(difference: float, p_value: float | None) -> Verdict:
    if p_value is None:
        return "too few"
    if p_value >= ALPHA:
        return "tie"
    return "higher" if difference > 0 else "lower"
