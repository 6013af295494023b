"""The ledger: an append-only tree of entries, with a pointer to the current leaf."""

import json
from collections.abc import Iterable, Iterator
from io import BytesIO

import msgspec

from afterfold.errors import InputError
from afterfold.ledger.entries import Entry, Header, OtherEntry, format_timestamp

FORMAT_VERSION = 3


def format_entry_id(number: int) -> str:
    """Return the id of the entry with the 1-based index `number`."""
    return f"{number:08x}"


class Ledger:
    """A tree of entries. Initial `entries` must already have ids and no parent cycle."""

    def __init__(self, entries: Iterable[Entry] = (), header: Header | None = None) -> None:
        self.header = header or Header(FORMAT_VERSION, "afterfold", cwd=".")
        self.entries = list(entries)
        self.leaf = self.entries[-1].id if self.entries else None
        self.skipped_lines = 0
        self._by_id = {entry.id: entry for entry in self.entries}

    def __contains__(self, entry_id: str) -> bool:
        return entry_id in self._by_id

    def __getitem__(self, entry_id: str) -> Entry:
        if entry_id not in self._by_id:
            raise InputError(f"The ledger has no entry '{entry_id}'.")
        return self._by_id[entry_id]

    def append(self, entry: Entry) -> str:
        """Assign `entry` the next id, add it as a child of the leaf, and return the new leaf id."""
        number = len(self.entries) + 1
        while format_entry_id(number) in self._by_id:
            number += 1
        entry.id, entry.parent_id = format_entry_id(number), self.leaf
        self.entries.append(entry)
        self._by_id[entry.id] = entry
        self.leaf = entry.id
        return entry.id

    def move_leaf(self, entry_id: str | None) -> None:
        """Make `entry_id` the leaf; None starts a new root. Raises `InputError` if unknown."""
        self.leaf = None if entry_id is None else self[entry_id].id

    def iter_ancestors(self, entry_id: str | None) -> Iterator[Entry]:
        """Yield the entry `entry_id` and its ancestors, up to a root or a missing parent."""
        while entry_id and (entry := self._by_id.get(entry_id)):
            yield entry
            entry_id = entry.parent_id

    def fork(self, entry_id: str | None = None) -> "Ledger":
        """Return a new ledger of the path from the root to `entry_id`, by default the leaf."""
        tip = self.leaf if entry_id is None else self[entry_id].id
        header = msgspec.structs.replace(self.header, id=f"{self.header.id}-{tip or 'root'}")
        return Ledger(reversed(list(self.iter_ancestors(tip))), header)

    def to_bytes(self) -> bytes:
        """Return a pi file of version 3. The format stores no leaf: readers use the last entry."""
        started = self.entries[0].timestamp if self.entries else format_timestamp(0)
        header = msgspec.structs.replace(
            self.header, version=FORMAT_VERSION, timestamp=self.header.timestamp or started
        )
        buffer = BytesIO()  # unlike `join`, it does not hold every line a second time
        buffer.writelines(map(_encode_line, [header, *self.entries]))
        return buffer.getvalue()


def _encode_line(record: Header | Entry) -> bytes:
    value: object = record
    if isinstance(record, OtherEntry):
        value = record.fields | {"id": record.id, "parentId": record.parent_id}
    try:
        return msgspec.json.encode(value) + b"\n"
    except UnicodeEncodeError:  # a lone surrogate can be written only as an escape
        return json.dumps(msgspec.to_builtins(value)).encode() + b"\n"
