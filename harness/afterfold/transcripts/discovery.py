"""Finds transcripts in files and directories, and detects their format from their content."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TypeVar

from afterfold.errors import InputError
from afterfold.paths import expand_path
from afterfold.transcripts import claude_code, codex, pi
from afterfold.transcripts.files import open_transcript
from afterfold.transcripts.parallel import map_files
from afterfold.transcripts.transcript import Agent, Transcript, replace_unprintable
from afterfold_scenarios.run_output import is_run_directory

T = TypeVar("T")

_AGENT_NAMES = "pi, Claude Code or Codex CLI"
_MAX_DETECTION_LINES, _MAX_BROKEN_LINES, _MAX_LINE_BYTES = 200, 5, 2**25


class NotATranscriptError(InputError):
    """The file is readable, but no supported agent wrote it."""


def read_transcript(path: Path) -> Transcript:
    """Return the transcript in `path`.

    Raises:
        InputError: The file is unreadable, too large or not a transcript.
    """
    match _detect_agent(path):
        case "pi":
            return pi.read_transcript(path)
        case "claude-code":
            return claude_code.read_transcript(path)
        case "codex":
            return codex.read_transcript(path)
    raise NotATranscriptError(
        f"{path}, line 1: not a transcript of {_AGENT_NAMES}. A transcript is UTF-8, with a JSON"
        " record on each line; pi's begins with a session header."
    )


def _detect_agent(path: Path) -> Agent | None:
    """Return the agent of the first record that only one agent writes."""
    with open_transcript(path) as lines:
        bounded_lines = iter(partial(lines.file.readline, _MAX_LINE_BYTES), b"")
        for number, line in enumerate(islice(bounded_lines, _MAX_DETECTION_LINES), 1):
            record = lines.parse_record(number, line) or {}
            if record.get("type") == "session" and "id" in record:
                return "pi"
            if claude_code.is_own_record(record):
                return "claude-code"
            if codex.is_own_record(record):
                return "codex"
            if len(lines.skipped) > _MAX_BROKEN_LINES:
                break
    return None


class TranscriptScanner:
    """Reads `paths`. A named file must be a transcript; a bad file in a directory is skipped."""

    def __init__(self, paths: Iterable[str | os.PathLike[str]]) -> None:
        self._paths = [expand_path(path) for path in paths]
        self._other_file_count = self._run_count = 0
        self._errors: list[str] = []

    def map_transcripts(
        self, function: Callable[[Transcript], T], parallel: bool = False
    ) -> Iterator[T]:
        """Yield `function` of each transcript. A process holds one transcript at a time.

        With `parallel`, `function` may run in child processes, so its results must be picklable.

        Raises:
            InputError: A named file cannot be read, or there is no transcript at all.
        """
        files = list(self._list_files())
        apply = partial(_apply_function, function)
        paths, found = [path for path, _ in files], False
        results = map_files(apply, paths) if parallel else map(apply, paths)
        for result, (_, is_named) in zip(results, files, strict=True):
            if not isinstance(result, InputError):
                found = True
                yield result
            elif is_named:
                raise InputError(replace_unprintable(str(result)))
            elif isinstance(result, NotATranscriptError):
                self._other_file_count += 1
            else:
                self._errors.append(str(result))
        if not found:
            roots = replace_unprintable(", ".join(map(str, self._paths))) or "an empty list"
            message = f"No transcript of {_AGENT_NAMES} in {roots}."
            raise InputError(" ".join([message, *self.notices]))

    @property
    def notices(self) -> list[str]:
        """One sentence for each reason that files were skipped."""
        counts = {
            "Files skipped because they are not transcripts": self._other_file_count,
            "Directories skipped because they hold an afterfold run": self._run_count,
        }
        notices = [f"{reason}: {count:,}." for reason, count in counts.items() if count]
        return notices + [replace_unprintable(f"Skipped: {error}") for error in self._errors]

    def _list_files(self) -> Iterator[tuple[Path, bool]]:
        """Yield each file, and whether it was named and not found in a directory."""
        visited: set[str] = set()
        for root in self._paths:
            is_directory = os.path.isdir(root)  # noqa: PTH112 - pathlib raises without permission
            for path in self._walk_directory(root) if is_directory else [root]:
                if (real_path := os.path.realpath(path)) not in visited or not is_directory:
                    visited.add(real_path)
                    yield path, not is_directory

    def _walk_directory(self, root: Path) -> Iterator[Path]:
        def record_error(error: OSError) -> None:
            self._errors.append(f"Cannot read {error.filename}: {error.strerror}.")

        for parent, directories, names in os.walk(root, onerror=record_error):
            if is_run_directory(Path(parent)):
                self._run_count += 1
                directories.clear()
            else:
                directories.sort()
                yield from (Path(parent, name) for name in sorted(names))


def _apply_function(function: Callable[[Transcript], T], path: Path) -> T | InputError:
    """Return an error as a value, so that one bad file does not end a process pool's map."""
    try:
        transcript = read_transcript(path)
    except InputError as error:
        return type(error)(*error.args)  # its traceback would keep the file's records alive
    try:
        return function(transcript)
    except InputError as error:
        return InputError(f"{path}: {error}.")
