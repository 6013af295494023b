"""The text around one occurrence of a value: its phrase, its sentence and the lines above it."""

import re
from collections.abc import Iterator
from functools import cached_property

from afterfold.matching.lexicon import CONJUNCTION, OTHER_VERSION, PRONOUN, VALUE

CALL_LINE = "[tool "
_MAX_CHARACTERS = 350
_MAX_HEADER_LINES = 80
_MAX_NEIGHBOURS = 3

_SENTENCE_END = re.compile(
    r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!^\d)[.!?]+[\"')*]*\s+|。|[!?](?=[^\0-~])|(?<=[^\0-~])[!?]"
)
_CLAUSE_END = re.compile(r";|\}\s*,|\s[·•]\s")
_PHRASE_END = re.compile(
    rf",(?!\d{{3}}|\s\d{{4}}\b)|、|\||\s/\s|(?<![-_./])(?:{CONJUNCTION.pattern})(?![-_]|\.\w)", re.I
)
_WRAPPED_LINE = re.compile(r"(?<=[a-z,])\n(?=[a-z][^\n:=]*\.(?:\s|$))")
_BULLET = re.compile(r"\s*(?:[-*+•]|\d+[.)])\s")
_HEADING = re.compile(r"(#+)\s|\$\s|\+\+\+\s|==>|\[[\w. -]+\]\s*$|\*\*[^*]+\*\*:?\s*$")
_COMMENT = re.compile(r"\s*(?://|/\*|\*\s|--\s|#|<!--)")
_SPEAKER = re.compile(r"\W*(?:user|assistant|human|ai|tool|用[户戶]|使用者|助手)\W*:", re.I)
_YES_OR_NO = re.compile(r"^\W*(?:is|are|was|were|do|does|did|should|shall)\b|[吗嗎]", re.I)
_LABEL = re.compile(r"([^:.,]{1,40}):(?!//)[^:]*$")
_FIELD = re.compile(r"[^:=]{1,40}[:=](.+)")
_RELATION = re.compile(r"->|→|\||\b[A-Z]+_[A-Z_]+\b|\s[A-Z]{4,}\s")


def _split_around(pattern: re.Pattern[str], before: str, after: str) -> tuple[list[str], list[str]]:
    """Splits both sides of the value. Each list starts with the piece that touches the value."""
    return pattern.split(before)[::-1], pattern.split(after)


def split_lines(text: str) -> list[str]:
    """Split `text` into lines, rejoining a sentence that was wrapped."""
    return _WRAPPED_LINE.sub(" ", text).splitlines()


def split_phrases(text: str) -> list[str]:
    """Split `text` at the end of each sentence, clause and phrase."""
    pieces = [text]
    for pattern in (_SENTENCE_END, _CLAUSE_END, _PHRASE_END):
        pieces = [part for piece in pieces for part in pattern.split(piece) if part.strip()]
    return pieces


def _measure_indent(line: str) -> int:
    return len(line) - len(line.lstrip()) + bool(_BULLET.match(line))


