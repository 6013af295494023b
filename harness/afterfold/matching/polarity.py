"""Decides whether a text denies or forbids an occurrence of a value."""

import re
from itertools import takewhile

from afterfold.matching import lexicon
from afterfold.matching.binding import has_competing_value, names_sibling, names_subject
from afterfold.matching.lexicon import DESTINATION, OTHER_VERSION, VALUE
from afterfold.matching.structure import Occurrence, split_phrases
from afterfold.matching.target import Target
from afterfold.matching.terms import extract_terms

_LIST_SEPARATOR = re.compile(r"(?:[,、]\W*(?:\S+ )?(?:n?or)|[,、]|\band)\W*$")
_PREFERENCE = re.compile(r"\b(?:to|by|favou?r of|for)\W*$")
"""Ends "reverted to X" and "rejected Y in favour of X", which dismiss something other than X."""
_PREDICATE_END = re.compile(
    r"[:(\"#]|\b(?:to|that|which|for|with|as)\b|^\W*not\b(?! \w+ed\b)|^\s*而[不非]", re.I
)
"""After the value, this starts a message or a subordinate clause with its own negations."""
_EXCEPTION = re.compile(r"without|except|other than")
_NEGATED_PRONOUN = re.compile(r"\W*(?:it|that|this|which) (?:\w+ )?(?:not|never|\w+n['’]t)\b", re.I)
_BACK_REFERENCE = re.compile(r"\b(?:it|there|that|again)\b|[^\0-~]")


def is_denied(occurrence: Occurrence, target: Target) -> bool:
    """Whether the value is dismissed, only a possibility, or negated."""
    before, after = _get_predicate(occurrence, target)
    comments = _list_comments(occurrence, target)
    phrase = after if _PREFERENCE.search(before) else before + VALUE + after
    if any(target.has_cue(lexicon.DISMISSAL, t) for t in (phrase, *occurrence.labels, *comments)):
        return True
    is_bare = not extract_terms(occurrence.after)
    if is_bare and any(target.has_cue(lexicon.ENUMERATION, label) for label in occurrence.labels):
        return True
    is_hedged = target.has_cue(lexicon.HEDGE, before + VALUE + " ".join(after.split(" ")[:6]))
    replies = (*comments, occurrence.next_sentence)
    if (is_hedged or occurrence.is_question) and not any(map(lexicon.CONFIRMATION.search, replies)):
        return True
    if target.is_negative:
        return False
    if any(target.has_cue(lexicon.PROHIBITION, label) for label in occurrence.labels):
        return True
    if any(_NEGATED_PRONOUN.match(text) and names_subject(text, target) for text in comments):
        return not names_subject(occurrence.sentence_before + occurrence.after, target)
    scopes = (before.split(": ")[-1], _PREDICATE_END.split(after)[0])
    last_words = " ".join(re.sub(r"(?i)^\W*without", "", before).split()[-5:])
    is_excluded = target.has_cue(lexicon.EXCLUSION, last_words) and not DESTINATION.search(before)
    if any(target.has_cue(lexicon.NEGATION, scope) for scope in scopes):
        # A double negation asserts the value: "cannot be merged without X".
        return not (is_excluded and _EXCEPTION.search(last_words))
    return is_excluded


def is_forbidden(occurrence: Occurrence, target: Target) -> bool:
    """Whether the text forbids the value and does not repeal the prohibition."""
    before, after = _get_predicate(occurrence, target)
    phrase = before + VALUE + re.split(r"\bto avoid \w|\bwithout\b", after)[0]
    comments = _list_comments(occurrence, target)
    if (
        occurrence.is_question
        or lexicon.PERMISSION.search(phrase)
        or re.search(r"(?:without|other than)\W*$", before)
        or any(map(lexicon.REPEAL.search, (phrase, *comments)))
    ):
        return False

    def is_about_value(comment: str) -> bool:
        terms = set(extract_terms(lexicon.PROHIBITION.sub("", comment)))
        is_on_topic = not terms or terms & (target.subject_terms | target.attribute_terms)
        return bool(is_on_topic or _BACK_REFERENCE.search(comment))

    texts = (phrase, *occurrence.labels, *filter(is_about_value, comments))
    return any(lexicon.PROHIBITION.search(lexicon.FALSE_NEGATION.sub("", text)) for text in texts)


def _get_predicate(occurrence: Occurrence, target: Target) -> tuple[str, str]:
    """Return the phrase before and after the value. A list item shares the list's verb."""
    before = occurrence.before
    if _LIST_SEPARATOR.search(occurrence.clause_before) and not extract_terms(occurrence.after):
        for phrase in occurrence.earlier_phrases:
            if not has_competing_value(phrase, target) and len(phrase.split()) > 1:
                before = phrase + before if phrase is occurrence.earlier_phrases[-1] else before
                break
            before = phrase + before
    before = re.split(rf"{OTHER_VERSION}(?!\W*(?:n?or\b|$))", before)[-1]
    after = "" if OTHER_VERSION in occurrence.after else occurrence.after
    return lexicon.FALSE_NEGATION.sub("", before), lexicon.FALSE_NEGATION.sub("", after)


def _list_comments(occurrence: Occurrence, target: Target) -> list[str]:
    """Return the following phrases, up to the first that is about another value or subject."""

    def is_comment(text: str) -> bool:
        return not (
            OTHER_VERSION in text
            or has_competing_value(text, target)
            or names_sibling(text, target)
        )

    phrases = list(occurrence.later_phrases)
    following = split_phrases(occurrence.next_sentence)
    if following and lexicon.PRONOUN.match(following[0].strip()) and following[0].count(" ") < 7:
        phrases += following
    return list(takewhile(is_comment, [occurrence.after, *phrases[:3]]))[1:]
