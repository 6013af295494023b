"""Opens a transcript file, which Codex may have compressed."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, cast

from afterfold.errors import InputError
from afterfold.ledger.lines import MAX_FILE_BYTES, Lines, open_lines

COMPRESSED_SUFFIX = ".zst"


@contextmanager
def open_transcript(path: Path) -> Iterator[Lines]:
    """Yield the lines of `path`, decompressed if it is a Zstandard file.

    Raises:
        InputError: The file is unreadable, corrupt or larger than `MAX_FILE_BYTES`.
    """
    with open_lines(path) as lines:
        if path.suffix != COMPRESSED_SUFFIX:
            yield lines
            return
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd
        try:
            with zstd.ZstdFile(lines.file) as file:
                # Seeking discards the data, so an oversized file is refused without memory.
                if file.seek(MAX_FILE_BYTES + 1) > MAX_FILE_BYTES:
                    raise InputError(f"{path} decompresses to more than the limit of 1 GiB.")
                file.seek(0)
                yield Lines(path, cast(BinaryIO, file))
        except (zstd.ZstdError, EOFError) as error:
            raise InputError(f"Cannot decompress {path}: {error}.") from None
