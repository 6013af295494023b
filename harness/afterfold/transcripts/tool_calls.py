"""What a tool call does to files: which it reads, and which text it replaces."""

import json
import ntpath
import posixpath
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from afterfold.ledger import ToolCall
from afterfold.transcripts.shell import find_printed_files
from afterfold_scenarios.needs import collect_strings

# OpenClaw writes pi's format, and accepts Claude Code's argument names too.
_PATH_KEYS = ("path", "file_path")
_OLD_TEXT_KEYS = ("oldText", "old_string")
_NEW_TEXT_KEYS = ("newText", "new_string", "content")

_PATCH_START = "*** Begin Patch"
_PATCH_SECTION = re.compile(r"\n\*\*\* (?=(?:Update|Add|Delete) File: |End Patch)")
# A string may run to the end, so that an unclosed quote costs one pass and not one for each.
_JAVASCRIPT_STRING = re.compile(
    r"""(?:["']?\b(cmd|command|workdir)["']?\s*:\s*)?(["'`])((?:(?!\2)[^\\]|\\.)*+)\2?""", re.DOTALL
)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)", re.DOTALL)


class FileChange(NamedTuple):
    """`path` is as the call spells it. `old_text` is empty when the whole file is written."""

    path: str
    old_text: str
    new_text: str


def find_read_files(call: ToolCall, cwd: str) -> list[str]:
    """Return the resolved path of each file that `call` prints, by a tool or a shell command."""
    if call.name == "read":
        path = _get_string(call.arguments, _PATH_KEYS)
        return [resolve_path(cwd, path)] if path else []
    if call.name not in ("bash", "exec"):
        return []
    paths = (
        resolve_path(cwd, directory, *segments)
        for command, directory in _extract_commands(call)
        for segments in find_printed_files(command)
    )
    return list(dict.fromkeys(paths))


@lru_cache(4096)
def resolve_path(cwd: str, *segments: str) -> str:
    """Join and normalise without the file system: the transcript may be from another machine."""
    if segments[-1].startswith("~"):
        return segments[-1]
    is_windows = any(ntpath.splitdrive(segment)[0] for segment in (cwd, *segments))
    module = ntpath if is_windows else posixpath
    return str(module.normpath(module.join(cwd, *segments)))


@lru_cache(4096)
def normalise_case(path: str) -> str:
    """Return a key that is equal for the spellings of a resolved path: Windows ignores case."""
    return path.lower() if ntpath.splitdrive(path)[0] else path


def find_file_changes(tool: str, arguments: dict[str, Any]) -> Iterator[FileChange]:
    """Yield one change for each file that a call of `tool` edits or writes."""
    if tool in ("edit", "write"):
        edits = arguments.get("edits")
        parts = [arguments]
        if isinstance(edits, list):
            parts += [edit for edit in edits if isinstance(edit, dict)]
        old_text = "\n".join([_get_string(part, _OLD_TEXT_KEYS) for part in parts])
        new_text = "\n".join([_get_string(part, _NEW_TEXT_KEYS) for part in parts])
        yield FileChange(_get_string(arguments, _PATH_KEYS), old_text, new_text)
    elif tool in ("apply_patch", "bash", "exec"):
        for text in collect_strings(arguments):
            if _PATCH_START in text:
                yield from _parse_patch(text)


def unescape_arguments(call: ToolCall) -> dict[str, Any]:
    """Return the arguments. A patch inside JavaScript gets its line breaks back."""
    if call.name == "exec" and isinstance(source := call.arguments.get("input"), str):
        return {"input": _ESCAPE.sub(_decode_escape, source)}
    return call.arguments


def _get_string(arguments: dict[str, Any], keys: tuple[str, ...]) -> str:
    for key in keys:
        if isinstance(value := arguments.get(key), str):
            return value
    return ""


def _parse_patch(text: str) -> Iterator[FileChange]:
    """In Codex's patch format, the old text is the removed lines and the context around them."""
    for section in _PATCH_SECTION.split(text.partition(_PATCH_START)[2])[1:]:
        if section.startswith(("Update", "Add")):
            heading, *lines = section.split("\n")
            old_text = "\n".join([line[1:] for line in lines if line.startswith((" ", "-"))])
            new_text = "\n".join([line[1:] for line in lines if line.startswith("+")])
            yield FileChange(heading.partition(": ")[2].strip(), old_text, new_text)


def _extract_commands(call: ToolCall) -> list[tuple[str, str]]:
    """Return each shell command, with its working directory if the call gives one."""
    if command := _get_string(call.arguments, ("command",)):
        return [(command, _get_string(call.arguments, ("workdir",)))]
    # Codex's `exec` takes JavaScript that calls the other tools.
    commands: list[tuple[str, str]] = []
    for key, _, literal in _JAVASCRIPT_STRING.findall(_get_string(call.arguments, ("input",))):
        if key == "workdir" and commands:
            commands[-1] = (commands[-1][0], _ESCAPE.sub(_decode_escape, literal))
        elif key in ("cmd", "command"):
            commands.append((_ESCAPE.sub(_decode_escape, literal), ""))
    return commands


def _decode_escape(escape: re.Match[str]) -> str:
    is_json_escape = len(escape[1]) > 1 or escape[1] in "nrt"
    return str(json.loads(f'"{escape[0]}"')) if is_json_escape else escape[1]
