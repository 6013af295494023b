"""Scores edits by the share of their lost old text that was recovered."""

from collections import defaultdict
from collections.abc import Iterable

from afterfold.matching import Passage
from afterfold.replay.timeline import Timeline
from afterfold.schema import Location, Miss, ProbeResult
from afterfold.scoring.budget import RetrievalIndex
from afterfold.scoring.recall import count_compactions
from afterfold_scenarios.lines import LineMatcher
from afterfold_scenarios.schema import Edit


def score_edits(timeline: Timeline, retrieved: RetrievalIndex, budget: int) -> list[ProbeResult]:
    """Return the result of each `Edit` probe at `budget`."""
    edits = [step for step in timeline.script.steps if isinstance(step, Edit)]
    index, scored = _LineIndex(line for edit in edits for line in edit.lines), []
    for step, event in timeline.probe_events:
        if not isinstance(edit := event.probe, Edit):
            continue
        memory, tokens = retrieved.select_passages(budget, edit.id, step)
        locations: dict[Location, list[Passage]] = {
            "recent": event.context.recent,
            "summary": event.context.summaries,
            "memory": memory,
        }
        missing, found_in = list(edit.lines), None
        for location, passages in locations.items():
            still_missing = index.find_missing_lines(missing, passages)
            if len(still_missing) < len(missing):
                missing, found_in = still_missing, location
        missing_from_memory = index.find_missing_lines(edit.lines, memory)
        miss: Miss = "not retrieved" if retrieved.log.searches else "never stored"
        if missing and not index.find_missing_lines(missing, retrieved.get_hits(edit.id)):
            miss = "cut by budget"
        result = ProbeResult(
            edit.id,
            "edit",
            recalled=not missing,
            score=1 - len(missing) / len(edit.lines),
            memory_score=1 - len(missing_from_memory) / len(edit.lines),
            found_in=found_in,
            miss=miss if missing else None,
            out_of_window=True,
            compactions_survived=count_compactions(timeline.compactions, edit.evidence_step, step),
            retrieved_tokens=tokens,
        )
        scored.append((edit, result))
    charged = {""}
    for edit, result in scored:  # a re-read is charged to the first edit that needs it
        if not result.recalled and edit.reread not in charged:
            charged.add(edit.reread)
            result.reread_tokens = edit.reread_tokens
    return [result for _, result in scored]


class _LineIndex:
    """The passages that contain each of `lines`. A passage is searched once, for all of them."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._matcher, self._searched = LineMatcher(lines), set[Passage]()
        self._passages_by_line = defaultdict[str, list[Passage]](list)

    def find_missing_lines(self, lines: Iterable[str], passages: list[Passage]) -> list[str]:
        candidates = set(passages)
        for passage in candidates - self._searched:
            self._searched.add(passage)
            for line in set(self._matcher.find_lines(passage.text)):
                self._passages_by_line[line].append(passage)
        return [line for line in lines if candidates.isdisjoint(self._passages_by_line[line])]
