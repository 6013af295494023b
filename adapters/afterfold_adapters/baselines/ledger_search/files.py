"""The latest known text of each file that a session has shown."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

MAX_LINE_NUMBER = 200_000
"""Lines after this one are stored without their position, which bounds a file's memory."""

_MIN_CHUNK_CHARACTERS, _MAX_CHUNK_CHARACTERS = 200, 700
_UNKNOWN_LINE = "\0"


@dataclass(eq=False)
class FileCopy:
    """A partial copy of one file. New text replaces the text that it supersedes."""

    path: str
    lines: list[str] = field(default_factory=list)
    fragments: list[str] = field(default_factory=list)
    """Text whose position in the file is unknown."""

    def write_lines(self, first_line: int | None, lines: Sequence[str]) -> None:
        """Store `lines` from the 1-based `first_line`, or as a fragment if that is None."""
        if first_line is None or not 0 < first_line <= MAX_LINE_NUMBER:
            self.fragments.append("\n".join(lines))
            return
        self.lines += [_UNKNOWN_LINE] * (first_line - 1 - len(self.lines))
        self.lines[first_line - 1 : first_line - 1 + len(lines)] = lines

    def clear_text(self) -> None:
        self.lines, self.fragments = [], []

    def replace_text(self, old: str, new: str, count: int = 1) -> None:
        """Apply an edit. If `old` was never shown whole, only `new` is known afterwards."""
        text = "\n".join(self.lines)
        self.fragments = [fragment.replace(old, new, count) for fragment in self.fragments]
        if old in text:
            self.lines = text.replace(old, new, count).split("\n")
        elif not any(new in fragment for fragment in self.fragments):
            removed = set(old.split("\n")) - set(new.split("\n"))
            unique = {line for line in removed if line.strip() and self.lines.count(line) == 1}
            self.lines = [_UNKNOWN_LINE if line in unique else line for line in self.lines]
            self.fragments.append(new)

    def split_chunks(self) -> Iterator[str]:
        """The known text in file order, then the fragments that add a line to it."""
        known = set(self.lines)
        yield from _split_lines(self.lines)
        for fragment in reversed(self.fragments):
            if not known.issuperset(lines := fragment.split("\n")):
                known.update(lines)
                yield from _split_lines(lines)


def _split_lines(lines: Sequence[str]) -> Iterator[str]:
    """Cut at blank lines, so that an edit changes one chunk and does not shift the others."""
    chunk: list[str] = []
    size = 0
    for line in [*lines, _UNKNOWN_LINE]:
        is_boundary = size >= (_MAX_CHUNK_CHARACTERS if line.strip() else _MIN_CHUNK_CHARACTERS)
        if is_boundary or line == _UNKNOWN_LINE:
            if size and (text := "\n".join(chunk).strip("\n")).strip():
                yield text
            chunk, size = [], 0
        if line != _UNKNOWN_LINE:
            chunk.append(line)
            size += len(line)


class FileStore:
    """File copies by path. A relative path finds the absolute one that ends with it."""

    def __init__(self) -> None:
        self._by_name: defaultdict[str, list[FileCopy]] = defaultdict(list)
        self.changed: dict[FileCopy, None] = {}
        """An ordered set of the files opened since the caller last cleared it."""

    def find_files(self, path: str) -> list[FileCopy]:
        """The files that `path` may name, the most recently used first."""
        path = _normalise_path(path)
        candidates = self._by_name.get(posixpath.basename(path), [])[::-1]
        return [file for file in candidates if file.path == path] or [
            file
            for file in candidates
            if file.path.endswith(f"/{path}")
            or ("/" in file.path and path.endswith(f"/{file.path}"))
        ]

    def open_file(self, path: str) -> FileCopy:
        """The file at `path`, created if it is unknown, and marked as changed."""
        path = _normalise_path(path)
        # A bare name is a file of the working directory, not any file with that name.
        matches = [
            file for file in self.find_files(path) if "/" in path or file.path in (path, f"/{path}")
        ]
        file = matches[0] if matches else FileCopy(path)
        siblings = self._by_name[posixpath.basename(path)]
        siblings[:] = [*(other for other in siblings if other is not file), file]
        self.changed[file] = None
        return file

    def move_path(self, source: str, target: str | None) -> None:
        """Move a file or a directory to `target`, or delete it if `target` is None."""
        prefix = f"/{_normalise_path(source).strip('/')}/"
        for file in [file for files in self._by_name.values() for file in files]:
            _, found, relative_path = f"/{file.path}/".partition(prefix)
            if not found or not (file.lines or file.fragments):
                continue
            lines, fragments = file.lines, file.fragments
            file.clear_text()
            self.changed[file] = None
            if target is not None:
                moved = self.open_file(f"{target}/{relative_path}")
                moved.lines, moved.fragments = lines, fragments


def _normalise_path(path: str) -> str:
    return posixpath.normpath(path.replace("\\", "/"))
