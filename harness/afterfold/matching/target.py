"""A fact, prepared for matching."""

import re
from collections.abc import Sequence
from functools import cached_property, lru_cache

from afterfold.matching import lexicon
from afterfold.matching.terms import extract_terms, list_subject_variants
from afterfold.matching.values import normalise_characters
from afterfold_scenarios.schema import Fact

Name = tuple[str, ...]
"""The terms of one name of a subject."""

_UNITLESS = re.compile(
    r"how many|\b(?:port|code|seed|id|number|count|(?:batch|pool|page) size)\b|端口|埠|多少[个個]",
    re.I,
)


class Target:
    """What a probe asks for: its fact, its query, and the session's own statement of the fact."""

    def __init__(self, fact: Fact, query: str, evidence: str) -> None:
        self.fact, self.query, self.evidence = (
            fact,
            normalise_characters(query),
            normalise_characters(evidence),
        )
        self.siblings = [sibling for sibling in fact.siblings if sibling.value != fact.value]

    @cached_property
    def names(self) -> frozenset[Name]:
        return _collect_names([self.fact])

    @cached_property
    def sibling_names(self) -> frozenset[Name]:
        return _collect_names(self.siblings) - self.names

    @cached_property
    def subject_terms(self) -> frozenset[str]:
        return frozenset(term for name in self.names for term in name)

    @cached_property
    def attribute_terms(self) -> frozenset[str]:
        """The terms of the query that say which property of the subject it asks for."""
        return frozenset(extract_terms(self.query)) - set(
            extract_terms(" ".join(self.fact.subjects))
        )

    @cached_property
    def is_negative(self) -> bool:
        """Whether the query and the evidence are negated, so that a negation may answer it."""
        texts = (self.query, self.evidence or self.query)
        return all(lexicon.NEGATION.search(t) or lexicon.PROHIBITION.search(t) for t in texts)

    @cached_property
    def is_unitless(self) -> bool:
        """Whether the query asks for a count or an identifier, which no unit can follow."""
        words = _UNITLESS.search(self.query)
        return bool(words) and not lexicon.UNIT.search(self.query + self.evidence)

    @cached_property
    def _subject_text(self) -> str:
        facts = (self.fact, *self.siblings)
        return "\n".join(name for fact in facts for name in fact.subjects).lower()

    def has_cue(self, pattern: re.Pattern[str], text: str) -> bool:
        """Whether `pattern` matches `text`, other than with a word of a subject or the query.

        A negation in the query is left to `is_negative`.
        """
        cues = {match[0].lower() for match in pattern.finditer(text)}
        if cues and pattern is not lexicon.NEGATION:
            cues -= set(pattern.findall(self.query.lower()))
        return bool(cues and cues - set(pattern.findall(self._subject_text)))


@lru_cache(4096)
def build_target(fact: Fact, query: str = "", evidence: str = "") -> Target:
    """Return the same `Target` for equal arguments, since passages cache results by target."""
    return Target(fact, query, evidence)


def _collect_names(facts: Sequence[Fact]) -> frozenset[Name]:
    subjects = (normalise_characters(subject) for fact in facts for subject in fact.subjects)
    return frozenset(name for subject in subjects for name in list_subject_variants(subject))
