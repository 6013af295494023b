"""Decides whether a text marks an occurrence of a value as past or as current."""

import re

from afterfold.matching import lexicon
from afterfold.matching.lexicon import DESTINATION, OTHER_VERSION, VALUE
from afterfold.matching.structure import Occurrence
from afterfold.matching.target import Target

_ARROW = r"-+>|=>|→|to|with|[改换換][为為成]|到"
_TRANSITION = re.compile(
    rf"{VALUE}[^\s,]*(?: \w+)? ?(?:{_ARROW})\W*?{OTHER_VERSION}"
    rf"|{VALUE}[^,{OTHER_VERSION}]*(?:, (?:which|but it) [\w ]*)?"
    r"(?:replaced|superseded)[ _](?:by|with)"
    rf"|{OTHER_VERSION}\W*over\W*{VALUE}|{VALUE}~~",
    re.I,
)
_ORIGIN = re.compile(rf"\bfrom\W*{VALUE}\S*(?: \w+)? to\b|[从從由]\s*{VALUE}.{{0,4}}[到为為至]")
_METADATA_FIELD = re.compile(r"\W*\w+_(?:at|to)\b")
_REMARK = re.compile(r"\((?:previously|formerly) .*")
_DISABLED_LINE = re.compile(r"-(?!\s?\w)|-[a-zA-Z]|\s*(?:#|//).*=")
"""A line that a diff removes, or an assignment that is commented out."""


def is_superseded(occurrence: Occurrence, target: Target, has_other_version: bool) -> bool:
    """Whether the value is marked as past. Weak markers count only if `has_other_version`."""
    if _TRANSITION.search(occurrence.sentence):
        return True
    if _ORIGIN.search(occurrence.phrase):
        return target.has_cue(lexicon.CHANGE, occurrence.sentence)
    # A marker between two versions of the value belongs to the second.
    before = occurrence.before.rpartition(OTHER_VERSION)[2]
    after = "" if OTHER_VERSION in occurrence.after else _REMARK.sub("", occurrence.after)
    is_destination = DESTINATION.search(before) and lexicon.CHANGE.search(occurrence.before)
    metadata = filter(_METADATA_FIELD.match, occurrence.later_phrases)
    texts = [f"{before}{VALUE}{after}", *metadata, *occurrence.labels]
    if any(target.has_cue(lexicon.OBSOLETE, text) for text in texts):
        return not is_destination or bool(lexicon.OBSOLETE.search(" ".join([after, *texts[1:]])))
    if not has_other_version:
        return False
    if _DISABLED_LINE.match(occurrence.line) or occurrence.is_old_text:
        return True
    last_words = " ".join(before.split()[-2:])[-16:]
    is_replaced = lexicon.REPLACED.search(last_words) and (
        OTHER_VERSION in occurrence.sentence or "from" not in last_words
    )
    is_earlier = any(target.has_cue(lexicon.EARLIER, text) for text in texts)
    return bool(is_replaced or is_earlier) and not is_destination


def is_marked_current(occurrence: Occurrence, target: Target) -> bool:
    """Whether the value is presented as the result of a change."""
    introductions = (*occurrence.earlier_phrases[:2], *occurrence.labels)
    texts = (occurrence.phrase, *(text for text in introductions if OTHER_VERSION not in text))
    return any(target.has_cue(lexicon.CHANGE, text) for text in texts)
