"""The fields of a scenario file. docs/own-scenarios.md describes each."""

import re
from typing import Annotated

from msgspec import Meta, Struct

SHAPES = (
    *("name", "number", "ticket", "hash", "version", "date", "month"),
    *("commit", "time", "function", "file", "word", "Word", "WORD"),
)
RANGE = re.compile(r"(\d{1,12})(?:\.(\d{1,3}))?\.\.(\d{1,12}(?:\.\d{1,3})?)")

Text = Annotated[str, Meta(pattern=r"\S")]
Literal = Annotated[str, Meta(pattern=r"[^\s_,‐‑–-]", max_length=200)]
"""What scoring looks for. It ignores spaces, dashes and commas, so there must be more."""
Literals = Literal | Annotated[list[Literal], Meta(max_length=20)]
Variants = Text | Annotated[list[str], Meta(max_length=200)]
"""One text, or several of which the seed selects one."""
Position = Annotated[float, Meta(ge=0, le=10)]
"""A point in the session, where 0 is the start and 1 is enough text to compact three times."""
Count = Annotated[int, Meta(ge=1, le=200)]


def to_list(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


class _Fields(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class EditFields(_Fields, frozen=True):
    path: Text
    old: Text
    new: str


class WriteFields(_Fields, frozen=True):
    path: Text
    content: str


class MoveFields(_Fields, frozen=True):
    path: Text
    to: Text


class GrepFields(_Fields, frozen=True):
    text: Text
    path: Text = "."


class ShowFields(_Fields, frozen=True):
    command: Text
    output: str
    failed: bool = False


class Action(_Fields, frozen=True):
    """One step of a plot. Exactly one field is given."""

    say: Text | None = None
    reply: Text | None = None
    think: Text | None = None
    read: Text | None = None
    edit: EditFields | None = None
    write: WriteFields | None = None
    move: MoveFields | None = None
    grep: GrepFields | None = None
    ls: Text | None = None
    restore: Text | None = None
    show: ShowFields | None = None
    next_day: Text | None = None
    """The user's first message in the new session."""
    attempt: "Annotated[list[Action], Meta(min_length=1, max_length=100)] | None" = None
    """Steps that the user then rewinds."""
    work: Position | None = None
    """Background work runs until this position."""
    ask: Annotated[float, Meta(gt=0, le=1)] | None = None
    """The share of the sampled questions that is asked here."""


class QuestionFields(_Fields, frozen=True):
    ask: Text
    answer: Literal | None = None
    about: Literals = []
    outdated: Literals = []
    kind: str = ""


class Table(_Fields, frozen=True):
    """A command's output or a file, with one row for each subject."""

    row: Variants
    command: Variants = []
    path: str = ""
    row_count: Count = 12
    header: str = ""
    footer: str = ""
    filler: Variants = []
    filler_count: Annotated[int, Meta(ge=0, le=50)] = 0
    """The mean number of `filler` lines before each row."""
    repeat_share: Annotated[float, Meta(ge=0, lt=1)] = 0
    """The share of rows that give an earlier subject a new value."""
    before: Variants = []
    after: Variants = []


class FactGroup(_Fields, frozen=True):
    """Sibling facts: one attribute, with a different value for each subject."""

    kind: str
    subject: Text | Annotated[list[Literal | dict[str, str]], Meta(min_length=1, max_length=200)]
    value: Variants
    ask: Variants
    count: Count = 12
    """Subjects in one span, if `subject` is `function` or `file`."""
    during: tuple[Position, Position] | None = None
    say: Variants = []
    reply: Variants = []
    table: Table | None = None
    steps: Annotated[list[Action], Meta(max_length=100)] = []
    request: Variants = []
    """The user's message before a table, or before the `steps` of the subjects that are due."""
    change: Variants = []
    trial: Variants = []
    values: dict[str, Variants] = {}
    files: dict[str, str] = {}


class Release(_Fields, frozen=True):
    version: Annotated[str, Meta(pattern=r"^\d[\w.+-]{0,60}\Z")]
    sha256: Annotated[str, Meta(pattern=r"^[0-9a-f]{64}\Z")]


class Package(_Fields, frozen=True):
    """Two releases of an npm package. Their difference is the background work."""

    name: Annotated[str, Meta(pattern=r"^(@[a-z0-9][\w.-]*/)?[a-z0-9][\w.-]*\Z", max_length=214)]
    before: Release
    after: Release
    source_directory: str = "src"


class Definition(_Fields, frozen=True):
    steps: Annotated[list[Action], Meta(max_length=1000)] = []
    folder: Text | None = None
    package: Package | None = None
    files: dict[str, str] = {}
    values: Annotated[dict[str, Variants], Meta(max_length=200)] = {}
    include: Variants = []
    facts: Annotated[list[FactGroup], Meta(max_length=200)] = []
    questions: Annotated[list[QuestionFields], Meta(max_length=200)] = []
    needs: Annotated[list[QuestionFields], Meta(max_length=200)] = []
    skip: Variants = []
    name: str = ""
    language: Annotated[str, Meta(pattern=r"^[a-z]{2,3}$")] = "en"
