"""Selects the part of a backend's results that fits a token budget."""

from bisect import bisect_left
from collections.abc import Callable

from afterfold.ledger import cut_to_tokens
from afterfold.matching import Passage
from afterfold.schema import RetrievalLog


class RetrievalIndex:
    """A `RetrievalLog` as passages, by probe id and step index, for scoring at any budget."""

    def __init__(self, log: RetrievalLog) -> None:
        self.log = log
        self.passages = list(map(Passage, log.texts))

    def get_hits(self, probe_id: str) -> list[Passage]:
        """Return the probe's hits in rank order."""
        return [self.passages[index] for index in self.log.hits.get(probe_id, ())]

    def get_standing(self, step: int) -> Passage:
        """Return the standing text at `step`."""
        return Passage(self.log.get_standing_text(step))

    def get_ranked(self, probe_id: str, step: int) -> list[Passage]:
        """Return the standing text, which is always loaded, followed by the probe's hits."""
        return [self.get_standing(step), *self.get_hits(probe_id)]

    def select_passages(self, budget: int, probe_id: str, step: int) -> tuple[list[Passage], int]:
        """Return the ranked passages that fit `budget`, and their token count."""
        return fill_budget(self.get_ranked(probe_id, step), budget)


def find_least_budget(
    ranked: list[Passage], value: str, is_recalled: Callable[[list[Passage]], bool]
) -> int | None:
    """Return the fewest leading tokens of `ranked` that satisfy `is_recalled`, or None."""
    for index, passage in enumerate(ranked):
        if passage.contains_value(value) and is_recalled(ranked[: index + 1]):
            break
    else:
        return None

    def is_sufficient(tokens: int) -> bool:
        return is_recalled([*ranked[:index], Passage(cut_to_tokens(passage.text, tokens))])

    used_tokens = sum(earlier.tokens for earlier in ranked[:index])
    return used_tokens + bisect_left(range(passage.tokens), True, key=is_sufficient)


def fill_budget(ranked: list[Passage], budget: int) -> tuple[list[Passage], int]:
    """Return the prefix of `ranked` that fits `budget`, the last truncated, and its token count."""
    selected, used_tokens = [], 0
    for passage in ranked:
        if used_tokens >= budget:
            break
        tokens = passage.tokens
        if used_tokens + tokens > budget:
            passage = Passage(cut_to_tokens(passage.text, budget - used_tokens))
            tokens = budget - used_tokens
        if tokens:
            selected.append(passage)
        used_tokens += tokens
    return selected, used_tokens
