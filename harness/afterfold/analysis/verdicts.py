"""Decides whether the change of one metric is a regression."""

from afterfold.analysis.changes import Change
from afterfold.analysis.comparison import Outcome
from afterfold.analysis.metrics import ProbeMetric
from afterfold.analysis.statistics import (
    ALPHA,
    MIN_SAMPLE_SIZE,
    compute_sign_test_p_value,
    compute_stratified_standard_error,
)

_RESOLUTION = 0.05
"""A noisy comparison passes only if it rules out a fall in recall this far past the tolerance."""
_EPSILON = 1e-9


def judge_exactly(
    change: Change, allowed: float, sign_test_alpha: float | None = None
) -> tuple[Outcome, str]:
    """Return the outcome and remark for a metric that may worsen by `allowed`.

    With `sign_test_alpha`, lost probes must also outnumber gained ones significantly.
    """
    if change.worsening <= allowed + _EPSILON:
        return "pass", "within the tolerance" * (change.worsening > _EPSILON)
    if sign_test_alpha is None:
        return "regression", ""
    loss_count = sum(delta < 0 for delta in change.probe_deltas)
    gain_count = len(change.probe_deltas) - loss_count
    if compute_sign_test_p_value(loss_count, gain_count) < sign_test_alpha:
        return "regression", f"{loss_count:,} lost, {gain_count:,} gained"
    return "pass", "within chance"


def judge_against_noise(
    change: Change, allowed: float, alpha: float, must_rule_out: bool
) -> tuple[Outcome, str]:
    """Return the outcome and remark of a test at the significance level `alpha`.

    The unit is the cell, since one different summary changes many probes at once.
    Both runs hold the same scenarios, so variation between scenarios is signal, not noise.
    """
    outcome, remark = judge_exactly(change, allowed)
    if outcome == "pass" and not must_rule_out:
        return outcome, remark
    # Cells that agree by chance must not hide the noise that their probes show.
    is_score = isinstance(change.metric, ProbeMetric)
    min_variance = 1 + sum(delta**2 for delta in change.probe_deltas) if is_score else 0
    error = compute_stratified_standard_error(change.cell_deltas or [], min_variance)
    if error is None:
        remark = f"too small to tell: noise is estimated from {MIN_SAMPLE_SIZE} cells or more"
        return "undecided" if must_rule_out else "pass", remark
    if outcome == "regression":
        if error.compute_p_value(change.worsening * change.count) < alpha:
            return outcome, remark
        remark = "within noise"
    upper_bound = change.worsening + error.compute_margin(ALPHA) / change.count
    if must_rule_out and upper_bound > allowed + _RESOLUTION:
        points = min(100, 100 * upper_bound)
        return "undecided", f"too small to tell: a fall of {points:.0f} points is not ruled out"
    return "pass", remark
