"""The location of afterfold's cache."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def get_cache_directory() -> Path:
    """Return `$AFTERFOLD_CACHE`, or afterfold's directory in the user's cache."""
    return Path(os.environ.get("AFTERFOLD_CACHE") or user_cache_path("afterfold")).resolve()
