"""The notes on disk: a directory per day, a file per session, an index and a rules file."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

_TITLE_CHARACTERS = 60


class Notes:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.index_file = root / "INDEX.md"
        self.rules_file = root / "MEMORY.md"
        self.session_files: list[Path] = []
        """The files of the sessions that have notes, oldest first."""
        self._current_file = root / "notes.md"

    def start_session(self, at: datetime) -> None:
        """Select a new session file in the directory for the date of `at`."""
        day_directory = self.root / f"{at:%Y-%m-%d}"
        number = 1 + sum(file.parent == day_directory for file in self.session_files)
        self._current_file = day_directory / f"session-{number}.md"

    def append_notes(self, notes: Sequence[str]) -> None:
        """Append `notes` to this session's file. Its first note adds it to the index."""
        if notes and self._current_file not in self.session_files:
            self.session_files.append(self._current_file)
            title = " ".join(notes[0].split())[:_TITLE_CHARACTERS].rpartition(" ")[0]
            _append_entries(
                self.index_file, [f"{self._current_file.relative_to(self.root)}: {title} …"]
            )
        _append_entries(self._current_file, notes)

    def append_rules(self, rules: Sequence[str]) -> None:
        _append_entries(self.rules_file, rules)

    def render_files(self, files: Sequence[Path]) -> str:
        """Return the text of `files` as an agent would see it, each under its name."""
        return "\n".join(
            f"# {file.relative_to(self.root)}\n{file.read_text(encoding='utf-8')}"
            for file in files
            if file.exists()
        )

    def read_entries(self, file: Path) -> list[str]:
        """Return the notes in `file`, which may not exist."""
        text = f"\n{file.read_text(encoding='utf-8')}" if file.exists() else ""
        return [entry.replace("\n  ", "\n").strip() for entry in text.split("\n- ")[1:]]


def _append_entries(file: Path, notes: Sequence[str]) -> None:
    if notes:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("a", encoding="utf-8") as stream:
            # Indented, so that a note's own lists and headings stay inside it.
            stream.writelines("- " + "\n  ".join(note.splitlines()) + "\n" for note in notes)
