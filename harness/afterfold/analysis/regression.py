"""The regression gate: decides whether a new run is worse than a base run."""

from collections.abc import Collection, Iterator
from os import PathLike

from msgspec.structs import replace

from afterfold.analysis import metrics
from afterfold.analysis.changes import BackendPair, Change, pair_backends
from afterfold.analysis.comparison import (
    DEFAULT_COST_TOLERANCE,
    Check,
    Comparison,
    Criteria,
    Flip,
    Outcome,
)
from afterfold.analysis.descriptions import describe_script, list_problems
from afterfold.analysis.groups import list_kinds
from afterfold.analysis.metrics import ANSWER_F1, RECALL
from afterfold.analysis.pairing import pair_runs
from afterfold.analysis.run import Run, load
from afterfold.analysis.statistics import (
    ALPHA,
)
from afterfold.analysis.verdicts import judge_against_noise, judge_exactly
from afterfold.billing.prices import Prices
from afterfold.errors import InputError
from afterfold.schema import CellKey
from afterfold.storage.directory import ScoredCell

_TOTAL_COSTS = (metrics.TOTAL_DOLLARS, metrics.SESSION_DOLLARS, metrics.INPUT_TOKENS)
"""The first of these that the base has is checked."""
_PARTIAL_COSTS = (metrics.REREAD_TOKENS, metrics.BACKEND_TOKENS, metrics.EMBEDDED_TOKENS)
_OVERALL_ALPHA, _KIND_ALPHA, _COST_ALPHA = 0.045, 0.004, 0.001
"""How a noisy comparison divides ALPHA. Each part is divided again among its checks."""
_MIN_SIGN_TEST_SIZE = 5
"""With fewer changed probes, the sign test cannot reach ALPHA."""
_LATENCY_RESOLUTION_MS = 1.0
"""A smaller rise in latency is scheduling noise."""
_NOTABLE_LATENCY_FACTOR = 2
_MAX_LISTED_CELLS = 3


def compare(
    base: Run | str | PathLike[str],
    new: Run | str | PathLike[str],
    *,
    tolerance: float = 0.0,
    cost_tolerance: float = DEFAULT_COST_TOLERANCE,
    latency_tolerance: float | None = None,
    strict: bool = False,
    across: Collection[str] = (),
    exact: bool | None = None,
) -> Comparison:
    """Check whether `new` is worse than `base`.

    Args:
        base: The baseline run or its path, full or packed.
        new: A run of the same cells, or its path.
        tolerance: How many points recall may fall.
        cost_tolerance: How many percent each cost may rise.
        latency_tolerance: How many percent write and search latency may rise. By default, a
            large rise is only noted.
        strict: Whether any lost probe is a regression.
        across: The differences between the runs to allow, such as "budget".
        exact: Whether the runs are deterministic. Default: unless a model or server took part.

    Returns:
        The comparison, whose `outcome` is "pass", "regression" or "undecided".

    Raises:
        InputError: If an argument is invalid, the runs differ in a way that `across` does not
            name, or `base` has no score.
    """
    criteria = Criteria(tolerance, cost_tolerance, latency_tolerance, strict)
    base, new = (run if isinstance(run, Run) else load(run) for run in (base, new))
    pairing = pair_runs(base, new, [across] if isinstance(across, str) else across)
    if exact is None:
        exact = _is_deterministic(base) and _is_deterministic(new)
    notes = list(_list_notes(base, new, pairing.new_cells))
    comparison = Comparison(exact, criteria, pairing.differences, notes)

    # One scenario has too few cells for a noisy test, so that test pools the languages.
    pairs = pair_backends(base, pairing.new_cells, separate_languages=exact)
    compared_count = sum(bool(pair.ok_cells) for pair in pairs)
    for pair in pairs:
        comparison.checks += _check_cells(pair)
        if not pair.ok_cells:
            continue
        flips = _list_flips(pair, new)
        comparison.flips += flips
        comparison.checks += _check_metrics(pair, comparison, compared_count, base.prices)
        _check_latencies(pair, comparison)
        if strict:
            lost_count = sum(flip.lost for flip in flips)
            outcome: Outcome = "regression" if lost_count else "pass"
            check = Check(pair.group, pair.backend, "lost probes", outcome, 0, lost_count)
            comparison.checks.append(check)
    has_scores = any(scored.cell.status == "ok" for scored in base.scored)
    if not has_scores and comparison.outcome != "regression":
        raise InputError(f"{base.path} has no cell that is ok, so it cannot serve as a base.")
    return comparison


def _is_deterministic(run: Run) -> bool:
    """True with no chat model, no embedding server and no unmetered backend."""
    is_metered = all(scored.cell.spend for scored in run.scored if scored.cell.status == "ok")
    return run.track == "verbatim" and not run.manifest.models.embedding_url and is_metered


def _list_notes(base: Run, new: Run, new_cells: dict[CellKey, ScoredCell]) -> Iterator[str]:
    for name, old in base.manifest.backends.items():
        if (record := new.manifest.backends.get(name)) and record.version != old.version:
            yield f"{name} went from version {old.version} to {record.version}."
    if added_count := len(new_cells.keys() - {scored.cell.key for scored in base.scored}):
        yield f"Cells that only the new run has, whose scores are not compared: {added_count}."
    for name, run in (("base", base), ("new run", new)):
        yield from (f"In the {name}, {problem}" for problem in list_problems(run))


