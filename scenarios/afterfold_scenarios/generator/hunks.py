"""Splits the difference between two texts into edits, and classifies what each one does."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import lru_cache

from afterfold_scenarios.generator import symbols

MAX_HUNK_LINES = 110
_TOKEN = re.compile(r"[\w$]+|[^\s\w,;'\"(){}]")
_IMPORT = re.compile(r"\s*(?:import\b|from \S+ import|export (?:type )?[{*].* from|\} from )")
_MODULE = re.compile(r"from ['\"]([^'\"]+)")
_FIELD = re.compile(r"\s+(?:readonly |public |private )*(\w+)\??: ")
_CONDITION = re.compile(r"\bif \((.{3,70}?)\)(?: \{| return.*| throw.*)?$")
_STRING = re.compile(r"""(?<!\w)(?:"[\w ./:-]{3,40}"|'[\w ./:-]{3,40}')""")
_THROW = re.compile(r"(?:throw new|raise) (\w+)")


@dataclass(frozen=True)
class Hunk:
    start: int
    """The index of the first removed line."""
    removed: list[str]
    added: list[str]
    kind: str
    """Selects the phrases that describe the hunk."""
    slots: dict[str, str]
    """The names that those phrases mention."""
    scope: str | None

    @property
    def is_minor(self) -> bool:
        return any(word in self.kind for word in ("comment", "import", "export"))

    def locate_start(self, applied: "list[Hunk]") -> int:
        """Return `start` in the text that results from the `applied` hunks."""
        earlier = (hunk for hunk in applied if hunk.start < self.start)
        return self.start + sum(len(hunk.added) - len(hunk.removed) for hunk in earlier)


@lru_cache(1024)
def compute_hunks(old_text: str, new_text: str) -> list[Hunk]:
    """Return the hunks in file order, except long ones and those that reword or reformat."""
    old, new = old_text.split("\n"), new_text.split("\n")
    hunks = []
    for group in SequenceMatcher(None, old, new).get_grouped_opcodes(1):
        changes = [opcode for opcode in group if opcode[0] != "equal"]
        start = changes[0][1]
        removed, added = old[start : changes[-1][2]], new[changes[0][3] : changes[-1][4]]
        is_reformat = _split_tokens(removed) == _split_tokens(added)
        if not is_reformat and len(removed) + len(added) <= MAX_HUNK_LINES:
            first = next(line for line in removed + added if line.strip())
            scope = symbols.find_scope(old, start, len(first) - len(first.lstrip()))
            scope = scope or (symbols.find_declaration(removed[0]) if removed else None)
            is_import = not scope and _is_import(old, start, removed + added)
            kind, slots = (_classify_import if is_import else _classify_code)(removed, added)
            if kind == "comment":
                if removed:
                    continue
                following = (line for line in old[start + len(removed) :] if line.strip())
                code = next((line for line in following if not symbols.is_comment(line)), "")
                scope = symbols.find_declaration(code) or scope
            hunks.append(Hunk(start, removed, added, kind, slots, scope))
    return hunks


def build_replacement(text: str, start: int, hunk: Hunk) -> tuple[str, str]:
    """Return the old and new text of `hunk` at line index `start`, with unique context."""
    lines, end = text.split("\n"), start + len(hunk.removed)
    margin = 1 if len(hunk.removed) > 2 else 2
    while True:
        before, after = lines[max(0, start - margin) : start], lines[end : end + margin]
        old = "\n".join([*before, *hunk.removed, *after])
        if text.count(old) == 1:
            return old, "\n".join([*before, *hunk.added, *after])
        margin *= 2


def _join_lines(lines: list[str]) -> str:
    """Adding `.js` to an import path only respells it."""
    return re.sub(r"(?:/index)?\.js(?=['\"])", "", "\n".join(lines))


def _split_tokens(lines: list[str]) -> list[str]:
    return _TOKEN.findall(_join_lines(lines))


def _is_import(lines: list[str], start: int, changed: list[str]) -> bool:
    if any(map(symbols.find_declaration, changed)):
        return False
    unindented = (line for line in reversed(lines[:start]) if line[:1].strip())
    is_in_list = re.fullmatch(r"(?:import|export)[\w ,]*\{", next(unindented, ""))
    return bool(is_in_list) or any(map(_IMPORT.match, changed))


def _list_new(old: list[str], new: list[str]) -> list[str]:
    return [item for item in new if item not in old]


def _classify_import(removed: list[str], added: list[str]) -> tuple[str, dict[str, str]]:
    old, new = symbols.list_identifiers(removed), symbols.list_identifiers(added)
    verb = "export" if any(line.startswith("export") for line in removed + added) else "import"
    modules = _list_new(*(_MODULE.findall(_join_lines(lines)) for lines in (removed, added)))
    if names := _list_new(old, new):
        return f"add_{verb}", {"name": names[0]}
    if modules:
        return f"{verb}_module", {"name": modules[0]}
    if names := _list_new(new, old):
        return "remove_import", {"name": names[0]}
    return "tidy_imports", {}


def _classify_code(removed: list[str], added: list[str]) -> tuple[str, dict[str, str]]:
    old_code, new_code = (
        [line for line in lines if line.strip() and not symbols.is_comment(line)]
        for lines in (removed, added)
    )
    if _split_tokens(old_code) == _split_tokens(new_code):
        return "comment", {}
    old, new = symbols.list_identifiers(old_code), symbols.list_identifiers(new_code)
    lost, gained = _list_new(new, old), _list_new(old, new)
    if len(lost) == len(gained) == 1 and len(old_code) == len(new_code):
        return "replace_name", {"old": lost[0], "name": gained[0]}

    def list_matches(lines: list[str]) -> dict[str, list[str]]:
        return {
            "declaration": list(filter(None, map(symbols.find_declaration, lines))),
            "throw": _THROW.findall("\n".join(lines)),
            "condition": [m[1] for m in map(_CONDITION.search, lines) if m and "`" not in m[1]],
            "call": symbols.list_calls(lines),
            "field": [m[1] for m in map(_FIELD.match, lines) if m and m[1] not in old],
        }

    old_matches, new_matches = list_matches(old_code), list_matches(new_code)
    for construct, matches in new_matches.items():
        if names := [name for name in matches if name not in "\n".join(old_code)]:
            return f"add_{construct}", {"name": max(names[:3], key=len)}
    if names := _list_new(new_matches["declaration"], old_matches["declaration"]):
        return "remove_declaration", {"name": names[0]}
    if strings := _list_new(*(_STRING.findall(_join_lines(code)) for code in (old_code, new_code))):
        return "add_string", {"name": strings[0]}
    if gained:
        return "use_name", {"name": max(gained, key=len)}
    if lost:
        return "remove_name", {"name": max(lost, key=len)}
    if old:
        return "adjust_name", {"name": max(old, key=len)}
    return "adjust", {}
