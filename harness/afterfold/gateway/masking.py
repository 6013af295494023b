"""Masks the parts of a request that differ between two runs of a cell: UUIDs and the clock."""

import re
from datetime import UTC, datetime, timedelta

# Starting at a fixed character lets the regex engine skip ahead; a lookbehind matches the prefix.
_UUID_PATTERNS = (
    re.compile(rb"-(?<=([0-9a-f]{8})-)[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}"),
    # Version 5 without hyphens, as LangMem names its memories.
    re.compile(rb"5(?<=\b([0-9a-f]{12})5)[0-9a-f]{3}[89ab][0-9a-f]{15}\b"),
)
_PLACEHOLDER = re.compile(rb"<afterfold-id-(\d+)>")
_DATETIME = re.compile(rb"(20\d\d-\d\d-\d\d)(?:[T ](\d\d):(\d\d)(?::(\d\d)(?:\.\d+)?)?( [AP]M)?)?")
_CLOCK_LABEL = re.compile(
    rb"(?i)(?:today is|today's date|(?:current|observation) date)(?: is)?(?:\\n|[\s:*])*\Z"
)
_LABEL_LENGTH = 40


class MaskedRequest:
    """The body of a request, with its UUIDs numbered in order of appearance.

    Attributes:
        bodies: That body, followed by a variant without wall-clock readings if it has any.

    Args:
        body: The JSON text of the request.
        started_at: When the run started. A later timestamp cannot be part of the run's input.
    """

    def __init__(self, body: bytes, started_at: datetime) -> None:
        self._indexes: dict[bytes, int] = {}
        body = self._replace_uuids(body, add_new=True)
        without_clock = _DATETIME.sub(
            lambda match: b"<now>" if _is_clock_reading(match, started_at) else match[0], body
        )
        self.bodies = [body] if without_clock == body else [body, without_clock]

    def mask_reply(self, reply: bytes) -> bytes:
        """Return `reply` with placeholders for this request's UUIDs."""
        return self._replace_uuids(reply, add_new=False) if self._indexes else reply

    def unmask_reply(self, reply: bytes) -> bytes:
        """Return a recorded `reply` with this request's UUIDs for its placeholders."""
        uuids = {b"%d" % index: uuid for uuid, index in self._indexes.items()}
        return _PLACEHOLDER.sub(lambda match: uuids.get(match[1], match[0]), reply)

    def _replace_uuids(self, text: bytes, add_new: bool) -> bytes:
        pieces, offset = [], 0
        matches = [match for pattern in _UUID_PATTERNS for match in pattern.finditer(text)]
        for match in sorted(matches, key=lambda match: match.start()):
            start = match.start(1)
            uuid = text[start : match.end()]
            if start >= offset and (add_new or uuid in self._indexes):
                index = self._indexes.setdefault(uuid, len(self._indexes))
                pieces += [text[offset:start], b"<afterfold-id-%d>" % index]
                offset = match.end()
        return b"".join([*pieces, text[offset:]])


def _is_clock_reading(match: re.Match[bytes], started_at: datetime) -> bool:
    """True for a UTC time within this run, and for today's date after a label such as "Today is".

    Workers run in UTC. Any other date is content, and distinguishes one request from another.
    """
    date, hour, minute, second, meridiem = match.groups()
    now = datetime.now(UTC)
    if hour is None:
        label_range = (max(0, match.start() - _LABEL_LENGTH), match.start())
        is_today = date.decode() == now.date().isoformat()
        return is_today and bool(_CLOCK_LABEL.search(match.string, *label_range))
    hours = int(hour) % 12 + 12 * (meridiem == b" PM") if meridiem else int(hour)
    timestamp = b"%s %02d:%s:%s" % (date, hours, minute, second or b"59")
    latest = now + timedelta(minutes=1)
    return f"{started_at:%F %T}" <= timestamp.decode() <= f"{latest:%F %T}"
