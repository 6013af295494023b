"""Cognee's hybrid context, which it renders as one prompt, as a list of hits."""

from collections.abc import Mapping
from typing import Any

from cognee.modules.retrieval.hybrid.context import format_passages
from cognee.modules.retrieval.hybrid.entities import format_entities
from cognee.modules.retrieval.utils.results import payload


def format_hybrid_hits(result: Mapping[str, Any]) -> list[str]:
    """Return the graph hits in `result` before its passages, one of which can fill the budget."""
    chunks, entities = result["chunks"], result["entities"]
    hits = [
        *(text for item in [*entities, *chunks] for text in payload(item).get("conflicts", [])),
        *(_strip_heading(format_entities([entity])) for entity in entities),
        *(fact["text"] for fact in result["facts"]),
        *(_strip_heading(format_passages([chunk])) for chunk in chunks),
    ]
    return list(dict.fromkeys(hits))


def _strip_heading(section: str) -> str:
    return section.partition("\n")[2]
