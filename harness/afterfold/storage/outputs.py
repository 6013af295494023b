"""Writes the files that a user asked for, without replacing anything but an earlier output."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from afterfold.errors import InputError, translate_os_errors
from afterfold.storage.atomic import is_stream, write_files
from afterfold.storage.directory import MANIFEST, RESERVED_NAMES
from afterfold_scenarios.run_output import is_report

# Charts hold no name of their producer, so any SVG or PNG matches.
_IMAGE_START = re.compile(rb"<\?xml.*<svg|\x89PNG", re.DOTALL)
_SIGNATURE_BYTES = 1000


def write_outputs(outputs: Sequence[tuple[Path, str | bytes]], is_private: bool = False) -> None:
    """Write each (path, content) pair atomically: all of them, or none.

    Args:
        outputs: Text is encoded as UTF-8.
        is_private: Whether to deny access to other users.

    Raises:
        InputError: `check_output_paths` refuses a path, or a file cannot be written.
    """
    check_output_paths(path for path, _ in outputs)
    contents = {
        path: content.encode(errors="replace") if isinstance(content, str) else content
        for path, content in outputs
    }
    with translate_os_errors("write"):
        write_files(contents, is_private)


def check_output_paths(paths: Iterable[Path]) -> None:
    """Raise `InputError` if a path is repeated, belongs to a run, or is another program's file."""
    seen = set[Path]()
    for path in paths:
        resolved = Path(os.path.realpath(path))
        if resolved in seen:
            raise InputError(f"Two outputs have the path {path}. Give each its own.")
        seen.add(resolved)
        with translate_os_errors("write", path):
            for entry in (resolved, *resolved.parents):
                if entry.name.lower() in RESERVED_NAMES and (entry.parent / MANIFEST).exists():
                    raise InputError(
                        f"{path} belongs to the run in {entry.parent}. Give another output path."
                    )
            if _is_foreign_file(path):
                raise InputError(
                    f"{path} exists and is not a report of afterfold."
                    " Give another output path, or delete it."
                )


def _is_foreign_file(path: Path) -> bool:
    """Return whether replacing `path` would destroy content that afterfold did not write."""
    if is_stream(path) or not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(_SIGNATURE_BYTES)
    is_output = _IMAGE_START.match(head) or is_report(head.decode("utf-8-sig", errors="replace"))
    return bool(head.strip()) and not is_output
