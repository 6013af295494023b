"""Decides whether ranked passages let a reader pick a fact's current value."""

from collections.abc import Sequence
from typing import Literal

from afterfold.matching.passage import Passage, Statement
from afterfold.matching.target import Target

Verdict = Literal["recalled", "conflict", "stale", "absent"]


def judge_passages(target: Target, ranked: Sequence[Passage], message_count: int = 0) -> Verdict:
    """Return what `ranked` says about the fact of `target`.

    Args:
        target: The fact and its query.
        ranked: Passages, best first.
        message_count: How many leading passages are messages of the context, latest first.

    Returns:
        `recalled`; `conflict` if an outdated value stands unresolved beside the current one;
        `stale` if only an outdated value stands; otherwise `absent`.
    """
    fact = target.fact
    if not fact.outdated:
        return "recalled" if any(p.states_fact(target, fact.value) for p in ranked) else "absent"
    current, current_denials = _collect_statements(target, ranked, [fact.value])
    outdated, outdated_denials = _collect_statements(target, ranked, fact.outdated)
    if not current:
        return "stale" if outdated else "absent"
    if not outdated:
        return "recalled"
    current_ranks, outdated_ranks = ({rank for rank, _ in each} for each in (current, outdated))
    rank_lead = min(outdated_ranks) - min(current_ranks)
    # Each comparison is positive for the current value, negative for an outdated one, or 0.
    comparisons = (
        rank_lead if min(current_ranks | outdated_ranks) < message_count else 0,
        _compare_timestamps(current, outdated),
        bool(outdated_denials - outdated_ranks) - bool(current_denials - current_ranks),
        _is_marked(current) and not _is_marked(outdated),
        rank_lead,
    )
    return "recalled" if next(filter(None, comparisons), 0) > 0 else "conflict"


_Ranked = list[tuple[int, Statement]]


def _collect_statements(
    target: Target, ranked: Sequence[Passage], values: Sequence[str]
) -> tuple[_Ranked, set[int]]:
    """Return the statements of `values` that hold, and the ranks of those that do not."""
    statements = [
        (rank, statement)
        for rank, passage in enumerate(ranked)
        for value in values
        for statement in passage.find_statements(target, value)
    ]
    holding = [(rank, statement) for rank, statement in statements if statement.holds]
    return holding, {rank for rank, statement in statements if not statement.holds}


def _compare_timestamps(current: _Ranked, outdated: _Ranked) -> int:
    first, second = (max(s.timestamp for _, s in each) for each in (current, outdated))
    return (first > second) - (first < second) if first and second else 0


def _is_marked(statements: _Ranked) -> bool:
    return any(statement.is_marked_current for _, statement in statements)
