"""Short excerpts of a backend's hits, so that a report can show a probe without a replay."""

from msgspec import Struct

from afterfold.matching import Passage, Target, build_target, compile_value_pattern
from afterfold.replay.timeline import Timeline
from afterfold.scoring.budget import RetrievalIndex
from afterfold_scenarios.schema import Need, Question

TOP_HITS = 3
EXCERPT_CHARACTERS = 200


class Excerpt(Struct, omit_defaults=True):
    rank: int
    """Starts at 1. Standing text has rank 0."""
    text: str
    holds: str = ""
    """`answer` or `outdated`, if the hit states one."""


class ProbeDetail(Struct, omit_defaults=True):
    """A probe, its top hits, and the first hit that states each of its values. Stored on disk."""

    query: str
    answer: str = ""
    evidence: str = ""
    hits: int = 0
    excerpts: list[Excerpt] = []


def build_probe_details(timeline: Timeline, retrieved: RetrievalIndex) -> dict[str, ProbeDetail]:
    """Return the detail of each probe of `timeline`, by probe id."""
    details = {}
    for step, event in timeline.probe_events:
        probe = event.probe
        ranked = retrieved.get_ranked(probe.id, step)
        excerpts = {
            rank: Excerpt(rank, _truncate_text(passage.text, 0))
            for rank, passage in enumerate(ranked[: TOP_HITS + 1])
            if passage.text
        }
        detail = details[probe.id] = ProbeDetail(
            _truncate_text(probe.query, 0, 400), hits=len(ranked) - 1
        )
        if isinstance(probe, Question | Need):
            detail.answer, detail.evidence = (
                probe.fact.value,
                _truncate_text(probe.evidence, 0, 400),
            )
            target = build_target(probe.fact, probe.query, probe.evidence)
            for value in (*probe.fact.outdated, probe.fact.value):
                excerpts |= _find_first_statement(ranked, target, value)
        detail.excerpts = [excerpts[rank] for rank in sorted(excerpts)]
    return details


def _find_first_statement(ranked: list[Passage], target: Target, value: str) -> dict[int, Excerpt]:
    for rank, passage in enumerate(ranked):
        if passage.states_fact(target, value):
            match = compile_value_pattern(value).search(passage.text)
            start = max(0, match.end() - EXCERPT_CHARACTERS * 3 // 4) if match else 0
            holds = "answer" if value == target.fact.value else "outdated"
            return {rank: Excerpt(rank, _truncate_text(passage.text, start), holds)}
    return {}


def _truncate_text(text: str, start: int, length: int = EXCERPT_CHARACTERS) -> str:
    return "…" * (start > 0) + text[start : start + length] + "…" * (start + length < len(text))
