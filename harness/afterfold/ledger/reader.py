"""Reads pi files of versions 1 to 3 into a ledger. The file is never changed."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, cast, get_args

import msgspec

from afterfold.ledger.entries import CompactionEntry, Entry, Header, OtherEntry
from afterfold.ledger.lines import Lines, open_lines
from afterfold.ledger.messages import Block, Message
from afterfold.ledger.tree import FORMAT_VERSION, Ledger, format_entry_id

_decode_entry = msgspec.json.Decoder(Entry).decode


def _get_tags(union: Any) -> tuple[str, ...]:
    return tuple(each.__struct_config__.tag for each in get_args(union) if each is not OtherEntry)


_ENTRY_TYPES, _ROLES, _BLOCK_TYPES = _get_tags(Entry), _get_tags(Message), _get_tags(Block)


def read_ledger(path: Path) -> Ledger:
    """Read the pi file at `path`. Malformed lines are skipped and counted in `skipped_lines`.

    Raises `InputError` if the file is unreadable, has no supported header or has a parent cycle.
    """
    with open_lines(path) as lines:
        return _Reader(lines).build_ledger()


class _Reader:
    def __init__(self, lines: Lines) -> None:
        self.lines = lines

    def build_ledger(self) -> Ledger:
        header = self._read_header()
        entries: list[Entry] = []
        line_numbers: dict[str, int] = {}
        has_ids = header.version > 1
        may_cycle = False
        for number, line in self.lines.numbered:
            entry: Entry | None
            try:
                entry = _decode_entry(line)
            except (ValueError, RecursionError):
                entry = self._parse_irregular_entry(number, line)
            if entry is None:
                continue
            if not has_ids:
                entry.id = format_entry_id(len(entries) + 1)
                entry.parent_id = entries[-1].id if entries else None
                if isinstance(entry, CompactionEntry):
                    index = (self.lines.parse_record(number, line) or {}).get("firstKeptEntryIndex")
                    if isinstance(index, int):
                        entry.first_kept_entry_id = format_entry_id(index)
            elif not entry.id:
                self.lines.skipped.add(number)
                continue
            elif entry.id in line_numbers or (
                entry.parent_id and entry.parent_id not in line_numbers
            ):
                may_cycle = True
            line_numbers[entry.id] = number
            entries.append(entry)
        ledger = Ledger(entries, header)
        ledger.skipped_lines = len(self.lines.skipped)
        if may_cycle and (cycle_id := _find_cycle(ledger)):
            raise self.lines.create_error(line_numbers[cycle_id], "the entry is its own ancestor")
        return ledger

    def _read_header(self) -> Header:
        for number, line in self.lines.numbered:
            if (record := self.lines.parse_record(number, line)) is None:
                continue
            if record.get("type") != "session" or "id" not in record:
                raise self.lines.create_error(
                    number, "not a pi transcript: it has no session header"
                )
            try:
                header = msgspec.convert(_drop_nulls(record), Header)
            except ValueError as error:
                raise self.lines.create_error(number, f"not a pi session header: {error}") from None
            if header.version > FORMAT_VERSION:
                cause = f"format version {header.version} is not one of 1 to 3"
                raise self.lines.create_error(number, cause)
            return header
        raise self.lines.create_error(1, "not a pi transcript: it holds no JSON record")

    def _parse_irregular_entry(self, number: int, line: bytes) -> Entry | None:
        if (record := self.lines.parse_record(number, line)) is None:
            return None
        if record.get("type") == "session":
            self.lines.skipped.add(number)
            return None
        if record.get("type") in _ENTRY_TYPES:
            try:
                return cast(Entry, msgspec.convert(_repair_record(record), Entry, strict=False))
            except ValueError:
                self.lines.skipped.add(number)
        # An unusable record stays in the tree, or its children would lose their ancestors.
        entry_id, parent_id, timestamp = (
            value if isinstance(value := record.get(key), str) else ""
            for key in ("id", "parentId", "timestamp")
        )
        return OtherEntry(record, id=entry_id, parent_id=parent_id or None, timestamp=timestamp)


def _drop_nulls(record: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in record.items() if value is not None}


def _repair_record(record: dict[str, Any]) -> dict[str, Any]:
    """Return `record` without what pi ignores, and with pi's defaults for missing fields."""
    entry: dict[str, Any] = {"replacement": None, "summary": "", "customType": ""}
    entry |= _normalise_content(record)
    for key in ("replacement", "systemMessage"):
        if isinstance(entry.get(key), dict):
            entry[key] = _normalise_content(entry[key])
    if isinstance(entry.get("message"), dict):
        defaults: dict[str, Any] = {
            "toolCallId": "",
            "toolName": "",
            "isError": False,
            "customType": "",
        }
        message = entry["message"] = defaults | _normalise_content(entry["message"])
        if message.get("role") == "hookMessage":  # its name until version 3
            message["role"] = "custom"
        elif message.get("role") not in _ROLES:
            message["role"] = "unknown"
        if not isinstance(message.get("timestamp"), int):
            message["timestamp"] = 0
        if isinstance(message.get("usage"), dict):
            message["usage"] = _drop_nulls(message["usage"] | {"cost": None})
    return entry


def _normalise_content(record: dict[str, Any]) -> dict[str, Any]:
    content = record.get("content") or []
    if isinstance(content, list):
        content = list(_iter_known_blocks(content))
    return _drop_nulls(record) | {"content": content}


def _iter_known_blocks(blocks: Iterable[Any]) -> Iterator[dict[str, Any]]:
    empty = dict.fromkeys(("text", "thinking", "data", "mimeType", "id", "name"), "")
    for block in blocks:
        if isinstance(block, dict) and block.get("type") in _BLOCK_TYPES:
            yield empty | {"arguments": {}} | _drop_nulls(block)


def _find_cycle(ledger: Ledger) -> str | None:
    """Return the id of an entry that is its own ancestor, if any. Visits each entry once."""
    first_reached_from: dict[str, int] = {}
    for walk, start in enumerate(ledger.entries):
        for entry in ledger.iter_ancestors(start.id):
            if entry.id in first_reached_from:
                if first_reached_from[entry.id] == walk:
                    return entry.id
                break
            first_reached_from[entry.id] = walk
    return None
