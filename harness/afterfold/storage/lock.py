"""Exclusive use of a run directory while a run writes to it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from afterfold.errors import InputError, translate_os_errors
from afterfold.storage.atomic import is_temporary
from afterfold.storage.directory import MANIFEST, RunDirectory
from afterfold.storage.outputs import check_output_paths


@contextmanager
def lock_run_directory(path: Path) -> Iterator[RunDirectory]:
    """Create `path` and lock it against other runs. A new one that stays empty is removed.

    Raises:
        InputError: `path` is unusable, locked, packed, or holds files that are not a run's.
    """
    import fcntl  # missing on Windows, where runs can still be read

    with translate_os_errors("use the run directory", path):
        check_output_paths([path])
        created = [directory for directory in (path, *path.parents) if not directory.exists()]
        path.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(path, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            created = []
            raise InputError(f"Another run is writing to {path}. Give another --out.") from None
        names = sorted(entry.name for entry in path.iterdir() if not is_temporary(entry))
        if names and MANIFEST not in names:
            raise InputError(
                f"{path} is not a run directory, and holds {names[0]}. Give an empty or new --out."
            )
        if RunDirectory(path).is_packed:
            raise InputError(f"{path} is packed, so it cannot be resumed. Give another --out.")
        yield RunDirectory(path)
    finally:
        for directory in created:
            if not any(directory.iterdir()):
                directory.rmdir()
        os.close(descriptor)
