"""How many of the identifiers that a compaction removed reached its summary."""

from collections.abc import Iterable
from string import ascii_letters, ascii_lowercase, ascii_uppercase, digits

from msgspec import Struct

from afterfold.ledger import (
    AssistantMessage,
    Entry,
    MessageEntry,
    ToolResultMessage,
    UserMessage,
    join_text_blocks,
)

_WORD_BYTES = f"{ascii_letters}{digits}_".encode()
_ONLY_WORDS = bytes(byte if byte in _WORD_BYTES else ord(" ") for byte in range(256))
_SHAPES = bytes.maketrans(
    f"{ascii_lowercase}{digits}{ascii_uppercase}".encode(), b"a" * 36 + b"A" * 26
)


class Retention(Struct):
    kept: int
    of: int


class IdentifierRetention(Struct):
    """Distinct camelCase and snake_case identifiers, by the role that wrote them."""

    user: Retention
    assistant: Retention
    tool: Retention


def measure_retention(removed: Iterable[Entry], summary: str) -> IdentifierRetention:
    """Count the identifiers in the `removed` messages, and those of them that `summary` has."""
    words = {role: set[bytes]() for role in (UserMessage, AssistantMessage, ToolResultMessage)}
    for entry in removed:
        if isinstance(entry, MessageEntry):
            message = entry.message
            if isinstance(message, UserMessage | AssistantMessage | ToolResultMessage):
                words[type(message)].update(_split_words(join_text_blocks(message.content, "\n")))
    in_summary = set(_split_words(summary))
    counts = (map(_count_identifiers, (each & in_summary, each)) for each in words.values())
    return IdentifierRetention(*(Retention(*pair) for pair in counts))


# These two see most of a transcript, and take a fraction of a regular expression's time.
def _split_words(text: str) -> list[bytes]:
    return text.encode("ascii", "replace").translate(_ONLY_WORDS).split()


def _count_identifiers(words: set[bytes]) -> int:
    """Mark each case or underscore boundary, delete the rest, and count the marked words."""
    shapes = b" ".join([b"", *words]).translate(_SHAPES)
    shapes = shapes.replace(b"aA", b"!!").lower().replace(b"a_a", b"!!!")
    return shapes.translate(None, b"a_").count(b" !")
