"""Summaries made of sentences selected from the transcript, without a model.

Each section has a token budget, so summaries stay bounded however often they are merged. Each
origin has a quota of identifiers, so a summary keeps no more detail than a model's would.
"""

import math
from collections import Counter, defaultdict

from afterfold.ledger import SummaryRequest, count_text_tokens
from afterfold.summarisers import sections
from afterfold.summarisers.sentences import (
    EMPTY_SECTION,
    Origin,
    Sentence,
    count_bytes,
    find_identifiers,
    parse_summary,
    split_messages,
)

# In tokens, in the order of filling. Unused tokens carry over to the next section.
_SECTION_BUDGETS = {
    sections.CONSTRAINTS: 200,
    sections.GOAL: 200,
    sections.DECISIONS: 180,
    sections.DONE: 380,
    sections.IN_PROGRESS: 40,
    sections.NEXT_STEPS: 40,
    sections.BLOCKED: 30,
    sections.CONTEXT: 250,
}
_BUDGET_SCALES = {"history": 1, "prefix": 0.6, "branch": 0.5}

# The share of each origin's identifiers that summaries by frontier models were seen to keep. For
# tool results that is 6%, but of the whole output, much of which a summariser never sees.
_IDENTIFIER_SHARES: dict[Origin, float] = {"user": 0.2, "assistant": 0.29, "tool": 0.1}

_OLDEST_FIRST = (sections.GOAL, sections.CONSTRAINTS)
_TRANSIENT = (sections.IN_PROGRESS, sections.NEXT_STEPS, sections.BLOCKED)
_TRANSIENT_MESSAGE_COUNT = 6
_PREFIX_HEADINGS = dict.fromkeys(_SECTION_BUDGETS, sections.PROGRESS_SO_FAR) | {
    sections.GOAL: sections.REQUEST,
    sections.CONSTRAINTS: sections.REQUEST,
    sections.BLOCKED: sections.NEEDED_CONTEXT,
    sections.CONTEXT: sections.NEEDED_CONTEXT,
}


def extractive(request: SummaryRequest) -> str:
    """Return a deterministic summary of `request` in pi's section format."""
    previous = [
        sentence
        for sentence in parse_summary(request.previous_summary or "")
        if sentence.heading not in _TRANSIENT
    ]
    new = list(split_messages(request.messages))
    selector = _SentenceSelector(new, len(request.messages), request.focus)
    unused = 0.0
    for heading, budget in _SECTION_BUDGETS.items():
        unused = selector.fill_section(
            heading, unused + budget * _BUDGET_SCALES[request.kind], previous
        )

    lines: dict[str, list[str]] = {heading: [] for heading in sections.HEADINGS[request.kind]}
    for sentence in previous + new:
        heading = (
            _PREFIX_HEADINGS[sentence.heading] if request.kind == "prefix" else sentence.heading
        )
        if sentence in selector.selected and heading in lines:
            lines[heading].append(f"- {sentence.text}")
    return "\n\n".join(
        heading
        if heading == sections.PROGRESS
        else "\n".join([heading, *(section_lines or [EMPTY_SECTION])])
        for heading, section_lines in lines.items()
    )


class _SentenceSelector:
    def __init__(self, new: list[Sentence], message_count: int, focus: str) -> None:
        self.new = new
        self.message_count = message_count
        self.focus = focus.lower().split()
        self.selected: set[Sentence] = set()
        self.texts: set[str] = set()
        self.kept_identifiers: set[str] = set()
        self.identifiers = {sentence: find_identifiers(sentence.text) for sentence in new}
        self.identifiers_by_origin: dict[Origin, set[str]] = defaultdict(set)
        mentions = set()
        for sentence, identifiers in self.identifiers.items():
            self.identifiers_by_origin[sentence.origin] |= identifiers
            mentions |= {(identifier, sentence.message_index) for identifier in identifiers}
        self.mentions = Counter(identifier for identifier, _ in mentions)
        self.quota = {
            origin: round(share * len(self.identifiers_by_origin[origin]))
            for origin, share in _IDENTIFIER_SHARES.items()
        }

    def fill_section(self, heading: str, budget: float, previous: list[Sentence]) -> float:
        """Return the unused budget. `previous` gets up to half first, and any remainder last."""
        old = [sentence for sentence in previous if sentence.heading == heading]
        new = [sentence for sentence in self.new if sentence.heading == heading]
        if heading in _TRANSIENT:
            new = [
                each
                for each in new
                if each.message_index >= self.message_count - _TRANSIENT_MESSAGE_COUNT
            ]
        if heading not in _OLDEST_FIRST:
            old.reverse()
        first_request = new[:1] if heading == sections.GOAL else []
        budget -= self._select_sentences(old, budget / 2)
        budget -= self._select_sentences(
            first_request + sorted(new, key=self._score_sentence, reverse=True), budget
        )
        return budget - self._select_sentences(old, budget)

    def _score_sentence(self, sentence: Sentence) -> float:
        """Favours recent and long sentences, frequent identifiers, and words of the focus."""
        recency = sentence.message_index / self.message_count
        length = min(count_bytes(sentence.text), 60) / 60
        mentions = max(
            (self.mentions[identifier] for identifier in self.identifiers[sentence]), default=0
        )
        in_focus = sum(word in sentence.text.lower() for word in self.focus)
        return recency + length + math.log1p(mentions) + 10 * in_focus

    def _select_sentences(self, sentences: list[Sentence], budget: float) -> int:
        used = 0
        for sentence in sentences:
            tokens = count_text_tokens(sentence.text) + 1
            if (
                used + tokens <= budget
                and sentence.text not in self.texts
                and self._charge_quotas(sentence)
            ):
                self.selected.add(sentence)
                self.texts.add(sentence.text)
                used += tokens
        return used

    def _charge_quotas(self, sentence: Sentence) -> bool:
        """Charges the sentence's new identifiers. False if it is redundant or over a quota."""
        is_old = sentence not in self.identifiers
        identifiers = find_identifiers(sentence.text) if is_old else self.identifiers[sentence]
        added = identifiers - self.kept_identifiers
        cost = {origin: len(added & self.identifiers_by_origin[origin]) for origin in self.quota}
        # The user's constraints are exempt from the quotas.
        if not is_old and sentence.heading != sections.CONSTRAINTS:
            is_redundant = sentence.heading == sections.CONTEXT and identifiers and not added
            if is_redundant or any(
                cost[each] > max(remaining, 0) for each, remaining in self.quota.items()
            ):
                return False
        self.quota = {origin: remaining - cost[origin] for origin, remaining in self.quota.items()}
        self.kept_identifiers |= added
        return True
