"""What compaction did to real transcripts, and what pi would do next."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from msgspec import Struct

from afterfold.ledger import (
    Settings,
    count_message_tokens,
    prepare_compaction,
    project_context,
)
from afterfold.transcripts.identifiers import IdentifierRetention, measure_retention
from afterfold.transcripts.recorded import RecordedReread, RecordedSession, record_session
from afterfold.transcripts.transcript import Agent, SkipCounts, Transcript, replace_unprintable
from afterfold.transcripts.turns import TokenUsage


class ContextSize(Struct):
    messages: int
    tokens: int
    """pi's own figure: the last usage that the provider reported, plus estimates since."""
    estimated_tokens: int
    """The sum of the messages' estimates alone."""


class NextCut(Struct):
    first_kept_index: int
    split_turn: bool
    summarised_messages: int
    prefix_messages: int
    read_files: list[str]
    modified_files: list[str]


class FileRereads(Struct):
    path: str
    tokens: int
    count: int = 1


class PastCompaction(Struct):
    index: int
    first_kept_index: int | None
    is_microcompaction: bool
    """Whether it cleared tool results and wrote no summary."""
    tokens_before: int
    summary_tokens: int
    dropped_files: int
    """How many files had lines, read or written, that it left out of the context."""
    dropped_files_named: int
    """How many of those its summary names."""
    names_kept: IdentifierRetention | None
    """None if the file holds no summary."""
    reread_files: int = 0
    reread_calls: int = 0
    reread_tokens: int = 0
    rereads: list[FileRereads] = []


class FileAudit(Struct):
    """An index counts the ledger's entries from 1: in a pi file, the records after the header."""

    path: str
    agent: Agent
    format_version: int | None
    entries: int
    skipped_lines: int
    skipped: SkipCounts
    context: ContextSize
    next_cut: NextCut | None
    """Where pi would cut, whichever agent wrote the file."""
    compactions: list[PastCompaction]
    """Those on the path to the last entry; abandoned branches are left out."""
    usage: TokenUsage = TokenUsage()
    """Without the requests that count under another transcript."""
    dollars: float | None = None
    """None if unknown. The next two are parts of it."""
    reread_dollars: float | None = None
    expired_cache_dollars: float | None = None
    unpriced_models: list[str] = []


def audit_transcript(
    transcript: Transcript, settings: Settings
) -> tuple[FileAudit, RecordedSession]:
    """Return the audit, which lacks its bill and re-reads, and the session that gives them.

    Raises:
        InputError: `transcript` is nested too deeply to measure.
    """
    index_by_id = {entry.id: index for index, entry in enumerate(transcript.ledger.entries, 1)}
    audit, session = _audit_context(transcript, settings, index_by_id), record_session(transcript)
    audit.compactions = list(_audit_compactions(transcript, session, index_by_id))
    return audit, session


def assign_rereads(audits: Sequence[FileAudit], sessions: Sequence[RecordedSession]) -> None:
    """List a shared compaction, with every branch's re-reads, under one of its files only."""
    rereads: defaultdict[Hashable, list[RecordedReread]] = defaultdict(list)
    for compaction in (each for session in sessions for each in session.compactions):
        rereads[compaction.key] += [read for read in compaction.rereads if not read.is_copy]
    for audit, session in zip(audits, sessions, strict=True):
        pairs = list(zip(audit.compactions, session.compactions, strict=True))
        audit.compactions = [past for past, recorded in pairs if not recorded.is_copy]
        for past, recorded in pairs:
            _set_rereads(past, rereads[recorded.key])


def _audit_context(
    transcript: Transcript, settings: Settings, index_by_id: dict[str, int]
) -> FileAudit:
    ledger = transcript.ledger
    projection = project_context(ledger, ledger.leaf)
    messages = projection.get_messages()
    next_cut = None
    if plan := prepare_compaction(projection, settings):
        next_cut = NextCut(
            index_by_id[plan.first_kept_entry_id],
            plan.is_split_turn,
            len(plan.history),
            len(plan.prefix),
            list(map(replace_unprintable, plan.files.read_files)),
            list(map(replace_unprintable, plan.files.modified_files)),
        )
    tokens = plan.tokens_before if plan else projection.count_tokens()
    return FileAudit(
        replace_unprintable(str(transcript.path)),
        transcript.agent,
        ledger.header.version if transcript.agent == "pi" else None,
        len(ledger.entries),
        transcript.skipped.broken_lines,
        transcript.skipped,
        ContextSize(len(messages), tokens, sum(map(count_message_tokens, messages))),
        next_cut,
        compactions=[],
    )


def _audit_compactions(
    transcript: Transcript, session: RecordedSession, index_by_id: dict[str, int]
) -> Iterator[PastCompaction]:
    entries, removed_end = transcript.entries, 0
    for compaction, recorded in zip(transcript.compactions, session.compactions, strict=True):
        first_kept, summary = compaction.first_kept_index, compaction.summary
        removed, removed_end = entries[removed_end:first_kept], max(removed_end, first_kept)
        has_kept_tail = first_kept < compaction.index and not recorded.is_microcompaction
        yield PastCompaction(
            index_by_id[entries[compaction.index].id],
            index_by_id[entries[first_kept].id] if has_kept_tail else None,
            recorded.is_microcompaction,
            recorded.tokens_before,
            recorded.summary_tokens,
            recorded.dropped_file_count,
            recorded.named_file_count,
            measure_retention(removed, summary) if summary else None,
        )


def _set_rereads(compaction: PastCompaction, reads: list[RecordedReread]) -> None:
    by_path: dict[str, FileRereads] = {}
    for read in reads:
        rereads = by_path.setdefault(read.path, FileRereads(read.path, 0, 0))
        rereads.tokens += read.tokens
        rereads.count += 1
    compaction.rereads, compaction.reread_files = list(by_path.values()), len(by_path)
    compaction.reread_calls = len({read.call_id for read in reads})
    compaction.reread_tokens = sum(read.tokens for read in reads)
