"""Scores for datasets: the share of a question's evidence turns recovered, and answer F1."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from afterfold.matching import Passage
from afterfold.replay.context import Context
from afterfold.replay.events import split_chunks
from afterfold.replay.timeline import Timeline
from afterfold.schema import ProbeResult
from afterfold.scoring.budget import RetrievalIndex
from afterfold_scenarios.schema import Lookup

UNKNOWN = "UNKNOWN"

_ARTICLES = {"a", "an", "the"}


def score_evidence(
    timeline: Timeline, retrieved: RetrievalIndex, budget: int, rewrites: bool
) -> list[ProbeResult]:
    """Return the result of each `Lookup` probe at `budget`.

    If `rewrites`, a model reworded the stored text, so hits cannot be traced to turns and the
    results have no score.
    """
    results = []
    contexts: dict[Context, str] = {}
    for step, event in timeline.probe_events:
        probe = event.probe
        if not isinstance(probe, Lookup):
            continue
        memory, tokens = retrieved.select_passages(budget, probe.id, step)
        result = ProbeResult(probe.id, probe.kind, retrieved_tokens=tokens)
        results.append(result)
        if probe.evidence and not rewrites:
            if event.context not in contexts:
                contexts[event.context] = _join_normalised(event.context.recent)
            turns, hits = _split_turns(probe.evidence), retrieved.get_hits(probe.id)
            memory_text = _join_normalised(memory)
            result.score = _compute_share_found(turns, contexts[event.context], memory_text)
            result.memory_score = _compute_share_found(turns, memory_text)
            result.recalled = result.score == 1
            if result.recalled:
                result.found_in = "recent" if contexts[event.context] else "memory"
            if retrieved.log.searches:
                result.recall_at_5 = _compute_share_found(turns, _join_normalised(hits[:5]))
                result.recall_at_10 = _compute_share_found(turns, _join_normalised(hits[:10]))
    return results


def compute_evidence_recall(evidence: Sequence[str], hits: Iterable[str]) -> float:
    """Return the share of `evidence` turns of which `hits` contain at least one whole chunk."""
    return _compute_share_found(_split_turns(evidence), _join_normalised(map(Passage, hits)))


def compute_answer_f1(answer: str, gold: str) -> float:
    """Return the word-level F1 of `answer`. If `gold` is empty, only `UNKNOWN` is correct."""
    actual, expected = _count_words(answer), _count_words(gold or UNKNOWN)
    if not gold:
        return float(actual == expected)
    return 2 * (actual & expected).total() / max(1, actual.total() + expected.total())


def _count_words(text: str) -> Counter[str]:
    words = re.sub(r"[^\w\s]", "", text.lower()).split()
    return Counter(word for word in words if word not in _ARTICLES)


def _split_turns(evidence: Sequence[str]) -> list[list[str]]:
    """Drops short trailing chunks such as "Thanks!", which could occur in any turn."""
    turns = [[Passage(chunk).normalised for chunk in split_chunks(turn)] for turn in evidence]
    return [[first, *(chunk for chunk in rest if len(chunk) > 80)] for first, *rest in turns]


def _join_normalised(passages: Iterable[Passage]) -> str:
    return "\0".join([passage.normalised for passage in passages])


def _compute_share_found(turns: list[list[str]], *texts: str) -> float:
    found = [any(chunk in text for chunk in chunks for text in texts) for chunks in turns]
    return sum(found) / len(found)
