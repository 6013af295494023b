"""What the dataset readers share."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TypeVar

import msgspec

from afterfold_scenarios.inputs import decode_json, read_input
from afterfold_scenarios.schema import Script

MAX_FILE_BYTES = 3 * 2**30
"""LongMemEval M, the largest published file, is under 3 GB."""
MAX_DECOMPRESSED_BYTES = 2**29
"""For a gzipped file, whose size shows only once it is in memory."""

T = TypeVar("T")


class DatasetError(ValueError):
    """A dataset file is unreadable or malformed."""


@dataclass(frozen=True)
class Dataset:
    """A parsed dataset. Each conversation is a script, with its index as the seed."""

    version: str
    conversation_count: int
    build_script: Callable[[int], Script]


def read_json(path: Path, content_type: type[T], name: str) -> tuple[T, str]:
    """Return the content of `path` and its hash. Raises `DatasetError`, which cites `name`."""
    max_bytes = MAX_DECOMPRESSED_BYTES if path.suffix == ".gz" else MAX_FILE_BYTES
    data = read_input(path, max_bytes, DatasetError)
    try:
        return decode_json(data, content_type), hashlib.sha256(data).hexdigest()[:12]
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise DatasetError(f"{path} is not a {name} file in UTF-8 JSON: {error}.") from None


def to_milliseconds(time: datetime) -> int:
    """Convert `time` to Unix milliseconds."""
    return int(time.timestamp() * 1000)


def prefix_date(time: datetime, text: str) -> str:
    """Put the date before `text`: questions ask about dates, and a chunk has no date field."""
    # Tokenisers inside some frameworks raise on this marker, which one history quotes.
    return f"[{time:%Y-%m-%d}] {text.strip().replace('<|endoftext|>', '<endoftext>')}"
