"""Standard errors, intervals and tests. SciPy is imported on first use."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf, log, sqrt
from statistics import variance

import numpy as np
from numpy.typing import NDArray

ALPHA = 0.05
"""The significance level. Intervals cover 1 - ALPHA."""
MIN_SAMPLE_SIZE = 3
"""The fewest independent units that give a standard error."""

Vector = NDArray[np.float64]


@dataclass(frozen=True)
class StandardError:
    """A standard error, and the Student's t distribution that goes with it."""

    value: float
    degrees_of_freedom: float

    def compute_p_value(self, observed: float) -> float:
        """Return the probability that noise alone exceeds `observed`."""
        from scipy.special import stdtr

        without_noise = inf if observed > 0 else 0
        statistic = observed / self.value if self.value else without_noise
        return float(stdtr(self.degrees_of_freedom, -statistic))

    def compute_margin(self, probability: float) -> float:
        """Return the value that noise alone exceeds with `probability`."""
        from scipy.special import stdtrit

        return self.value * float(stdtrit(self.degrees_of_freedom, 1 - probability))


def compute_clustered_standard_error(residuals: Vector, weights: Vector) -> StandardError:
    """Compute the cluster-robust standard error of a pooled mean.

    This is the CR2 estimator with Satterthwaite degrees of freedom. For clusters of equal size
    it is the usual one: the standard error of the cluster means, with one degree of freedom
    fewer than there are clusters.

    Args:
        residuals: For each cluster, the sum of its deviations from the mean, divided by the
            number of observations in all clusters.
        weights: Each cluster's share of the observations. At least two must be positive.
    """
    value = sqrt(np.sum(residuals**2 / (1 - weights)))
    terms = weights**2 / (1 - weights)
    return StandardError(value, 1 / float(weights @ weights + terms.sum() ** 2 - terms @ terms))


def compute_stratified_standard_error(
    samples: Sequence[tuple[str, float]], min_variance: float
) -> StandardError | None:
    """Compute the standard error of a sum of (stratum, value) samples, within their strata.

    Strata are pooled if any has a single sample. Returns None for too few samples.
    """
    if len(samples) < MIN_SAMPLE_SIZE:
        return None
    by_stratum: defaultdict[str, list[float]] = defaultdict(list)
    for name, value in samples:
        by_stratum[name].append(value)
    strata = list(by_stratum.values())
    if min(map(len, strata)) < 2:
        strata = [[value for _, value in samples]]
    total_variance = sum(len(stratum) * variance(stratum) for stratum in strata)
    return StandardError(sqrt(max(total_variance, min_variance)), len(samples) - len(strata))


@dataclass(frozen=True)
class Estimate:
    """A mean, or a contrast of two means over the same clusters. Contrasts are paired."""

    value: float
    residuals: Vector
    weights: Vector
    is_testable: bool
    """Whether the sample is large enough for an interval and a p-value."""

    def compute_difference(self, other: "Estimate") -> "Estimate":
        """Estimate this mean minus `other`."""
        return self._build_contrast(
            other, self.value - other.value, self.residuals - other.residuals
        )

    def compute_log_ratio(self, other: "Estimate") -> "Estimate":
        """Estimate log(this / `other`), on which double and half are equally far from zero."""
        residuals = self.residuals / self.value - other.residuals / other.value
        return self._build_contrast(other, log(self.value / other.value), residuals)

    @property
    def interval(self) -> tuple[float, float] | None:
        if not self.is_testable:
            return None
        margin = self._standard_error.compute_margin(ALPHA / 2)
        return self.value - margin, self.value + margin

    @property
    def p_value(self) -> float | None:
        """Two-sided, against a true value of zero."""
        if not self.is_testable:
            return None
        # Rounded, so that floating-point error is not significant when there is no noise.
        return 2 * self._standard_error.compute_p_value(round(abs(self.value), 12))

    @cached_property
    def _standard_error(self) -> StandardError:
        return compute_clustered_standard_error(self.residuals, self.weights)

    def _build_contrast(self, other: "Estimate", value: float, residuals: Vector) -> "Estimate":
        weights = (self.weights + other.weights) / 2
        return Estimate(value, residuals, weights, self.is_testable and other.is_testable)


def estimate_mean(tallies: Sequence[tuple[float, int]], clusters: Sequence[str]) -> Estimate:
    """Estimate the pooled mean of (total, count) `tallies`, each labelled by `clusters`."""
    indexes = np.unique(clusters, return_inverse=True)[1]
    totals, counts = (np.bincount(indexes, column) for column in zip(*tallies, strict=True))
    count = float(counts.sum())
    mean = float(totals.sum()) / count
    is_testable = bool(np.count_nonzero(counts) >= MIN_SAMPLE_SIZE)
    return Estimate(mean, (totals - mean * counts) / count, counts / count, is_testable)


def compute_sign_test_p_value(loss_count: int, gain_count: int) -> float:
    """Return the probability of at least `loss_count` losses if gains are as likely as losses."""
    from scipy.special import bdtr

    return float(bdtr(gain_count, loss_count + gain_count, 0.5))


def adjust_p_values(p_values: list[float | None]) -> list[float | None]:
    """Adjust for multiple tests by Holm's method. A None is no test, and stays None."""
    tests = sorted((p, index) for index, p in enumerate(p_values) if p is not None)
    adjusted, highest = list(p_values), 0.0
    for rank, (p_value, index) in enumerate(tests):
        highest = adjusted[index] = max(highest, min(1.0, p_value * (len(tests) - rank)))
    return adjusted