def _check_cells(pair: BackendPair) -> Iterator[Check]:
    """Every cell must be `ok` in the new run, unless neither run attempted it."""
    problems: dict[Outcome, list[str]] = {"regression": [], "undecided": []}
    base_count = new_count = 0
    for old, new in pair.cells:
        old_status, status = (scored.cell.status if scored else "missing" for scored in (old, new))
        base_count, new_count = base_count + (old_status == "ok"), new_count + (status == "ok")
        if status == "ok" or {old_status, status} <= {"skipped", "missing"}:
            continue
        cell = next(scored.cell for scored in (new, old) if scored)
        if new and cell.unfinished:
            problems["undecided"].append(f"{describe_script(cell.key)} is unfinished")
        else:
            problems["regression"].append(f"{describe_script(cell.key)} is {status}")
    base_failed = any(old and old.cell.status in ("failed", "invalid") for old, _ in pair.cells)
    if base_failed and not base_count:
        problems["undecided"].append("the base has no score for this backend; renew it")
    outcome: Outcome = next((outcome for outcome, lines in problems.items() if lines), "pass")
    lines = problems.get(outcome, [])
    if len(lines) > _MAX_LISTED_CELLS:
        lines[_MAX_LISTED_CELLS:] = [f"and {len(lines) - _MAX_LISTED_CELLS} more"]
    if lines or base_count:
        remark = "; ".join(lines)
        yield Check(pair.group, pair.backend, "cells ok", outcome, base_count, new_count, remark)


def _list_flips(pair: BackendPair, new_run: Run) -> list[Flip]:
    changed = [each for each in pair.changed_probes if each[1].score != each[2].score]
    public_keys = {cell.key for cell, _, _ in changed if not cell.is_private}
    excerpts = {key: new_run.load_excerpts(key) for key in public_keys}
    flips = []
    for cell, old, new in changed:
        if cell.is_private:
            old, new = replace(old, answer=None), replace(new, answer=None)
        excerpt = excerpts.get(cell.key, {}).get(new.probe)
        flips.append(Flip(cell.key, old, new, excerpt.query if excerpt else ""))
    return flips


def _check_metrics(
    pair: BackendPair, comparison: Comparison, pair_count: int, prices: Prices
) -> Iterator[Check]:
    kinds = map(metrics.get_kind_metric, list_kinds(old for old, _ in pair.ok_cells))
    scores = (RECALL, ANSWER_F1, *kinds, metrics.READER_ACCURACY)
    secondary = list(filter(None, map(pair.measure_change, scores)))
    # The overall score is recall, or F1 where a backend rewrites the evidence of a dataset.
    overall = [secondary.pop(0)] if secondary and secondary[0].metric in scores[:2] else []
    totals = filter(None, (pair.measure_change(metric, prices) for metric in _TOTAL_COSTS))
    total = next(totals, None)
    costs = list(filter(None, [total, *map(pair.measure_change, _PARTIAL_COSTS)]))
    testable_count = sum(len(each.probe_deltas) >= _MIN_SIGN_TEST_SIZE for each in secondary)

    criteria = comparison.criteria
    for changes, alpha in (
        (overall, _OVERALL_ALPHA),
        (secondary, _KIND_ALPHA),
        (costs, _COST_ALPHA),
    ):
        for change in changes:
            allowed = criteria.tolerance / 100
            if changes is costs:
                allowed = change.base * criteria.cost_tolerance / 100
            if change is total and overall and _is_justified(total, allowed, overall[0]):
                yield pair.build_check(change, "pass", "no probe was lost, and recall rose more")
                continue
            if comparison.exact:
                sign_test_alpha = ALPHA / max(1, testable_count) if changes is secondary else None
                verdict = judge_exactly(change, allowed, sign_test_alpha)
            else:
                check_alpha = alpha / len(changes) / pair_count
                verdict = judge_against_noise(change, allowed, check_alpha, changes is overall)
            yield pair.build_check(change, *verdict)


def _is_justified(cost: Change, allowed: float, recall: Change) -> bool:
    """Whether a rise above `allowed` came with only gains, and no rise in the cost of a recall."""
    only_gains = bool(recall.probe_deltas) and min(recall.probe_deltas) > 0
    return (
        only_gains and allowed < cost.delta and cost.delta * recall.base <= recall.delta * cost.base
    )


def _check_latencies(pair: BackendPair, comparison: Comparison) -> None:
    """Add a check if there is a latency tolerance, and otherwise a note on a large rise."""
    tolerance = comparison.criteria.latency_tolerance
    for change in filter(None, map(pair.measure_change, metrics.LATENCIES)):
        share = _NOTABLE_LATENCY_FACTOR - 1 if tolerance is None else tolerance / 100
        allowed = max(change.base * share, _LATENCY_RESOLUTION_MS)
        check = pair.build_check(change, *judge_exactly(change, allowed))
        if tolerance is not None:
            comparison.checks.append(check)
        elif check.outcome == "regression":
            comparison.notes.append(
                f"{pair.backend}: {change.metric.label} rose, {check.describe_change()}."
                " It is checked only with --latency-tolerance."
            )
