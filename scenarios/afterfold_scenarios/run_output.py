"""Recognises afterfold's run directories and reports, so that they are never read as input."""

import re
from pathlib import Path

_MANIFEST_START = re.compile(r'\{\s*"format": ?\d+,\s*"afterfold":')
_REPORT_START = re.compile(
    r"""\#+\ afterfold(?::|\ report)                   # Markdown
    | \{\s*"track":\ ?"\w+",\s*"groups":                # JSON
    | "track","(?:family|backend)",                     # CSV
    | \s*<.{0,1000}?(?:<title>afterfold\ (?:report|tune)|name="afterfold\ compare")  # HTML, JUnit
    """,
    re.VERBOSE | re.DOTALL,
)


def is_report(text: str) -> bool:
    """Return whether `text` begins as one of afterfold's reports or exports does."""
    return bool(_REPORT_START.match(text))


def is_run_directory(directory: Path) -> bool:
    """Return whether `directory` holds a readable manifest of a run, full or packed."""
    manifest = directory / "run.json"
    try:
        if not manifest.is_file():
            return False
        with manifest.open(errors="replace") as file:
            return bool(_MANIFEST_START.match(file.read(100)))
    except OSError:
        return False
