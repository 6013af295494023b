"""pi's tools, computed from files in memory. No command is run."""

import shlex
from collections.abc import Iterator, Mapping
from difflib import unified_diff
from pathlib import PurePosixPath
from posixpath import dirname

from afterfold_scenarios.schema import Call

MAX_LINES = 2000
MAX_BYTES = 51_200
MAX_GREP_LINES = 30


class Workspace:
    def __init__(self, files: Mapping[str, str]) -> None:
        self.files = dict(files)
        self.original_files = dict(files)

    def add_file(self, path: str, text: str) -> None:
        """Add a file that existed before the session, so `restore_file` returns to `text`."""
        self.files[path] = self.original_files[path] = text

    def read_file(self, path: str, offset: int = 1, limit: int | None = None) -> Call:
        lines = self.files[path].split("\n")
        shown = _truncate_lines(lines[offset - 1 : offset - 1 + (limit or MAX_LINES)])
        arguments = {"path": path, "offset": offset, "limit": limit} if limit else {"path": path}
        if not shown:
            return Call("read", arguments, f"[Line {offset} is too long; use the shell.]")
        output, end = "\n".join(shown), offset - 1 + len(shown)
        if any(lines[end:]):
            output += f"\n\n[Lines {offset}-{end} of {len(lines)}. Next: offset={end + 1}.]"
        return Call("read", arguments, output)

    def read_pages(self, path: str) -> Iterator[Call]:
        """Yield the reads that cover a file from its first line to its last."""
        lines, start = self.files[path].removesuffix("\n").split("\n"), 0
        while start < len(lines):
            count = len(_truncate_lines(lines[start : start + MAX_LINES])) or 1
            yield self.read_file(path, start + 1, count if count < len(lines) else None)
            start += count

    def write_file(self, path: str, content: str) -> Call:
        self.files[path] = content
        report = f"Wrote {len(content.encode())} bytes to {path}"
        return Call("write", {"path": path, "content": content}, report)

    def edit_file(self, path: str, blocks: Mapping[str, str]) -> Call:
        """Replace each key of `blocks`. As in pi, each must occur in the file exactly once."""
        edits = [{"oldText": old, "newText": new} for old, new in blocks.items()]
        arguments, text = {"path": path, "edits": edits}, self.files[path]
        for old in blocks:
            if (count := text.count(old)) != 1:
                return Call("edit", arguments, f"Found {count} matches in {path}", failed=True)
        for start, old in sorted(((text.index(old), old) for old in blocks), reverse=True):
            text = text[:start] + blocks[old] + text[start + len(old) :]
        self.files[path] = text
        return Call("edit", arguments, f"Replaced {len(blocks)} block(s) in {path}")

    def move_file(self, source: str, target: str) -> Call:
        self.files[target] = self.files.pop(source)
        command = shlex.join(["mv", "-v", source, target])
        if directory := dirname(target):
            command = f"mkdir -p {shlex.quote(directory)} && {command}"
        return make_bash_call(command, f"renamed '{source}' -> '{target}'")

    def restore_file(self, path: str) -> Call:
        self.files[path] = self.original_files[path]
        return make_bash_call(shlex.join(["git", "restore", path]), "")

    def search_files(self, text: str, directory: str) -> Call:
        matches = [
            f"{path}:{number}:{line[:200]}"
            for path in self._list_paths(directory)
            if text in self.files[path]
            for number, line in enumerate(self.files[path].split("\n"), 1)
            if text in line
        ]
        command = shlex.join(["grep", "-rnF", text, directory])
        command += f" | head -{MAX_GREP_LINES}" * (len(matches) > MAX_GREP_LINES)
        return make_bash_call(command, "\n".join(matches[:MAX_GREP_LINES]))

    def list_directory(self, directory: str) -> Call:
        paths = (path.removeprefix(f"{directory}/") for path in self._list_paths(directory))
        names = dict.fromkeys("".join(path.partition("/")[:2]) for path in paths)
        return make_bash_call(shlex.join(["ls", "-p", directory]), "\n".join(names))

    def diff_file(self, path: str, old_text: str) -> Call:
        old, new = old_text.split("\n"), self.files[path].split("\n")
        lines = unified_diff(old, new, f"a/{path}", f"b/{path}", lineterm="")
        return make_bash_call(shlex.join(["git", "diff", path]), "\n".join(lines))

    def _list_paths(self, directory: str) -> list[str]:
        prefix = "" if directory == "." else f"{directory}/"
        return sorted(path for path in self.files if f"{path}/".startswith(prefix))


def normalise_path(path: str) -> str:
    """Return the one spelling that is used for `path`."""
    return PurePosixPath(path.replace("\\", "/")).as_posix()


def parse_edits(call: Call) -> list[tuple[str, str]]:
    """Return the path and old text of `call`, if `Workspace.edit_file` made it."""
    old_texts = [edit["oldText"] for edit in call.arguments.get("edits", ())]
    return [(call.arguments["path"], "\n".join(old_texts))] if old_texts else []


def make_bash_call(command: str, output: str, failed: bool = False) -> Call:
    """Return a command with its output, of which pi keeps the tail."""
    lines = output.split("\n")
    shown = _truncate_lines(lines[::-1])[::-1]
    if len(shown) < len(lines):
        output = "\n".join(shown) + f"\n\n[The last {len(shown)} of {len(lines)} lines.]"
    return Call("bash", {"command": command}, output or "(no output)", failed)


def _truncate_lines(lines: list[str]) -> list[str]:
    size = -1
    for count, line in enumerate(lines):
        size += len(line.encode()) + 1
        if count == MAX_LINES or size > MAX_BYTES:
            return lines[:count]
    return lines