class Occurrence:
    """One `VALUE` placeholder in `lines`. Every list of neighbouring text is nearest first."""

    def __init__(self, lines: list[str], row: int, column: int) -> None:
        self._lines, self._row, self._column = lines, row, column
        self.line = line = lines[row]
        left = line[max(0, column - _MAX_CHARACTERS) : column]
        right = line[column + 1 : column + _MAX_CHARACTERS]
        (left, *self._earlier), (right, *self._later) = _split_around(_SENTENCE_END, left, right)
        self.sentence_before, self.sentence_after = left, right
        self.sentence = left + VALUE + right
        (left, *self.earlier_clauses), (right, *self.later_clauses) = _split_around(
            _CLAUSE_END, left, right
        )
        self.clause_before = left
        (self.before, *earlier), (self.after, *later) = _split_around(_PHRASE_END, left, right)
        self.phrase = self.before + VALUE + self.after
        self.earlier_phrases = [phrase for phrase in earlier if phrase.strip()]
        self.later_phrases = [phrase for phrase in later if phrase.strip()]

    @cached_property
    def call_line(self) -> str:
        """The line of the tool call that this text is the input or output of, if any."""
        lines = reversed(self._lines[: self._row])
        return next((line for line in lines if line.startswith(CALL_LINE)), "")

    @property
    def is_question(self) -> bool:
        """Whether the sentence is a yes-or-no question."""
        rest = self.line[self._column + 1 + len(self.sentence_after) :]
        has_mark = rest.startswith("?") or self.sentence_after.rstrip().endswith("?")
        return has_mark and bool(_YES_OR_NO.search(_SPEAKER.sub("", self.sentence)))

    @property
    def is_old_text(self) -> bool:
        """Whether this is in an edit call, whose new text has another version of the value."""
        return self.call_line.startswith(f"{CALL_LINE}edit") and any(
            OTHER_VERSION in line for line in self._lines[self._row + 1 :]
        )

    @cached_property
    def surroundings(self) -> str:
        """The call line and all text within `_MAX_CHARACTERS` of the value."""
        above = "\n".join([*self._lines[: self._row], self.line[: self._column]])
        below = "\n".join([self.line[self._column :], *self._lines[self._row + 1 :]])
        return f"{self.call_line}\n{above[-_MAX_CHARACTERS:]}{below[:_MAX_CHARACTERS]}"

    @cached_property
    def headers(self) -> list[str]:
        """The table column, parent lines, comments, headings and call line that govern the line."""
        headers = self._find_column_header()
        indent, level, in_block = _measure_indent(self.line), 7, True
        if own_heading := re.match(r"#+(?=\s)", self.line):
            level, in_block = len(own_heading[0]), False
        for line in self._iterate_lines_above(_MAX_HEADER_LINES):
            if not line.strip():
                in_block = False
            elif heading := _HEADING.match(line):
                heading_level = len(heading[1] or "#" * 6)
                if heading_level < level:
                    headers.append(line)
                    indent, level, in_block = 0, heading_level, False
            elif _measure_indent(line) < indent:
                headers.append(line)
                indent, in_block = _measure_indent(line), True
            elif in_block and _measure_indent(line) <= indent + 2 * line.lstrip().startswith("*"):
                if _COMMENT.match(line) or (line.endswith(":") and not self.line.endswith(":")):
                    headers.append(line)
                else:
                    in_block = not headers or not _COMMENT.match(headers[-1])
            elif indent == 0 and not _BULLET.match(line):
                in_block = False
        return [header[:_MAX_CHARACTERS] for header in (*headers, self.call_line) if header]

    @cached_property
    def labels(self) -> list[str]:
        """The label of the value's list ("Forbidden: a, b") and its nearest header, if short."""
        headers = [h for h in self.headers[:1] if len(h.split()) <= 6 and h != self.call_line]
        return [*_LABEL.findall(self.clause_before), *headers]

    @cached_property
    def earlier_sentences(self) -> list[str]:
        """The sentences before this one in its paragraph, and the field values of its record."""
        sentences = list(self._earlier)
        refers_back = PRONOUN.match(_BULLET.sub("", self.line, 1))
        for line in self._iterate_lines_above(_MAX_NEIGHBOURS + 2):
            if not line.strip() or _HEADING.match(line):
                break
            if _measure_indent(line) != _measure_indent(self.line):
                break
            is_prose = re.search(r"[.!?。]$", line) and not _BULLET.match(line)
            if refers_back or is_prose or _SPEAKER.match(line):
                sentences += _SENTENCE_END.split(line[-_MAX_CHARACTERS:])[::-1]
            elif field := _FIELD.match(line):
                if self.line.startswith(line[: field.start(1)]):
                    break  # A repeated key belongs to another record.
                sentences += [field[1]] if _FIELD.match(self.line) else []
            elif not (_BULLET.match(line) or _RELATION.search(line)):
                sentences.append(line[-_MAX_CHARACTERS:])
        return sentences[: _MAX_NEIGHBOURS + 1]

    @cached_property
    def next_sentence(self) -> str:
        """The following clause or sentence on this line, or the next speaker's reply."""
        replies = [line for line in self._lines[self._row + 1 :][:1] if _SPEAKER.match(line)]
        texts = (*self.later_clauses, *self._later, *(_SPEAKER.sub("", line) for line in replies))
        return next((text.strip() for text in texts if text.strip()), "")

    @cached_property
    def children(self) -> list[str]:
        """The first lines that this line is the header of."""
        children = []
        is_title = _HEADING.match(self.line) or self.line.strip(" *`:") == VALUE
        is_title = is_title or self.line.startswith(CALL_LINE)
        for line in self._lines[self._row + 1 : self._row + 1 + _MAX_NEIGHBOURS]:
            step = _measure_indent(line) - _measure_indent(self.line)
            if not line.strip() or _HEADING.match(line) or line.startswith(CALL_LINE):
                break
            if step <= 0 and not is_title:
                break
            children.append(line[:_MAX_CHARACTERS])
        return children

    @cached_property
    def later_fields(self) -> list[str]:
        """The values of the next fields, if this line is a field of a record."""
        fields = []
        for line in self._lines[self._row + 1 : self._row + _MAX_NEIGHBOURS]:
            field = _FIELD.match(line)
            if not field or _measure_indent(line) != _measure_indent(self.line):
                break
            if self.line.startswith(line[: field.start(1)]):
                break
            fields.append(field[1][:_MAX_CHARACTERS])
        return fields if _FIELD.match(self.line) and VALUE not in self.line.split(":")[0] else []

    def _iterate_lines_above(self, count: int) -> Iterator[str]:
        for line in reversed(self._lines[max(0, self._row - count) : self._row]):
            if line.startswith(CALL_LINE):
                return
            yield line.rstrip()

    def _find_column_header(self) -> list[str]:
        header = ""
        for line in self._iterate_lines_above(_MAX_HEADER_LINES):
            if not (line.startswith("|") and self.line.startswith("|")):
                break
            header = line
        index = self.line.count("|", 0, self._column)
        return header.split("|")[index : index + 1] if header else []
