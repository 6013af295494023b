"""Recorded replies and embeddings, shared by all runs on this machine."""

import sqlite3
import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from afterfold.errors import InputError

FORMAT = 1

_TABLES = """
CREATE TABLE IF NOT EXISTS replies (key BLOB PRIMARY KEY, body BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB NOT NULL, tokens INTEGER);
CREATE TABLE IF NOT EXISTS whole_cells (key TEXT PRIMARY KEY);
"""

Vector = tuple[bytes, int | None]
"""Little-endian 32-bit floats, and the token count of the text."""


class Recordings:
    """The SQLite database in `directory`. It is thread-safe, and readable by its owner only.

    Raises:
        InputError: The database cannot be opened, or has a newer format.
    """

    def __init__(self, directory: Path) -> None:
        self.path = directory / "recordings.sqlite"
        self._lock = threading.Lock()
        try:
            directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            # SQLite does not wait for another process that is switching to WAL.
            with FileLock(directory / "open.lock"):
                _make_private(self.path)
                self._db = sqlite3.connect(self.path, timeout=60, check_same_thread=False)
                (version,) = self._db.execute("PRAGMA user_version").fetchone()
                if version > FORMAT:
                    raise InputError(f"{self.path} has format {version}. Upgrade afterfold.")
                self._db.executescript(
                    "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL;"
                    f"{_TABLES} PRAGMA user_version={FORMAT};"
                )
        except (sqlite3.Error, OSError) as error:
            raise InputError(f"Cannot open the recordings in {self.path}: {error}.") from None

    def get_reply(self, key: bytes) -> bytes | None:
        """Return the reply body recorded under `key`, if any."""
        row = self._fetch_row("SELECT body FROM replies WHERE key = ?", key)
        return row[0] if row else None

    def save_reply(self, keys: Iterable[bytes], body: bytes) -> None:
        """Record `body` under each of `keys`."""
        self._write_rows("INSERT OR REPLACE INTO replies VALUES (?, ?)", [(k, body) for k in keys])

    def delete_replies(self, keys: Iterable[bytes]) -> None:
        """Delete the replies recorded under `keys`."""
        self._write_rows("DELETE FROM replies WHERE key = ?", [(key,) for key in keys])

    def get_vector(self, key: bytes) -> Vector | None:
        """Return the embedding recorded under `key`, if any."""
        row = self._fetch_row("SELECT vector, tokens FROM vectors WHERE key = ?", key)
        return (row[0], row[1]) if row else None

    def save_vectors(self, vectors: dict[bytes, Vector]) -> None:
        """Record each embedding under its key."""
        rows = [(key, *vector) for key, vector in vectors.items()]
        self._write_rows("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)

    def is_job_recorded(self, job_key: str) -> bool:
        """Return whether every call of a job is recorded, so that it needs no server."""
        return self._fetch_row("SELECT 1 FROM whole_cells WHERE key = ?", job_key) is not None

    def mark_job_recorded(self, job_key: str) -> None:
        """Record that every call of a job is recorded."""
        self._write_rows("INSERT OR REPLACE INTO whole_cells VALUES (?)", [(job_key,)])

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def _fetch_row(self, query: str, key: bytes | str) -> Any:
        with self._lock:
            return self._db.execute(query, (key,)).fetchone()

    def _write_rows(self, statement: str, rows: Sequence[tuple[object, ...]]) -> None:
        with self._lock, self._db:
            self._db.executemany(statement, rows)


def _make_private(database: Path) -> None:
    """Replies quote the user's text. The directory may be the user's own, so its mode stays."""
    # SQLite creates its journal files with the mode of the database file.
    database.touch(0o600)
    for suffix in ("", "-wal", "-shm"):
        with suppress(FileNotFoundError):
            Path(f"{database}{suffix}").chmod(0o600)
