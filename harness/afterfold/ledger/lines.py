"""Reads a JSON Lines file that may have malformed or truncated lines."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from afterfold.errors import InputError
from afterfold.ledger.javascript import TOO_DEEP
from afterfold_scenarios.inputs import open_input

MAX_FILE_BYTES = 2**30


class Lines:
    """An open file: `numbered` yields its lines, and `skipped` holds malformed line numbers."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self.path, self.file = path, file
        self.numbered = enumerate(file, 1)
        self.skipped: set[int] = set()

    def parse_record(self, number: int, line: bytes) -> dict[str, Any] | None:
        """Return `line` as a JSON object, or None. A malformed line is added to `skipped`."""
        # The standard library's parser is slower than msgspec, but accepts a lone surrogate.
        text = line.decode("utf-8-sig", "replace")
        try:
            record = json.loads(text)
        except ValueError:
            record = None
        except RecursionError:
            raise self.create_error(number, TOO_DEEP) from None
        if isinstance(record, dict):
            return record
        if text.strip():
            self.skipped.add(number)
        return None

    def create_error(self, number: int, cause: str) -> InputError:
        """Return an error that names the file, the line `number` and `cause`."""
        return InputError(f"{self.path}, line {number}: {cause}.")


@contextmanager
def open_lines(path: Path) -> Iterator[Lines]:
    """Open `path`. Raises `InputError` if it is unreadable, not a file or over 1 GiB."""
    if os.path.exists(path) and not path.is_file():  # noqa: PTH110 - never raises
        raise InputError(f"{path} is not a file.")
    with open_input(path, MAX_FILE_BYTES, InputError) as file:
        yield Lines(path, file)
