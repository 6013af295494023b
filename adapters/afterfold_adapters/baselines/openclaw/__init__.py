"""OpenClaw's memory design, on the baseline's Markdown store."""

from collections.abc import Mapping
from typing import Any

from afterfold_adapters.protocol import Track
from afterfold_adapters.spec import BackendSpec, UsageProfile


def _get_skip_reason(track: Track, options: Mapping[str, Any]) -> str | None:
    return "A model chooses what it saves. Name one with --model." if track == "verbatim" else None


SPEC = BackendSpec(
    "openclaw",
    "Markdown notes that a model saves before each compaction, with OpenClaw's hybrid search",
    "afterfold_adapters.baselines.openclaw.backend:OpenClaw",
    options={"min_score": 0.35},
    departures={
        "model": (
            "The design of OpenClaw 2026.9.6 with our own prompt and BM25, not OpenClaw itself.",
            "One call saves what is new since the last, before a compaction or a session's end.",
            "That call also fills MEMORY.md: there is no dreaming, and no saving in mid-turn.",
            "Hits are whole chunks. File names, importance and trigger phrases play no part.",
        )
    },
    get_skip_reason=_get_skip_reason,
    reads_whole_context=True,
    usage_profile=UsageProfile(0.036, 1018),
)
