"""The tools, memory blocks and input of Letta's agent on the `model` track."""

from collections.abc import Iterator, Sequence
from typing import Any

from afterfold_adapters import Event

TOOLS = ["archival_memory_insert", "archival_memory_search"]
"""Letta no longer attaches these by default."""

_PERSONA = (
    "I keep the long-term memory of a coding agent. Each message that I get is the next part of"
    " its session, which I do not answer or act on. The agent will forget the session, and will"
    " then see only my other memory blocks and what it finds in my archival memory. I put the few"
    " things that it always needs in the blocks, and keep them short and up to date. I put"
    " anything else that it may need later in archival memory, as notes that stand alone and keep"
    " names and values exact. When I have saved what matters, I end my turn."
)


def build_memory_blocks(limit: int) -> list[dict[str, Any]]:
    """Return the initial blocks. Each writable one holds `limit` characters."""
    project = "The project being worked on: its goals, rules, decisions and current state."
    return [
        {"label": "persona", "value": _PERSONA, "read_only": True},
        {"label": "human", "value": "", "limit": limit},
        {"label": "project", "value": "", "limit": limit, "description": project},
    ]


def format_transcripts(events: Sequence[Event], max_characters: int) -> Iterator[str]:
    """Yield `events` as text, in parts of about `max_characters`. Letta has no tool role."""
    part = ""
    for event in events:
        full_text = event.full_text
        for text in (
            event.chunks if len(full_text) > max_characters else filter(str.strip, [full_text])
        ):
            entry = f"{event.role} ({event.at:%Y-%m-%d %H:%M}): {text}\n\n"
            if part and len(part) + len(entry) > max_characters:
                yield part
                part = ""
            part += entry
    if part:
        yield part
