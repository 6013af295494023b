"""The words of background work. Every name and line that they cite comes from the workspace."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from posixpath import basename, dirname, splitext
from random import Random

import yaml

from afterfold_scenarios.generator import symbols
from afterfold_scenarios.generator.hunks import Hunk
from afterfold_scenarios.generator.tasks import Task
from afterfold_scenarios.generator.templates import Spec, TemplateEngine
from afterfold_scenarios.generator.tools import Workspace

_MAX_QUOTED_CHARACTERS = 110


@cache
def load_phrases(language: str) -> dict[str, Spec]:
    """Return the phrases of `language`, with English for those that it lacks."""
    phrases: dict[str, Spec] = {}
    for name in dict.fromkeys(["en", language]):
        if (path := Path(__file__).with_name("phrases") / f"{name}.yaml").is_file():
            phrases |= yaml.load(path.read_text(encoding="utf-8"), yaml.CBaseLoader)
    return phrases


class Dialogue:
    def __init__(
        self,
        rng: Random,
        workspace: Workspace,
        index: symbols.SymbolIndex,
        templates: TemplateEngine,
        language: str,
    ) -> None:
        self._rng, self._workspace, self._templates = rng, workspace, templates
        self._index = index
        self._phrases = load_phrases(language)

    def render_phrase(self, key: str, path: str, **slots: str) -> str:
        slots |= {"path": path, "file": basename(path), "directory": dirname(path) or "."}
        return self._templates.render_text(self._phrases[key], slots)

    def join_sentences(self, sentences: Iterable[str]) -> str:
        return self.render_phrase("sentence_separator", "").join(filter(None, sentences))

    def join_names(self, names: Sequence[str]) -> str:
        return self._join_items([f"`{name}`" for name in names])

    def list_users(self, name: str, path: str) -> list[str]:
        """Return the other files of the same language as `path` that mention `name`."""
        pattern = re.compile(rf"{re.escape(name)}\b(?<!\w{re.escape(name)})")
        suffix = splitext(path)[1][:3]
        files = ((p, t) for p, t in self._workspace.files.items() if splitext(p)[1][:3] == suffix)
        return [p for p, text in files if p != path and name in text and pattern.search(text)]

    def request_tasks(self, tasks: Sequence[Task]) -> str:
        """Return the user's message: a commit's own text, or a description of each task."""
        requests = [
            self._request_task(task) for task in tasks if task.request != "" or task is tasks[0]
        ]
        if len(requests) == 1:
            return requests[0]
        items = "\n".join(f"{number}. {text}" for number, text in enumerate(requests, 1))
        return self.render_phrase("request_list", "", items=items)

    def announce_edits(self, path: str, hunks: Sequence[Hunk], is_first: bool) -> str:
        action = self._join_items(self._describe_hunks("do", path, hunks)[:2])
        return self.render_phrase("first_edit" if is_first else "next_edit", path, action=action)

    def reason_about_edits(self, path: str, hunks: list[Hunk], applied: list[Hunk]) -> str:
        paragraphs, scopes = [], {hunk.scope for hunk in applied}
        for hunk in hunks:
            is_new = hunk.scope not in scopes
            sentences = self._describe_function(path, hunk.scope) if hunk.scope and is_new else []
            sentences += self._reason_about_hunk(path, hunk, hunk.locate_start(applied))
            paragraphs.append(self.join_sentences(sentences))
            scopes.add(hunk.scope)
        return "\n\n".join(filter(None, paragraphs))

    def report_edits(self, path: str, hunks: Sequence[Hunk], result_key: str) -> str:
        actions = self._join_items(self._describe_hunks("did", path, hunks))
        result = self.render_phrase(result_key, path)
        return self.render_phrase("report", path, actions=actions, result=result)

    def explain_code(self, path: str, name: str) -> str:
        line_count = str(self._workspace.files[path].count("\n") + 1)
        sentences = self._describe_function(path, name) if name else []
        return self.join_sentences(sentences) or self.render_phrase(
            "file_size", path, count=line_count
        )

    def _request_task(self, task: Task) -> str:
        if task.request:
            return task.request
        if not task.hunks:
            names = self.join_names(task.names[:3] or [basename(task.path)])
            return self.render_phrase("request_file", task.path, names=names)
        action = self._join_items(self._describe_hunks("do", task.path, task.main_hunks)[:2])
        key = "request_more" if task.is_resumed else "request_edits"
        return self.render_phrase(key, task.path, action=action)

    def _reason_about_hunk(self, path: str, hunk: Hunk, start: int) -> list[str]:
        sentences = []
        old, new = _select_quotes(hunk)
        if (old or new) and "import" not in hunk.kind:
            key = "replace" if old and new else "remove" if old else "insert"
            key = "rewrite" if key == "insert" and any(map(str.strip, hunk.removed)) else key
            slots = {"old": old, "new": new, "line": str(start + 1)}
            sentences.append(self.render_phrase(f"think_{key}", path, **slots))
        if f"think_{hunk.kind}" in self._phrases and self._rng.random() < 0.7:
            sentences.append(self.render_phrase(f"think_{hunk.kind}", path, **hunk.slots))
        return sentences

    def _describe_hunks(self, tense: str, path: str, hunks: Sequence[Hunk]) -> list[str]:
        """Describe each distinct change, and name a scope only when it changes."""
        actions, scope = [], None
        for hunk in {hunk.slots.get("name", hunk.kind): hunk for hunk in hunks}.values():
            action = self.render_phrase(f"{tense}_{hunk.kind}", path, **hunk.slots)
            if hunk.scope and hunk.scope not in (scope, *hunk.slots.values()):
                action = self.render_phrase("in_scope", path, action=action, name=hunk.scope)
            actions.append(action)
            scope = hunk.scope
        return actions

    def _describe_function(self, path: str, name: str) -> list[str]:
        body = symbols.find_body(self._workspace.files[path].split("\n"), name)
        calls = [call for call in symbols.list_calls(body) if call in self._index.path_by_function]
        errors = list(dict.fromkeys(re.findall(r"(?:throw new|raise) (\w+)", "\n".join(body))))
        observations = {"calls": calls, "throws": errors}
        if symbols.is_compound(name):
            users = list(dict.fromkeys(map(basename, self.list_users(name, path))))
            observations["used_in" if users else "unused"] = users or [name]
        return [
            self.render_phrase(key, path, name=name, names=self.join_names(names[:3]))
            for key, names in observations.items()
            if names
        ]

    def _join_items(self, items: Sequence[str]) -> str:
        if len(items) == 1:
            return items[0]
        first = self.render_phrase("item_separator", "").join(items[:-1])
        return self.render_phrase("conjunction", "", first=first, last=items[-1])


def _select_quotes(hunk: Hunk) -> tuple[str, str]:
    """Return a removed line and the added line that replaces it, or else one of the two."""
    old, new = _list_quotable(hunk.removed, hunk.added), _list_quotable(hunk.added, hunk.removed)
    for line in old[:3]:
        if matches := get_close_matches(line, new[:6], n=1):
            return line, matches[0]
    return ("", new[0]) if new else (old[0] if old and not hunk.added else "", "")


def _list_quotable(lines: list[str], others: list[str]) -> list[str]:
    unchanged = set(map(str.strip, others))
    return [
        line
        for line in map(str.strip, lines)
        if 12 <= len(line) <= _MAX_QUOTED_CHARACTERS
        and not ("`" in line or line in unchanged or symbols.is_comment(line))
    ]
