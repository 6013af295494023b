"""Reads input files within a size limit, for this package and for the harness."""

import codecs
import gzip
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeVar

import msgspec

T = TypeVar("T")
MakeError = Callable[[str], Exception]

# Group 1 is an escaped backslash or a complete pair, which stay as they are.
_SURROGATE_ESCAPE = re.compile(rb"(?i)\\(?:(\\|ud[89ab]\w\w\\ud[c-f]\w\w)|ud[89a-f]\w\w)")


@contextmanager
def open_input(path: Path, max_bytes: int | None, make_error: MakeError) -> Iterator[BinaryIO]:
    """Open `path` for binary reading.

    Raises:
        Exception: `make_error(message)`, if the file is larger than `max_bytes`, or if opening or
            reading it fails. The message names `path`.
    """
    try:
        if max_bytes and path.stat().st_size > max_bytes:
            raise make_error(f"{path} is over the limit of {_format_size(max_bytes)}.")
        with path.open("rb", buffering=2**18) as file:
            yield file
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise make_error(f"{path} is damaged: {error}.") from None
    except OSError as error:
        raise make_error(f"Cannot read {path}: {error.strerror}.") from None
    except MemoryError:
        raise make_error(f"{path} does not fit in the available memory.") from None


def read_input(path: Path, max_bytes: int | None, make_error: MakeError) -> bytes:
    """Return the content of `path` without a UTF-8 byte-order mark. Raises as `open_input` does.

    A `.gz` file is decompressed, and `max_bytes` applies to the result too.
    """
    with open_input(path, max_bytes, make_error) as file:
        if path.suffix != ".gz":
            return file.read().removeprefix(codecs.BOM_UTF8)
        with gzip.open(file) as decompressed:
            # Seeking discards the data, so an oversized file is refused without using memory.
            if max_bytes and decompressed.seek(max_bytes + 1) > max_bytes:
                limit = _format_size(max_bytes)
                raise make_error(f"{path} is over the limit of {limit} when decompressed.")
            size = decompressed.tell() if max_bytes else -1
            decompressed.rewind()
            return decompressed.read(size).removeprefix(codecs.BOM_UTF8)


def _format_size(size: int) -> str:
    return f"{size / 2**30:g} GiB" if size >= 2**30 else f"{size / 2**20:g} MiB"


def decode_json(data: bytes, record_type: type[T]) -> T:
    """Decode `data` as `record_type`, with U+FFFD for each escaped lone surrogate.

    JavaScript programs write one when they cut a string inside an emoji. JSON allows it.

    Raises:
        msgspec.DecodeError: `data` is not JSON, or does not match `record_type`.
    """
    try:
        return msgspec.json.decode(data, type=record_type)
    except msgspec.DecodeError:
        repaired = _SURROGATE_ESCAPE.sub(lambda match: match[0] if match[1] else rb"\ufffd", data)
        return msgspec.json.decode(repaired, type=record_type)
