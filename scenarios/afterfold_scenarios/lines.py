"""Searches a text for many lines in one pass."""

from collections.abc import Iterable

from ahocorasick_rs import AhoCorasick

from afterfold_scenarios.schema import normalise_whitespace


class LineMatcher:
    """Finds `lines`, which must be non-empty and have normalised whitespace."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._automaton = AhoCorasick(list(set(lines)), store_patterns=True)

    def find_lines(self, text: str) -> list[str]:
        """Return each occurrence of a line in `text`, whatever the text's whitespace."""
        return self._automaton.find_matches_as_strings(normalise_whitespace(text), overlapping=True)
