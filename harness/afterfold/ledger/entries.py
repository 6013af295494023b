"""The records of a ledger, one per line of its file."""

from datetime import UTC, datetime, timedelta
from typing import Any

from msgspec import UNSET

from afterfold.ledger.messages import Content, Message, Record, SystemMessage

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)


def format_timestamp(at_ms: int) -> str:
    """Format Unix milliseconds as an ISO 8601 UTC timestamp."""
    time = _EPOCH + at_ms * _MILLISECOND
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def parse_timestamp(timestamp: str) -> int:
    """Return an ISO 8601 `timestamp` as Unix milliseconds, or 0 if it is invalid."""
    try:
        return (datetime.fromisoformat(timestamp) - _EPOCH) // _MILLISECOND
    except (TypeError, ValueError):
        return 0


class Header(Record, tag="session", omit_defaults=False):
    version: int = 1
    id: str = ""
    timestamp: str = ""
    cwd: str = ""


class _Entry(Record, kw_only=True, omit_defaults=False):
    # `Ledger.append` fills in both ids.
    id: str = ""
    parent_id: str | None = None
    timestamp: str = ""


class MessageEntry(_Entry, tag="message"):
    message: Message


class CompactionEntry(_Entry, tag="compaction"):
    summary: str
    first_kept_entry_id: str | None = None
    tokens_before: int = 0
    details: Any = None
    from_hook: bool = False
    system_message: SystemMessage | None = None
    usage: Any = UNSET


class BranchSummaryEntry(_Entry, tag="branch_summary"):
    summary: str
    from_id: str | None = None
    details: Any = None
    from_hook: bool = False
    usage: Any = UNSET


class CustomMessageEntry(_Entry, tag="custom_message"):
    custom_type: str
    content: Content
    display: bool = True


class Replacement(Record):
    content: Content


class ContextEditEntry(_Entry, tag="context_edit"):
    """Replaces the content of an entry in the context, or hides it when given None."""

    target_id: str
    replacement: Replacement | None


class OtherEntry(_Entry, tag="other"):
    """A record that never enters the context, such as a label or a change of model."""

    fields: dict[str, Any]


Entry = (
    MessageEntry
    | CompactionEntry
    | BranchSummaryEntry
    | CustomMessageEntry
    | ContextEditEntry
    | OtherEntry
)
