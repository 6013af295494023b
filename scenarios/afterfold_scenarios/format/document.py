"""YAML read as typed: every scalar is text, and every field knows its line."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from afterfold_scenarios.errors import ScenarioError
from afterfold_scenarios.inputs import read_input

MAX_FILE_BYTES = 2**20
MAX_DEPTH = 8


class Document:
    def __init__(self, path: Path, label: str = "") -> None:
        """`label` replaces `path` in error messages."""
        self.path, self._label = path, label or str(path)
        self._lines: dict[str, int] = {}
        self._field = ""
        try:
            if not path.is_file():
                raise ScenarioError(f"No such file: {path}.")
            self._text = read_input(path, MAX_FILE_BYTES, ScenarioError).decode()
            self._text = self._text.replace("\r\n", "\n")
            self.value = self._read_document(yaml.parse(self._text, yaml.CBaseLoader))
        except OSError as error:
            raise self.create_error("", f"cannot be read: {error.strerror}") from None
        except UnicodeError:
            raise self.create_error("", "is not UTF-8 text; save it as UTF-8") from None
        except yaml.YAMLError as error:
            if mark := getattr(error, "problem_mark", None):
                self._lines[self._field] = mark.line + 1
            problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
            hint = "Check the indentation, and quote text that holds ': ' or starts with a sign"
            raise self.create_error(self._field, f"{problem}. {hint}") from None

    def create_error(self, field: str, problem: str) -> ScenarioError:
        """`field` is a path such as `steps[2].edit.old`."""
        line = f", line {self._lines[field]}" if field in self._lines else ""
        location = f"field '{field[:80]}': " if field else ""
        return ScenarioError(" ".join(f"{self._label}{line}: {location}{problem}.".splitlines()))

    def _read_document(self, events: Iterator[Any]) -> object:
        documents = [
            self._read_node(next(events), events, "", 0)
            for event in events
            if isinstance(event, yaml.DocumentStartEvent)
        ]
        non_empty = [document for document in documents if document]
        if len(non_empty) != 1:
            raise self.create_error(
                "", "holds more than one YAML document" if non_empty else "is empty"
            )
        return non_empty[0]

    def _read_node(self, event: Any, events: Iterator[Any], field: str, depth: int) -> object:
        self._field = field
        if field:
            self._lines.setdefault(field, event.start_mark.line + 1)
        if depth > MAX_DEPTH:
            raise self.create_error(field, f"is nested more than {MAX_DEPTH} deep")
        if event.anchor or event.tag:
            raise self.create_error(
                field, "&, * and ! are not supported; quote text that starts with one"
            )
        if isinstance(event, yaml.ScalarEvent):
            return self._read_scalar(event, field)
        items: list[object] = []
        fields: dict[str, object] = {}
        while not isinstance(inner := next(events), yaml.CollectionEndEvent):
            if isinstance(event, yaml.SequenceStartEvent):
                items.append(self._read_node(inner, events, f"{field}[{len(items)}]", depth + 1))
                continue
            key = self._read_node(inner, events, field, depth + 1)
            if not isinstance(key, str):
                raise self.create_error(field, "a field's name must be text")
            self._field = child = f"{field}.{key[:80]}".removeprefix(".")
            self._lines[child] = inner.start_mark.line + 1
            if key in fields:
                raise self.create_error(child, "is given twice")
            fields[key] = self._read_node(next(events), events, child, depth + 1)
        return items if isinstance(event, yaml.SequenceStartEvent) else fields

    def _read_scalar(self, event: Any, field: str) -> str:
        # In `say: fix #12`, YAML would silently drop the `#12`.
        comment = re.compile(r"[ \t]+#[^\s#]").match(self._text, event.end_mark.index)
        if comment and not event.style:
            raise self.create_error(
                field, "'#' starts a comment here; quote the text, or write '# '"
            )
        return str(event.value)
