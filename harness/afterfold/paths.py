"""The directories that runs share, and user-supplied paths."""

import os
from pathlib import Path

from afterfold_scenarios.cache import get_cache_directory


def get_recordings_directory() -> Path:
    """Return `$AFTERFOLD_RECORDINGS`, or `recordings` in the cache directory."""
    return Path(os.environ.get("AFTERFOLD_RECORDINGS") or get_cache_directory() / "recordings")


def expand_path(path: str | os.PathLike[str]) -> Path:
    """Expand `~` in `path`. `Path.expanduser` raises on a name such as `~draft`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
