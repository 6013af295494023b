"""Recall: whether the context and the hits within the budget state each question's fact."""

from bisect import bisect_left

from afterfold.matching import Passage, Target, Verdict, build_target, judge_passages
from afterfold.replay.context import Context
from afterfold.replay.timeline import Timeline
from afterfold.schema import Location, Miss, ProbeResult
from afterfold.scoring.budget import RetrievalIndex, find_least_budget
from afterfold_scenarios.schema import Fact, Need, Question, Rewind


def score_recall(timeline: Timeline, retrieved: RetrievalIndex, budget: int) -> list[ProbeResult]:
    """Return the result of each `Question` of `timeline`, with `budget` tokens from memory."""
    results = []
    rewinds = [
        range(step.to_step + 1, index)
        for index, step in enumerate(timeline.script.steps)
        if isinstance(step, Rewind) and timeline.config.keeps_everything
    ]
    for step, event in timeline.probe_events:
        probe = event.probe
        if isinstance(probe, Question):
            context = _select_context(
                event.context, probe.fact, [r for r in rewinds if r.stop < step]
            )
            memory, tokens = retrieved.select_passages(budget, probe.id, step)
            result = score_fact(probe, context, memory, retrieved)
            result.retrieved_tokens = tokens
            ranked = retrieved.get_ranked(probe.id, step)
            result.least_budget = _find_least_budget(probe, context, ranked)
            result.compactions_survived = count_compactions(
                timeline.compactions, probe.evidence_step, step
            )
            results.append(result)
    return results


def count_compactions(compactions: list[int], evidence_step: int, step: int) -> int:
    """Count the sorted step indexes in `compactions` from `evidence_step` to before `step`."""
    return bisect_left(compactions, step) - bisect_left(compactions, evidence_step)


def score_fact(
    probe: Question | Need, context: Context, memory: list[Passage], retrieved: RetrievalIndex
) -> ProbeResult:
    """Return whether and where `context` or the `memory` passages state the probe's fact.

    `retrieved` is used only to classify a miss.
    """
    target = _build_probe_target(probe)
    fact, verdict = probe.fact, _judge_context(target, context, memory)
    recalled = verdict == "recalled"
    locations: dict[Location, list[Passage]] = {
        "recent": context.recent,
        "summary": context.summaries,
        "memory": memory,
    }
    found_in = (name for name, texts in locations.items() if _states_value(texts, target))
    has_outdated = (
        _states_value(texts, target, value)
        for value in fact.outdated
        for texts in locations.values()
    )
    return ProbeResult(
        probe=probe.id,
        kind=probe.kind if isinstance(probe, Question) else "need",
        recalled=recalled,
        score=float(recalled),
        memory_score=float(judge_passages(target, memory) == "recalled"),
        found_in=next(found_in) if recalled else None,
        stale=verdict == "stale",
        conflicting=verdict == "conflict" or (recalled and any(has_outdated)),
        miss=None if recalled else _classify_miss(probe.id, target, verdict, retrieved),
        out_of_window=probe.out_of_window if isinstance(probe, Question) else None,
    )


def _select_context(context: Context, fact: Fact, abandoned_steps: list[range]) -> Context:
    """Keep the messages that have a value of `fact`, so that the context is searched only once.

    `full-context` retains `abandoned_steps`. They go first, so as not to count as the latest.
    """
    values = (fact.value, *fact.outdated)
    recent = [message for message in context.recent if any(map(message.contains_value, values))]
    recent.sort(key=lambda message: not any(message.step in steps for steps in abandoned_steps))
    return Context(recent, context.summaries)


def _build_probe_target(probe: Question | Need) -> Target:
    return build_target(probe.fact, probe.query, probe.evidence)


def _judge_context(target: Target, context: Context, memory: list[Passage]) -> Verdict:
    ranked = [*reversed(context.recent), *context.summaries, *memory]
    return judge_passages(target, ranked, message_count=len(context.recent))


def _find_least_budget(probe: Question, context: Context, ranked: list[Passage]) -> int | None:
    target = _build_probe_target(probe)

    def is_recalled(memory: list[Passage]) -> bool:
        return _judge_context(target, context, memory) == "recalled"

    return 0 if is_recalled([]) else find_least_budget(ranked, probe.fact.value, is_recalled)


def _classify_miss(
    probe_id: str, target: Target, verdict: Verdict, retrieved: RetrievalIndex
) -> Miss:
    if verdict == "stale" or verdict == "conflict":
        return verdict
    if _states_value(retrieved.get_hits(probe_id), target):
        return "cut by budget"
    absent = not retrieved.log.searches or retrieved.log.stored.get(probe_id) is False
    # A hit for another probe shows that the fact was stored at some time.
    if absent and not _states_value(retrieved.passages, target):
        return "never stored"
    return "not retrieved"


def _states_value(passages: list[Passage], target: Target, value: str = "") -> bool:
    return any(passage.states_fact(target, value or target.fact.value) for passage in passages)
