"""Scores the `Need` steps of stored scripts. New scripts have `Edit` steps instead."""

from afterfold.ledger import count_text_tokens
from afterfold.replay.timeline import Timeline
from afterfold.schema import ProbeResult
from afterfold.scoring.budget import RetrievalIndex, fill_budget
from afterfold.scoring.recall import count_compactions, score_fact
from afterfold_scenarios.schema import Need

NEED_TOKENS = 500
"""The maximum tokens of hits that one need puts in the prompt."""


def score_needs(timeline: Timeline, retrieved: RetrievalIndex, budget: int) -> list[ProbeResult]:
    """Return the result of each `Need`, which searches only if the context lacks its fact."""
    results = []
    for step, event in timeline.probe_events:
        if not isinstance(need := event.probe, Need):
            continue
        standing = retrieved.get_standing(step)
        result = score_fact(need, event.context, [standing], retrieved)
        if not result.recalled:
            token_limit = min(NEED_TOKENS, budget - standing.tokens)
            hits, tokens = fill_budget(retrieved.get_hits(need.id), token_limit)
            result = score_fact(need, event.context, [standing, *hits], retrieved)
            result.retrieved_tokens = tokens
        if not result.recalled:
            result.reread_tokens = count_text_tokens(need.reread.output)
        result.compactions_survived = count_compactions(
            timeline.compactions, need.evidence_step, step
        )
        results.append(result)
    return results
