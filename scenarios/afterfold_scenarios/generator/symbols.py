"""Finds declarations, calls and words in source text, by patterns that suit most languages."""

import re
from collections import Counter
from collections.abc import Mapping
from posixpath import basename

IDENTIFIER = re.compile(r"[A-Za-z_$][\w$]*")
_WORD = re.compile(r"[A-Z]?[a-z]+")
_COMPOUND = re.compile(r"[a-z][A-Z]|[a-z][_-][a-z]")
_FUNCTION = re.compile(
    r"(?:export |default |async |pub |static )*(?:function\*?|def|fn|func(?: \([^)]*\))?) (\w+)"
    r"|(?:export )?const (\w+)(?::[^=]+)? = (?:async )?(?:\(|<|function|\w+ =>)"
    r"|(?:(?:public|private|protected|static|async|override|get) )*"
    r"(\w+)(?:<[^(]*>)?\([^()]*(?:\)(?::[^=;]+)? \{)$"
)
_OTHER_DECLARATION = re.compile(
    r"(?:export |default |declare |abstract |pub )*"
    r"(?:class|interface|type|enum|struct|trait|const|let) (\w+)"
)
_CALL = re.compile(r"(?<![\w$])([A-Za-z_$][\w$]{3,})\(")
_COMMENT_STARTS = ("//", "/*", "*", "# ")
KEYWORDS = frozenset(
    """abstract any as async await boolean break case catch class const constructor continue def
    default delete elif else enum export extends false finally for from function if implements
    import in infer instanceof interface keyof let never new null number object of private
    protected public readonly return self static string super switch this throw true try type
    typeof undefined unknown var void while with yield None True False""".split()  # noqa: SIM905
)


def is_comment(line: str) -> bool:
    return line.lstrip().startswith(_COMMENT_STARTS)


def is_compound(name: str) -> bool:
    """Return whether `name` has several words, so that prose does not contain it by chance."""
    return len(name) >= 8 and bool(_COMPOUND.search(name))


def find_function(line: str) -> str | None:
    """Return the name of the function or method that `line` declares."""
    match = _FUNCTION.match(line.strip()[:200])
    name = match and next(filter(None, match.groups()))
    return None if name in KEYWORDS else name


def find_declaration(line: str) -> str | None:
    """Return the name of the function, or of the top-level type or constant, in `line`."""
    match = _OTHER_DECLARATION.match(line)
    return find_function(line) or (match[1] if match else None)


def find_scope(lines: list[str], index: int, indentation: int) -> str | None:
    """Return the declaration that encloses a line of that `indentation` before `lines[index]`."""
    for line in reversed(lines[max(0, index - 600) : index]):
        stripped = line.lstrip()
        depth = len(line) - len(stripped)
        if stripped and depth < indentation and stripped[0] not in ")}>" and not is_comment(line):
            if name := find_declaration(line):
                return name
            indentation = depth
    return None


def find_body(lines: list[str], name: str) -> list[str]:
    """Return the lines inside the declaration of `name`."""
    start = next((n for n, line in enumerate(lines) if find_declaration(line) == name), None)
    if start is None:
        return []
    indentation, body = len(lines[start]) - len(lines[start].lstrip()), []
    for line in lines[start + 1 :]:
        stripped = line.lstrip()
        if stripped and len(line) - len(stripped) <= indentation and stripped[0] not in ")>":
            break
        body.append(line)
    return body


def list_functions(text: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(find_function, text.split("\n")))))


def list_identifiers(lines: list[str]) -> list[str]:
    """Return the distinct identifiers outside comments and strings, in order."""
    code = re.sub(r"\"[^\"\n]*\"|'[^'\n]*'|`[^`]*`|// .*", "", _join_code(lines))
    names = dict.fromkeys(IDENTIFIER.findall(code))
    return [name for name in names if len(name) > 2 and name not in KEYWORDS]


def list_calls(lines: list[str]) -> list[str]:
    names = _CALL.findall(_join_code([line for line in lines if not find_function(line)]))
    return [name for name in dict.fromkeys(names) if name not in KEYWORDS]


def _join_code(lines: list[str]) -> str:
    return "\n".join(line for line in lines if not is_comment(line))


class SymbolIndex:
    """The names in a workspace that can be the subject or the value of a fact."""

    def __init__(self, files: Mapping[str, str]) -> None:
        self.functions_by_path = {
            path: [
                name for name in list_functions(text) if is_compound(name) and name[:5] != "test_"
            ]
            for path, text in files.items()
        }
        self.path_by_function = {
            name: path for path, names in self.functions_by_path.items() for name in names
        }
        name_counts = Counter(map(basename, files))
        self.path_by_file_name = {
            basename(path): path
            for path in files
            if name_counts[basename(path)] == 1 and not basename(path).startswith(("index.", "_"))
        }
        self.functions, self.file_names = list(self.path_by_function), list(self.path_by_file_name)
        # The last word of a function's name is usually a noun of the domain.
        nouns = (word.lower() for name in self.functions for word in _WORD.findall(name)[-1:])
        self.words = [w for w in dict.fromkeys(nouns) if len(w) > 3 and w not in KEYWORDS]
