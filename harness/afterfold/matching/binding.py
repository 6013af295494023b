"""Decides whether an occurrence of a value belongs to the target's subject."""

import re
from collections.abc import Container, Iterator
from typing import Literal

from afterfold.matching import lexicon
from afterfold.matching.lexicon import OTHER_VERSION, SIBLING_VALUE, VALUE
from afterfold.matching.structure import Occurrence, split_phrases
from afterfold.matching.target import Name, Target
from afterfold.matching.terms import extract_terms
from afterfold.matching.values import is_date

Owner = Literal["subject", "sibling"] | None

_LITERAL = re.compile(r"[-/~#.]*[A-Za-z0-9_]+(?:[-./:@]+[A-Za-z0-9_]+)*")
_MAX_COMMON_DIGITS = 4
"""A longer number is too unlikely to occur by coincidence."""
_COUNTED_NOUN = re.compile(
    r" (?:[a-z]+ )??(?!times|does|this|always|means)[a-z]{2,}[^\Wsu]s\b"
    r"|-[a-z]{3,}|\s?[个個条條台份位行张張]\w\w"
)
_REPETITION = re.compile(r"times|often|tr(?:y|ie)|attempt|repe|restart|reruns?|factor|次", re.I)
_POSITION = re.compile(r"\b(?:line|row|page|step|item|column|attempt)s? $|第\s?$", re.I)
_METADATA_DATE = re.compile(
    rf"(?:(?:valid|created|updated)[ _]?at|\((?:recorded|created|noted|saved|as of))\W*{VALUE}"
    rf"|^\W*\[{VALUE}"
    rf"|{VALUE}\W+(?:the )?(?:user|assistant) (?:said|asked|mentioned|noted|discussed)",
    re.I,
)
_GRAMMATICAL_SUBJECT = re.compile(r"\W*((?:[\w-]+ ){1,4}?)(?:is|are|was|were|has|have|[a-z]+s)\b")


def find_owner(occurrence: Occurrence, target: Target, passage_terms: Container[str]) -> Owner:
    """Search outwards from the value, and return the first subject that is named."""
    if lexicon.RESPECTIVELY.search(occurrence.sentence):
        return "subject" if _is_paired_in_order(occurrence, target) else None
    distances: dict[str, int] = {}
    for terms, is_taken in _iterate_scopes(occurrence, target):
        for term in terms:
            distances.setdefault(term, len(distances))
        own = _match_name(target.names, target.sibling_names, distances, passage_terms)
        sibling = _match_name(target.sibling_names, target.names, distances, target.subject_terms)
        if _has_whole_name(target.names, own) and not _has_whole_name(
            target.sibling_names, sibling
        ):
            sibling = set()
        if sibling and not lexicon.SHARED.search(occurrence.phrase):
            nearest = min(own ^ sibling, key=distances.__getitem__, default=None)
            if nearest not in own:
                return "sibling"
        if own:
            return None if is_taken else "subject"
    return None


def is_other_attribute(occurrence: Occurrence, target: Target, value: str) -> bool:
    """Whether a number counts something that the query does not ask for, or a date is metadata."""
    if is_date(value):
        return bool(_METADATA_DATE.search(occurrence.sentence))
    if not (value.isdigit() and len(value) <= _MAX_COMMON_DIGITS and target.query):
        return False
    if lexicon.UNIT.match(occurrence.after.lstrip()):
        return target.is_unitless
    if occurrence.after.startswith(" times"):
        return not _REPETITION.search(f"{target.query} {target.evidence}")
    match = _COUNTED_NOUN.match(occurrence.after) or _POSITION.search(occurrence.before)
    if not match or not target.subject_terms.isdisjoint(extract_terms(match[0])):
        return False
    known_terms = target.attribute_terms | set(extract_terms(target.evidence))
    return (known_terms - target.subject_terms).isdisjoint(extract_terms(occurrence.phrase))


def has_competing_value(text: str, target: Target) -> bool:
    """Whether `text` has a sibling's value, or another literal of the same form as the value."""
    shape = _classify_literal(target.fact.value)
    return SIBLING_VALUE in text or any(
        shape
        and _classify_literal(literal) == shape
        and not target.subject_terms.issuperset(extract_terms(literal))
        for literal in _LITERAL.findall(text)
    )


def names_subject(text: str, target: Target) -> bool:
    """Whether `text` names the target's subject."""
    terms = set(extract_terms(text))
    return bool(_match_name(target.names, target.sibling_names, terms, terms))


def names_sibling(text: str, target: Target) -> bool:
    """Whether `text` names a sibling's subject."""
    terms = set(extract_terms(text))
    return bool(_match_name(target.sibling_names, target.names, terms, target.subject_terms))


def _classify_literal(literal: str) -> str:
    """Return a key that literals of one form share, or "" for a plain word."""
    if re.fullmatch(r"[\d.]+[a-zA-Z]{0,3}", literal) and literal.count(".") < 2:
        return "number"
    if re.fullmatch(r"v?\d[\d.]+", literal):
        return "version"
    if literal[0] in "-#" or "/" in literal:
        return "/" if "/" in literal else literal[0]
    marks = "".join(sorted(set(literal) & set("-_.:")))
    return (
        marks + "0" * literal[0].isdigit()
        if marks
        else "aA" * bool(re.search("[a-z][A-Z]", literal))
    )


