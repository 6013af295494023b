"""Divides the changes of a workspace into tasks: a few hunks of one file each."""

import heapq
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random

from afterfold_scenarios.generator import symbols
from afterfold_scenarios.generator.builder import ScriptBuilder
from afterfold_scenarios.generator.hunks import Hunk, compute_hunks
from afterfold_scenarios.generator.tools import Workspace
from afterfold_scenarios.workspaces.snapshot import FileChange

MAX_TASK_HUNKS = 5
MAX_NEW_FILE_CHARACTERS = 8000
PAGE_LINES = 110
WHOLE_FILE_CHARACTERS = 9000
"""A larger file is usually read one page at a time."""


@dataclass(frozen=True)
class Task:
    path: str
    hunks: list[Hunk] = field(default_factory=list)
    content: str = ""
    """The text of a new file, for a task without hunks."""
    request: str | None = None
    """As in `FileChange`."""
    is_resumed: bool = False

    @property
    def main_hunks(self) -> list[Hunk]:
        return [hunk for hunk in self.hunks if not hunk.is_minor] or self.hunks

    @property
    def names(self) -> list[str]:
        """The declarations that the task changes or adds."""
        top_level = (line for line in self.content.split("\n") if line[:1].strip())
        scopes = (hunk.scope for hunk in self.main_hunks)
        names = [*map(symbols.find_declaration, top_level), *scopes]
        return list(dict.fromkeys(filter(None, names)))


class TaskPlanner:
    def __init__(
        self,
        rng: Random,
        builder: ScriptBuilder,
        workspace: Workspace,
        changes: Sequence[FileChange],
    ) -> None:
        self._rng, self._builder, self._files = rng, builder, workspace.files
        self._changes = deque(changes)
        self._targets: dict[str, str] = {}
        """The text that each file is being edited towards."""
        self._first_texts: dict[str, str] = {}
        self._deferred: list[tuple[float, str]] = []
        """A heap of files with hunks left, by the token count at which the work resumes."""

    def plan_tasks(self, task_count: int) -> list[Task]:
        """Return about `task_count` tasks, each on a different file. A commit stays together."""
        if not (self._changes or self._deferred):
            # A script that outlasts the diff continues by applying it in the other direction.
            self._changes.extend(FileChange(*item) for item in self._first_texts.items())
            self._first_texts = {}
        tasks: dict[str, Task] = {}
        while self._deferred and len(tasks) < task_count:
            due, path = self._deferred[0]
            if path in tasks or (self._changes and due > self._builder.token_count):
                break
            heapq.heappop(self._deferred)
            if hunks := self._select_hunks(path, is_resumed=True):
                tasks[path] = Task(path, hunks, is_resumed=True)
        while self._changes and self._changes[0].path not in tasks:
            if len(tasks) >= task_count and self._changes[0].request != "":
                break
            if task := self._create_task(self._changes.popleft()):
                tasks[task.path] = task
        return list(tasks.values())

    def _create_task(self, change: FileChange) -> Task | None:
        path = change.path
        self._targets[path] = change.text
        if path not in self._files:
            task = Task(path, content=change.text, request=change.request)
            is_usable = task.names or (change.request is not None and change.text)
            return task if is_usable and len(change.text) <= MAX_NEW_FILE_CHARACTERS else None
        is_minor = all(hunk.is_minor for hunk in compute_hunks(self._files[path], change.text))
        if is_minor and change.request is None and self._rng.random() < 0.7:
            return None
        self._first_texts.setdefault(path, self._files[path])
        hunks = self._select_hunks(path, is_resumed=False)
        return Task(path, hunks, request=change.request) if hunks else None

    def _select_hunks(self, path: str, is_resumed: bool) -> list[Hunk]:
        """Take the first hunks of one page, and defer the file if it has more."""
        hunks = compute_hunks(self._files[path], self._targets[path])
        is_short = len(self._files[path]) <= WHOLE_FILE_CHARACTERS
        page = [h for h in hunks if is_short or h.start - hunks[0].start < PAGE_LINES - 30]
        hunk_count = min(MAX_TASK_HUNKS, len(page))
        if not is_resumed and hunk_count == len(page) > 2 and self._rng.random() < 0.6:
            hunk_count -= 1
        if len(hunks) > hunk_count:
            builder = self._builder
            delay = builder.threshold * builder.scale * self._rng.uniform(1.2, 1.5)
            heapq.heappush(self._deferred, (builder.token_count + delay, path))
        return page[:hunk_count]
