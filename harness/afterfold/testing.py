"""A regression test for your own backend, in one call."""

from collections.abc import Collection
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from afterfold.analysis.comparison import DEFAULT_COST_TOLERANCE, Comparison, Criteria
from afterfold.analysis.packing import pack
from afterfold.analysis.regression import compare
from afterfold.analysis.run import load
from afterfold.runner.runner import run


def assert_no_regression(
    baseline: str | PathLike[str],
    suite: str | PathLike[str] = "quick",
    *,
    update: bool = False,
    tolerance: float = 0.0,
    cost_tolerance: float = DEFAULT_COST_TOLERANCE,
    latency_tolerance: float | None = None,
    strict: bool = False,
    across: Collection[str] = (),
    exact: bool | None = None,
    **options: Any,
) -> Comparison:
    """Run a suite and compare it with a baseline.

    The tolerances, `strict`, `across` and `exact` are those of `afterfold.compare`.

    Args:
        baseline: The path of a packed or full run.
        suite: A suite's name or file.
        update: Whether to store this run as the baseline.
        **options: Passed to `afterfold.run`.

    Returns:
        The comparison, which is also printed, so that flipped probes show in a passing test.

    Raises:
        AssertionError: If a cell has no score or the comparison does not pass.
        InputError: If an argument is invalid, or `baseline` is missing and `update` is false.
    """
    __tracebackhide__ = True
    criteria = Criteria(tolerance, cost_tolerance, latency_tolerance, strict)
    base = None if update else load(baseline)
    with TemporaryDirectory() as directory:
        options.setdefault("out", Path(directory, "run"))
        new = run(suite, quiet=True, **options)
        for cell in (scored.cell for scored in new.scored):
            if cell.status in ("failed", "invalid"):
                raise AssertionError(f"{cell.key.backend}: {cell.status}. {cell.shareable_reason}")
        base = base or pack(new, baseline)
        comparison = compare(base, new, across=across, exact=exact, **asdict(criteria))
    if comparison.outcome != "pass":
        raise AssertionError(str(comparison))
    print(comparison)
    return comparison
