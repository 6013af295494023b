"""Which files a shell command prints. The command is parsed, never run."""

import re
from collections.abc import Iterator
from itertools import pairwise

_VALUE_FLAGS = {
    "cat": (),
    "nl": ("-b", "-n", "-s", "-v", "-w"),
    "head": ("-n", "-c"),
    "tail": ("-n", "-c"),
    "sed": (),
    "Get-Content": ("-TotalCount", "-Tail", "-Encoding"),
}
_PRINT_COMMAND = re.compile(rf"\b(?:{'|'.join(_VALUE_FLAGS)}) ")
_WORD = re.compile(r"""&&|\|\||[;|\n]|(?:'[^']*'|"[^"]*"|[^\s;|'"&]|&(?!&))+""")
_QUOTED = re.compile(r"""'([^']*)'|"([^"]*)\"""")
_LINE_RANGES = re.compile(r"(?:[\d,$+]+p;? ?)+")
_EXPANSION_OR_REDIRECT = re.compile(r"[*?$`<>]")
_MAX_COMMAND_LENGTH = 10_000


def find_printed_files(command: str) -> Iterator[tuple[str, ...]]:
    """Yield each file that `command` prints: the operands of earlier `cd`s, then its path."""
    if len(command) > _MAX_COMMAND_LENGTH or "<<" in command or not _PRINT_COMMAND.search(command):
        return
    directories: list[str] = []
    for first, *filters in _split_pipelines(command):
        if first[:1] == ["cd"]:
            directories += first[1:2]
        elif all(_get_operands(stage) == [] for stage in filters):
            yield from ((*directories, path) for path in _get_operands(first) or ())


def _split_pipelines(command: str) -> list[list[list[str]]]:
    pipelines: list[list[list[str]]] = [[[]]]
    for word in _WORD.findall(command):
        if word in ("&&", "||", ";", "\n"):
            pipelines.append([[]])
        elif word == "|":
            pipelines[-1].append([])
        elif not word.startswith("2>"):
            pipelines[-1][-1].append(_QUOTED.sub(lambda text: text[1] or text[2] or "", word))
    return pipelines


def _get_operands(words: list[str]) -> list[str] | None:
    """Return the file operands, or None unless the command prints lines unchanged."""
    if not words or words[0] not in _VALUE_FLAGS:
        return None
    pairs = pairwise(words)
    operands = [w for before, w in pairs if w[:1] != "-" and before not in _VALUE_FLAGS[words[0]]]
    if words[0] == "sed" and not (
        "-n" in words and "-i" not in words and operands and _LINE_RANGES.fullmatch(operands.pop(0))
    ):
        return None
    return None if any(map(_EXPANSION_OR_REDIRECT.search, operands)) else operands