def _iterate_scopes(occurrence: Occurrence, target: Target) -> Iterator[tuple[list[str], bool]]:
    """Yield each scope's terms, nearest first, and whether a subject there has another value."""
    before = extract_terms(occurrence.before)
    after = extract_terms(lexicon.CONTRAST.split(occurrence.after)[0])
    yield [*reversed(before), *after], False
    own_attributes = target.attribute_terms.intersection((*before, *after))
    has_own_subject = _has_own_subject(occurrence, target)

    def is_taken(text: str) -> bool:
        return has_own_subject or (
            has_competing_value(text, target)
            and not own_attributes.difference(extract_terms(text))
            and OTHER_VERSION not in text
            and not any(cue.search(text) for cue in (lexicon.NEGATION, lexicon.EARLIER))
            and not lexicon.CHANGE.search(occurrence.phrase)
            and not (target.fact.prohibition and lexicon.NEGATION.search(occurrence.phrase))
        )

    for text in occurrence.earlier_phrases:
        if not lexicon.ASIDE.match(text.strip()):
            yield _read_backwards(text), is_taken(text)
    for text in occurrence.later_phrases:
        is_contrast = has_competing_value(text, target) and not lexicon.NEGATION.search(text)
        yield _read_backwards(text), is_contrast and not lexicon.PRONOUN.search(text)
    for text in occurrence.children:
        yield _read_backwards(text), False
    for sentence in (*occurrence.earlier_clauses, *occurrence.earlier_sentences):
        is_linked = OTHER_VERSION in sentence or _refers_back(occurrence, target)
        for text in reversed(split_phrases(sentence)):
            yield _read_backwards(text), is_taken(sentence) or not is_linked
    for header in occurrence.headers:
        yield _read_backwards(header), _has_other_modifier(before, target)
    if lexicon.PRONOUN.search(" ".join(occurrence.next_sentence.split()[:3])[:20]):
        yield _read_backwards(occurrence.next_sentence), is_taken(occurrence.next_sentence)
    for text in occurrence.later_fields:
        yield _read_backwards(text), is_taken(text)


def _read_backwards(text: str) -> list[str]:
    return list(reversed(extract_terms(lexicon.CONTRAST.split(text)[0])))


def _refers_back(occurrence: Occurrence, target: Target) -> bool:
    """Whether the value's sentence refers to what came before it."""
    sentence = occurrence.sentence
    terms = set(extract_terms(sentence))
    return (
        len(terms) <= 2 - (not occurrence.sentence_before.strip())
        or ":" in sentence
        or not re.search("[a-z]{2} [a-z]{2}", sentence)  # Chinese omits its pronouns.
        or OTHER_VERSION in sentence
        or not terms.isdisjoint(target.attribute_terms | target.subject_terms)
        or not terms.isdisjoint(lexicon.NEUTRAL_TERMS - lexicon.GENERIC_TERMS)
        or any(cue.search(sentence) for cue in (lexicon.PRONOUN, lexicon.CHANGE))
    )


def _has_own_subject(occurrence: Occurrence, target: Target) -> bool:
    """Whether the value's phrase is about something other than the target's subject."""
    if _has_other_modifier(extract_terms(occurrence.before), target):
        return True
    match = _GRAMMATICAL_SUBJECT.match(occurrence.before)
    if not match or re.search(r"(?:ed|ing) ", match[1]) or lexicon.PRONOUN.search(match[1]):
        return False
    terms = set(extract_terms(match[1]))
    known_terms = target.subject_terms | target.attribute_terms | lexicon.NEUTRAL_TERMS
    return bool(terms) and terms.isdisjoint(known_terms)


def _has_other_modifier(terms: tuple[str, ...], target: Target) -> bool:
    """Whether `terms` begin like "session cache" when the subject is "price cache"."""
    heads = {name[-1] for name in target.names if len(name) > 1}
    known_terms = target.subject_terms | target.attribute_terms | lexicon.NEUTRAL_TERMS
    # Bigrams overlap, so the second word of Chinese text is its third term.
    head_index = 1 if "".join(terms[:1]).isascii() else 2
    return len(terms) > head_index and terms[head_index] in heads and terms[0] not in known_terms


def _has_whole_name(names: frozenset[Name], terms: set[str]) -> bool:
    return any(map(terms.issuperset, names))


def _match_name(
    names: frozenset[Name],
    competitors: frozenset[Name],
    terms: Container[str],
    passage_terms: Container[str],
) -> set[str]:
    """Return the terms of every name that `terms` identify.

    A name may lack generic terms, and terms that it shares with a competitor.
    """
    matched: set[str] = set()
    for name in names:
        found = {term for term in name if term in terms}
        if missing := set(name) - found:
            if found <= lexicon.GENERIC_TERMS or any(found <= set(other) for other in competitors):
                continue
            missing -= lexicon.GENERIC_TERMS
            shared = {term for term in missing if any(term in other for other in competitors)}
            absent = {term for term in missing if term not in passage_terms}
            if len(missing - shared) > (len(found) > 2) or 2 * len(absent) > len(found):
                continue
        matched |= found
    return matched


def _is_paired_in_order(occurrence: Occurrence, target: Target) -> bool:
    """In "A and B are x and y respectively", the nth subject owns the nth value."""
    phrases = [
        part for text in split_phrases(occurrence.sentence) for part in re.split("[和与與]", text)
    ]
    values = [text for text in phrases if VALUE in text or has_competing_value(text, target)]
    index = next(index for index, text in enumerate(values) if VALUE in text)
    start = max(0, phrases.index(values[0]) - len(values) + 1)
    terms, all_terms = map(extract_terms, (phrases[start + index], occurrence.sentence))
    return bool(_match_name(target.names, target.sibling_names, terms, all_terms))
