"""String helpers for findings, tables and messages."""

import re


def sanitize_line(text: str) -> str:
    """Replace control characters with spaces, since `text` may quote a backend or a model."""
    return "".join(character if character.isprintable() else " " for character in text)


def join_names(names: list[str]) -> str:
    """Format a non-empty list as "a, b and c"."""
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def pluralize_noun(noun: str) -> str:
    """Return the plural of a regular noun."""
    return re.sub(r"(?<=[^aeiou])y$", "ie", noun) + "s"


def format_count(count: int, noun: str) -> str:
    """Format as "1 seed" or "1,200 seeds"."""
    return f"{count:,} {noun if count == 1 else pluralize_noun(noun)}"
