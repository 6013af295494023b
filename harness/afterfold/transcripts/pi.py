"""Reads a transcript of pi, or of OpenClaw, which uses pi's format."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from afterfold.ledger import (
    AssistantMessage,
    BranchSummaryEntry,
    CompactionEntry,
    Ledger,
    MessageEntry,
    OtherEntry,
    ToolResultMessage,
    Usage,
    read_ledger,
)
from afterfold.ledger.entries import parse_timestamp
from afterfold.transcripts.transcript import SkipCounts, Transcript
from afterfold.transcripts.turns import Turn


def read_transcript(path: Path) -> Transcript:
    """Return the transcript in `path`. Raises `InputError` if the file is unreadable."""
    ledger = read_ledger(path)
    skipped = SkipCounts(
        broken_lines=ledger.skipped_lines,
        other_records=sum(isinstance(entry, OtherEntry) for entry in ledger.entries),
        missing_parents=sum(e.parent_id not in ledger for e in ledger.entries if e.parent_id),
    )
    return Transcript(path, "pi", ledger, skipped, _find_turns(ledger))


def _find_turns(ledger: Ledger) -> Iterator[tuple[str | None, Turn]]:
    """A summary's or a tool's request names no model, so it gets the latest reply's."""
    reply = AssistantMessage([], provider="", model="")
    for entry in ledger.entries:
        reply_id, usage, fields = None, None, dict[str, Any]()
        match entry:
            case MessageEntry(message=AssistantMessage() as reply):
                reply_id, usage = entry.id, reply.usage
            case MessageEntry(message=ToolResultMessage() as result):
                usage = _parse_usage(result.usage)
            case CompactionEntry() | BranchSummaryEntry():
                usage = _parse_usage(entry.usage)
            case OtherEntry(fields={"type": "usage"} as fields):
                usage = _parse_usage(fields.get("usage"))
        if usage:
            turn = Turn(
                (entry.id, entry.timestamp, usage.input, usage.cache_read, usage.output),
                parse_timestamp(entry.timestamp),
                str(fields.get("model", reply.model)),
                str(fields.get("provider", reply.provider)),
                usage.input,
                usage.cache_read,
                usage.cache_write,
                usage.output,
                usage.cache_write_1h or 0,
                # pi records 0 for a model that it has no price for.
                usage.cost if usage.cost.total > 0 else None,
            )
            yield reply_id, turn


def _parse_usage(usage: Any) -> Usage | None:
    try:
        return msgspec.convert(usage, Usage) if usage else None
    except ValueError:
        return None
