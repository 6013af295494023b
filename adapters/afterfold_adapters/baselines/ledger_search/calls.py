"""Applies tool calls to the file store: reads, writes, edits, patches, moves and searches."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from afterfold_adapters import ToolCall
from afterfold_adapters.baselines.ledger_search.files import FileStore

_NUMBERED_LINE = re.compile(r"^ *(\d{1,9})(?:→|\t)(.*)$", re.MULTILINE)
_GREP_LINE = re.compile(r"^(?:([\w./@~-]+?\.\w+)[:-])?(\d{1,9})[:-](.*)$", re.MULTILINE)
_PATCH_SECTION = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.+)$", re.MULTILINE)
_FAILURE = re.compile(
    r"<tool_use_error>|Error:|ENOENT|Could not find|File (does not|content .* exceeds)"
    r"|The user doesn't want|apply_patch verification failed|\w+: .*No such file"
)
"""Events carry no error flag, so a failed call is known by the start of its output."""
_SHELL_HEADER = re.compile(r"\A(?:[A-Z][^\n]{0,60}\n){1,5}Output:\n")
_SED_RANGE = re.compile(r"(\d{1,9}),\d+p")


def apply_call(store: FileStore, call: ToolCall, output: str) -> bool:
    """Update `store` from one finished call.

    Returns:
        Whether the store now holds all the text of the call that is worth keeping.
    """
    arguments, name = call.arguments, call.name.lower()
    path = arguments.get("path")
    if _FAILURE.match(output):
        return False
    if isinstance(path, str) and name == "read":
        offset = arguments.get("offset")
        is_complete_file = not offset and not arguments.get("limit")
        _store_output(
            store, path, offset if isinstance(offset, int) else 1, output, is_complete_file
        )
        return True
    if isinstance(path, str) and name == "write":
        file = store.open_file(path)
        file.clear_text()
        file.write_lines(1, str(arguments.get("content", "")).split("\n"))
        return True
    if isinstance(path, str) and name == "edit":
        for old, new in _list_edits(arguments):
            store.open_file(path).replace_text(old, new, -1 if arguments.get("replace_all") else 1)
        return True
    if "*** Begin Patch" in call.body:
        _apply_patch(store, call.body)
        return True
    if name == "grep":
        _store_matches(store, path if isinstance(path, str) else "", output)
    command = arguments.get("command")
    return isinstance(command, str) and _apply_command(store, command, output)


def _list_edits(arguments: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    edits = arguments.get("edits")
    for edit in edits if isinstance(edits, list) else [arguments]:
        if isinstance(edit, Mapping) and edit.get("oldText"):
            yield str(edit["oldText"]), str(edit.get("newText", ""))


def _store_output(
    store: FileStore, path: str, first_line: int | None, output: str, is_complete_file: bool
) -> None:
    lines = output.split("\n")
    if _NUMBERED_LINE.match(output):
        numbered = _NUMBERED_LINE.findall(output)
        first_line, lines = int(numbered[0][0]), [text for _, text in numbered]
    file = store.open_file(path)
    if is_complete_file:
        file.clear_text()
    file.write_lines(first_line, lines)


def _store_matches(store: FileStore, searched_path: str, output: str) -> None:
    for path, line_number, text in _GREP_LINE.findall(output):
        if path or posixpath.splitext(searched_path)[1]:
            store.open_file(path or searched_path).write_lines(int(line_number), [text])


def _apply_patch(store: FileStore, patch: str) -> None:
    """Apply a patch in the format of Codex's `apply_patch` tool."""
    _, *fields = _PATCH_SECTION.split(patch)
    for action, path, body in zip(fields[::3], fields[1::3], fields[2::3], strict=True):
        file = store.open_file(path.strip())
        if action != "Update":
            file.clear_text()
        for hunk in body.split("\n@@"):
            lines = hunk.split("\n")[1:]
            old = "\n".join(line[1:] for line in lines if line.startswith((" ", "-")))
            new = [line[1:] for line in lines if line.startswith((" ", "+"))]
            if old:
                file.replace_text(old, "\n".join(new))
            elif new:
                file.write_lines(1 if action == "Add" else None, new)
        if moved := re.match(r"\n\*\*\* Move to: (.+)", body):
            store.move_path(file.path, moved[1])


def _apply_command(store: FileStore, command: str, output: str) -> bool:
    """Follow `mv`, `rm`, searches, and a command that prints exactly one file."""
    output = _SHELL_HEADER.sub("", output)
    pipelines = [words for words in _split_pipelines(command) if words[0] != "cd"]
    for words in pipelines:
        program, *arguments = words[1:] if words[0] == "git" and words[1:] else words
        first_command = arguments[: arguments.index("|")] if "|" in arguments else arguments
        operands = [word for word in first_command if not word.startswith("-")]
        if program == "mv" and len(operands) > 1:
            *sources, target = operands
            for source in sources:
                is_directory = target.endswith("/") or len(sources) > 1
                name = posixpath.basename(source) if is_directory else ""
                store.move_path(source, posixpath.join(target, name))
        elif program == "rm":
            for operand in operands:
                store.move_path(operand, None)
        elif program in ("grep", "rg") and operands:
            _store_matches(store, operands[-1], output)
        elif program in ("cat", "nl", "head", "sed") and len(pipelines) == 1:
            ranges = [found for word in words if (found := _SED_RANGE.fullmatch(word))]
            paths = [word for word in operands if not word[:1].isdigit()]
            if len(paths) == 1 and (ranges or "|" not in words) and not _FAILURE.match(output):
                is_complete_file = program in ("cat", "nl") and not ranges
                _store_output(
                    store, paths[0], int(ranges[0][1]) if ranges else 1, output, is_complete_file
                )
                return True
    return False


def _split_pipelines(command: str) -> Iterator[list[str]]:
    """The words of each pipeline. A here-document or unbalanced quotes give none."""
    if "<<" in command or len(command) > 4000:
        return
    for pipeline in re.split(r"&&|[;\n]", command):
        try:
            if words := shlex.split(pipeline):
                yield words
        except ValueError:
            return
