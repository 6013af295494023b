"""Finds the earlier files of a Codex rollout that is continued through `history_base`."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from afterfold.errors import InputError
from afterfold.transcripts.builder import decode_records
from afterfold.transcripts.files import open_transcript

_SESSION_DIRECTORIES = ("sessions", "archived_sessions")


class Page(NamedTuple):
    """The records of `path` whose ordinal is below `end_ordinal`."""

    path: Path
    end_ordinal: float


class _HistoryBase(Struct):
    thread_id: str
    end_ordinal_exclusive: int


class _SessionMeta(Struct):
    history_base: _HistoryBase | None = None


class _FirstRecord(Struct):
    ordinal: int = 0
    payload: _SessionMeta | None = None

    @property
    def history_base(self) -> _HistoryBase | None:
        return self.payload.history_base if self.payload else None


def find_pages(path: Path) -> tuple[list[Page], bool]:
    """Return the pages of the history that ends in `path`, oldest first, and whether all exist."""
    pages, record = [Page(path, math.inf)], _read_first_record(path)
    while base := record.history_base:
        used = {page.path.resolve() for page in pages}
        candidates = [
            (first, candidate)
            for candidate, first in _find_thread_files(path, base.thread_id)
            if first.ordinal < base.end_ordinal_exclusive and candidate.resolve() not in used
        ]
        if not candidates:
            return pages, False
        record, base_path = max(candidates, key=lambda candidate: candidate[0].ordinal)
        pages.insert(0, Page(base_path, base.end_ordinal_exclusive))
    return pages, True


def _read_first_record(path: Path) -> _FirstRecord:
    with open_transcript(path) as lines:
        return next(decode_records(lines, _FirstRecord), _FirstRecord())


def _find_thread_files(path: Path, thread_id: str) -> Iterator[tuple[Path, _FirstRecord]]:
    """Codex puts the thread's id in the name, and files its pages under different dates."""
    root = next((p for p in path.resolve().parents if p.name in _SESSION_DIRECTORIES), None)
    directories = [root.with_name(name) for name in _SESSION_DIRECTORIES] if root else [path.parent]
    for directory in directories:
        for candidate in sorted(directory.rglob("*.jsonl*")):
            if thread_id and thread_id in candidate.name:
                with suppress(InputError):
                    yield candidate, _read_first_record(candidate)
