"""The audits of many transcripts together, as frames and as text."""

import math
import textwrap
from collections.abc import Iterable
from functools import cached_property, partial
from os import PathLike
from typing import TYPE_CHECKING, Any

from msgspec import to_builtins

from afterfold.analysis.billing import SessionBill, compute_bill
from afterfold.analysis.text import format_count
from afterfold.ledger import Settings, load_settings
from afterfold.paths import expand_path
from afterfold.report.bill import FileCost, format_bills, format_dollars, rank_files
from afterfold.report.table import TERMINAL_WIDTH
from afterfold.transcripts.audit import FileAudit, PastCompaction, assign_rereads, audit_transcript
from afterfold.transcripts.discovery import TranscriptScanner
from afterfold.transcripts.recorded import RecordedSession, deduplicate_sessions, record_session

if TYPE_CHECKING:
    from pandas import DataFrame

AnyPath = str | PathLike[str]

_ROLES = {"user": "the user's", "assistant": "the assistant's", "tool": "the tools'"}
_DOLLARS = ("dollars", "reread_dollars", "expired_cache_dollars")
_COLUMNS = [f for f in PastCompaction.__struct_fields__ if f not in ("names_kept", "rereads")]


class Audit:
    """The result of `afterfold.audit`. It holds paths and counts, and no transcript text."""

    def __init__(
        self, records: list[FileAudit], bills: list[SessionBill], notices: list[str]
    ) -> None:
        self.records, self._bills, self.notices = records, bills, notices

    @cached_property
    def transcripts(self) -> "DataFrame":
        """One row for each transcript."""
        return _build_frame(
            {"transcript": record.path, "agent": record.agent, "entries": record.entries}
            | {f"context_{name}": value for name, value in to_builtins(record.context).items()}
            | {
                "compactions": len(record.compactions),
                "reread_files": sum(past.reread_files for past in record.compactions),
                "reread_tokens": sum(past.reread_tokens for past in record.compactions),
            }
            | to_builtins(record.skipped)
            | to_builtins(record.usage)
            | {name: math.nan if (d := getattr(record, name)) is None else d for name in _DOLLARS}
            for record in self.records
        )

    @cached_property
    def compactions(self) -> "DataFrame":
        """One row for each compaction. The last columns are shares of identifiers kept."""
        rows = (
            [record.path, *(getattr(past, name) for name in _COLUMNS), *_compute_shares(past)]
            for record in self.records
            for past in record.compactions
        )
        share_columns = [f"{role}_names_kept" for role in _ROLES]
        return _build_frame(rows, ["transcript", *_COLUMNS, *share_columns])

    @cached_property
    def files(self) -> "DataFrame":
        """One row for each file that was re-read, in descending order of tokens."""
        return _build_frame(rank_files(self._bills), list(FileCost._fields))

    def format_details(self) -> str:
        """Return a paragraph for each transcript, with its cost, context and compactions."""
        return "\n\n".join(map(_format_record, self.records))

    def __repr__(self) -> str:
        return format_bills(self._bills, self.notices)


def audit(paths: AnyPath | Iterable[AnyPath], pi_settings: AnyPath | None = None) -> Audit:
    """Measure the bill and the compactions in transcripts of pi, Claude Code or Codex CLI.

    Args:
        paths: Transcript files, or directories to search for them.
        pi_settings: pi's `settings.json` or a project directory, for predicting the next cut.

    Raises:
        InputError: A named file is unreadable, or no transcript was found.
    """
    settings = load_settings(expand_path(pi_settings)) if pi_settings else Settings()
    scanner = TranscriptScanner([paths] if isinstance(paths, str | PathLike) else paths)
    pairs = list(
        scanner.map_transcripts(partial(audit_transcript, settings=settings), parallel=True)
    )
    records, sessions = [record for record, _ in pairs], [session for _, session in pairs]
    bills = _compute_bills(sessions)
    assign_rereads(records, sessions)
    for record, bill in zip(records, bills, strict=True):
        record.usage, record.unpriced_models = bill.usage, sorted(bill.unpriced_tokens)
        if bill.is_complete:
            record.dollars, record.reread_dollars = bill.cost.total, bill.reread_dollars
            record.expired_cache_dollars = bill.expired_cache_dollars
    return Audit(records, bills, scanner.notices)


def summarise_transcripts(paths: Iterable[AnyPath]) -> str:
    """Return `repr(audit(paths))`, without the time that the records' details take."""
    scanner = TranscriptScanner(paths)
    sessions = list(scanner.map_transcripts(record_session, parallel=True))
    return format_bills(_compute_bills(sessions), scanner.notices)


def _compute_bills(sessions: list[RecordedSession]) -> list[SessionBill]:
    deduplicate_sessions(sessions)
    return list(map(compute_bill, sessions))


def _format_record(record: FileAudit) -> str:
    messages = format_count(record.context.messages, "message")
    cost = f"Cost: {format_dollars(record.dollars)}"
    if record.dollars:
        cost += (
            f", including {format_dollars(record.reread_dollars)} for re-reads and"
            f" {format_dollars(record.expired_cache_dollars)} for expired caches"
        )
    paragraphs = [
        f"{cost}.",
        f"The context now has {messages} and {record.context.tokens:,} tokens.",
    ]
    if record.agent == "pi" and (cut := record.next_cut):
        summarised = format_count(cut.summarised_messages + cut.prefix_messages, "message")
        paragraphs.append(f"If pi compacted now, it would summarise the oldest {summarised}.")
    elif record.agent == "pi":
        paragraphs.append("pi would not compact now: there is nothing old enough to summarise.")
    if not record.compactions:
        paragraphs.append("It has no compaction of its own.")
    paragraphs += [_format_compaction(*pair) for pair in enumerate(record.compactions, 1)]
    if skipped := str(record.skipped):
        paragraphs.append(f"Skipped: {skipped}.")
    wrapper = textwrap.TextWrapper(TERMINAL_WIDTH, "  ", "    ", break_on_hyphens=False)
    return "\n".join([f"{record.path} ({record.agent})", *map(wrapper.fill, paragraphs)])


def _format_compaction(number: int, past: PastCompaction) -> str:
    size = f", at {past.tokens_before:,} tokens," if past.tokens_before else ""
    text = (
        f"Compaction {number}{size} dropped lines of {format_count(past.dropped_files, 'file')}."
        f" The agent read {past.reread_files:,} of them again:"
        f" {format_count(past.reread_calls, 're-read')} of"
        f" {format_count(past.reread_tokens, 'token')}."
    )
    if past.is_microcompaction:
        return f"{text} It only cleared tool results, and wrote no summary."
    if not past.names_kept:
        return f"{text} The summary is encrypted or missing."
    text += (
        f" The summary has {format_count(past.summary_tokens, 'token')} and names"
        f" {past.dropped_files_named:,} of the dropped files."
    )
    shares = zip(_compute_shares(past), _ROLES.values(), strict=True)
    kept = ", ".join(f"{share:.0%} of {role}" for share, role in shares if share is not None)
    return f"{text} Identifiers that it keeps: {kept}." if kept else text


def _compute_shares(past: PastCompaction) -> list[float | None]:
    counts = (getattr(past.names_kept, role, None) for role in _ROLES)
    return [count.kept / count.of if count and count.of else None for count in counts]


def _build_frame(rows: Iterable[Any], columns: list[str] | None = None) -> "DataFrame":
    from pandas import DataFrame

    return DataFrame(list(rows), columns=columns)
