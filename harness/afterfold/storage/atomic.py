"""Atomic writes: a reader sees the old content or the new, never a part."""

import errno
import os
import secrets
import stat
from collections.abc import Mapping
from pathlib import Path

_DEVICE_DIRECTORIES = (Path("/dev"), Path("/dev/fd"))


def write_files(contents: Mapping[Path, bytes], is_private: bool = False) -> None:
    """Write each file beside its destination, then rename them all into place.

    Missing directories are created, symbolic links are followed, and an existing file keeps its
    mode. A pipe or device is written directly.

    Args:
        contents: The content for each path.
        is_private: Whether to deny access to other users.

    Raises:
        OSError: A file cannot be written, so none was replaced. `filename` is its path.
    """
    destinations: dict[Path, Path] = {}
    try:
        for path, content in contents.items():
            if is_stream(path):
                path.write_bytes(content)
                continue
            destination = Path(os.path.realpath(path))
            destination.parent.mkdir(parents=True, exist_ok=True)
            temporary = destination.with_name(f".afterfold-{secrets.token_hex(8)}.tmp")
            temporary.touch(0o600 if is_private else 0o666, exist_ok=False)
            destinations[temporary] = destination
            if destination.exists():
                if not os.access(destination, os.W_OK):
                    raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
                if not is_private:
                    temporary.chmod(stat.S_IMODE(destination.stat().st_mode))
            temporary.write_bytes(content)
        for temporary, path in destinations.items():
            temporary.replace(path)
    except OSError as error:
        error.filename = str(path)
        raise
    finally:
        for temporary in destinations:
            temporary.unlink(missing_ok=True)


def is_stream(path: Path) -> bool:
    """Return whether `path` cannot be replaced by a rename, as a pipe or /dev/stdout cannot."""
    return path.parent in _DEVICE_DIRECTORIES or (path.exists() and not path.is_file())


def is_temporary(path: Path) -> bool:
    """Return whether `path` is a file that a killed `write_files` left behind."""
    return path.match(".afterfold-*.tmp")
