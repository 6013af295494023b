"""A hit or message, and the statements that it makes about a fact."""

import re
from dataclasses import dataclass
from functools import cached_property

from afterfold.ledger import count_text_tokens
from afterfold.matching import binding, polarity, supersession
from afterfold.matching.lexicon import OTHER_VERSION, SIBLING_VALUE, VALUE
from afterfold.matching.structure import Occurrence, split_lines
from afterfold.matching.target import Target
from afterfold.matching.terms import extract_terms
from afterfold.matching.timestamps import Timestamp, find_timestamp
from afterfold.matching.values import (
    compile_value_pattern,
    list_search_keys,
    normalise_characters,
    strip_separators,
)


@dataclass(frozen=True)
class Statement:
    """One occurrence of a value that belongs to the target's subject."""

    holds: bool
    """False if the text denies the value or marks it as past."""
    is_marked_current: bool = False
    timestamp: Timestamp = ()


class Passage:
    """The text of one hit, message or summary. A message has a `role` and a script `step`."""

    def __init__(self, text: str, role: str = "memory", step: int = 0) -> None:
        self.text, self.role, self.step = text, role, step
        self._statements: dict[tuple[Target, str], list[Statement]] = {}

    @cached_property
    def tokens(self) -> int:
        return count_text_tokens(self.text)

    @cached_property
    def normalised(self) -> str:
        """The text without case or separators."""
        return strip_separators(self.text)

    def contains_value(self, value: str) -> bool:
        """Whether the text contains `value`, for any subject."""
        return self._may_contain(value) and bool(
            compile_value_pattern(value).search(normalise_characters(self.text))
        )

    def states_fact(self, target: Target, value: str) -> bool:
        """Whether the text asserts `value` for the subject of `target`."""
        return any(statement.holds for statement in self.find_statements(target, value))

    def find_statements(self, target: Target, value: str) -> list[Statement]:
        """Return what the text says about `value` for the subject of `target`, in text order."""
        if not self._may_contain(value):
            return []
        if (target, value) not in self._statements:
            found = self._parse_statements(target, value) if self.contains_value(value) else []
            self._statements[target, value] = found
        return self._statements[target, value]

    def _may_contain(self, value: str) -> bool:
        """A substring test, which spares nearly every passage the patterns."""
        return any(map(self.normalised.__contains__, list_search_keys(value)))

    def _mask_values(self, target: Target, value: str) -> str:
        """Replace known values with placeholders, so that their words and marks are not parsed."""
        fact, text = target.fact, normalise_characters(self.text)
        subjects = " ".join(fact.subjects)
        masks = {s.value: SIBLING_VALUE for s in target.siblings if s.value not in subjects}
        masks |= dict.fromkeys((fact.value, *fact.outdated), OTHER_VERSION) | {value: VALUE}
        for literal in sorted(filter(self._may_contain, masks), key=len, reverse=True):
            text = compile_value_pattern(literal).sub(masks[literal], text)
        return text

    def _parse_statements(self, target: Target, value: str) -> list[Statement]:
        text = self._mask_values(target, value)
        lines = split_lines(text)
        terms = {term for line in lines for term in extract_terms(line)}
        if target.subject_terms.isdisjoint((*terms, *extract_terms(value))):
            return []
        evidence = Passage(target.evidence)._mask_values(target, value).strip()
        is_quoted = value == target.fact.value and evidence in text
        evidence = "\n".join(split_lines(evidence))
        statements = []
        for row, line in enumerate(lines):
            for match in re.finditer(VALUE, line):
                occurrence = Occurrence(lines, row, match.start())
                owner = binding.find_owner(occurrence, target, terms)
                # The session's own sentence states the fact by definition, however it is worded.
                is_evidence = is_quoted and occurrence.sentence.strip(" .!?。") in evidence
                if is_evidence and _has_subject_nearby(occurrence, target, owner):
                    statements.append(_build_statement(occurrence, target))
                elif owner == "subject" and not binding.is_other_attribute(
                    occurrence, target, value
                ):
                    holds = _is_asserted(occurrence, target, OTHER_VERSION in text)
                    statements.append(
                        _build_statement(occurrence, target) if holds else Statement(holds=False)
                    )
        return statements


def _has_subject_nearby(occurrence: Occurrence, target: Target, owner: binding.Owner) -> bool:
    text = occurrence.sentence if owner == "sibling" else occurrence.surroundings
    return binding.names_subject(text.replace(VALUE, f" {target.fact.value} "), target)


def _is_asserted(occurrence: Occurrence, target: Target, has_other_version: bool) -> bool:
    if supersession.is_superseded(occurrence, target, has_other_version):
        return False
    if target.fact.prohibition:
        return polarity.is_forbidden(occurrence, target)
    return not polarity.is_denied(occurrence, target)


def _build_statement(occurrence: Occurrence, target: Target) -> Statement:
    if not target.fact.outdated:
        return Statement(holds=True)
    texts = (
        occurrence.sentence,
        occurrence.line,
        *occurrence.headers,
        *occurrence.earlier_sentences,
    )
    timestamp = next(filter(None, map(find_timestamp, texts)), ())
    return Statement(True, supersession.is_marked_current(occurrence, target), timestamp)
