"""Background work: the agent applies a real diff, a few files in each turn, and reviews code."""

import re
from collections.abc import Sequence
from posixpath import basename, dirname, splitext
from random import Random

from afterfold_scenarios.generator import symbols
from afterfold_scenarios.generator.builder import ScriptBuilder
from afterfold_scenarios.generator.dialogue import Dialogue
from afterfold_scenarios.generator.facts import FactInjector, GroupState
from afterfold_scenarios.generator.hunks import Hunk, build_replacement
from afterfold_scenarios.generator.tasks import PAGE_LINES, WHOLE_FILE_CHARACTERS, Task, TaskPlanner
from afterfold_scenarios.generator.tools import Workspace, make_bash_call
from afterfold_scenarios.schema import Call

LONG_FILE_CHARACTERS = 26_000
"""A larger file is never read whole."""
_TASK_TOKENS = 2500
_MAX_REMARKS = 14


class BackgroundWork:
    def __init__(
        self,
        rng: Random,
        builder: ScriptBuilder,
        workspace: Workspace,
        injector: FactInjector,
        dialogue: Dialogue,
        planner: TaskPlanner,
        review_paths: Sequence[str],
    ) -> None:
        self._rng, self._builder, self._workspace = rng, builder, workspace
        self._injector, self._dialogue, self._planner = injector, dialogue, planner
        self._review_paths, self._review_queue = review_paths, list[str]()

    def run_turn(self, max_tokens: float) -> None:
        """Add a request, the agent's work and its report, in not much over `max_tokens`."""
        task_count = min(self._rng.randint(3, 6), 1 + int(max_tokens / _TASK_TOKENS))
        tasks = self._planner.plan_tasks(task_count) if self._rng.random() > 0.1 else []
        paragraphs = self._run_tasks(tasks) if tasks else self._review_files(min(3, task_count))
        # Each paragraph of the report ends with its share of the agent's remarks.
        remarks = self._injector.render_remarks("reply", _MAX_REMARKS)
        paragraphs = [
            self._dialogue.join_sentences([paragraph, *remarks[index :: len(paragraphs)]])
            for index, paragraph in enumerate(paragraphs)
        ]
        self._builder.add_assistant("\n\n".join(paragraphs))

    def _run_tasks(self, tasks: list[Task]) -> list[str]:
        dialogue = self._dialogue
        self._add_request(dialogue.request_tasks(tasks), {task.path: task.names for task in tasks})
        paragraphs = []
        for index, task in enumerate(tasks):
            opening = dialogue.render_phrase("next_file" if index else "first_file", task.path)
            report = (self._edit_file if task.hunks else self._create_file)(task, opening)
            paragraphs.append(dialogue.join_sentences([report, *self._show_tables()]))
        return paragraphs

    def _add_request(self, request: str, names_by_path: dict[str, list[str]]) -> None:
        self._injector.set_focus(names_by_path)
        remarks = self._dialogue.join_sentences(self._injector.render_remarks("say", _MAX_REMARKS))
        self._builder.add_user("\n\n".join(filter(None, [request, remarks])))

    def _show_tables(self) -> list[str]:
        return [
            self._injector.show_table(group, group.definition.table)
            for group in self._injector.pop_due("table")
            if isinstance(group, GroupState) and group.definition.table
        ]

    def _edit_file(self, task: Task, opening: str) -> str:
        path, text = task.path, self._workspace.files[task.path]
        if task.is_resumed:
            opening = self._dialogue.render_phrase("reread", path)
        self._builder.add_assistant(opening, self._read_region(path, task.hunks[0].start))
        name = task.main_hunks[0].slots.get("old") or next(iter(task.names), "")
        if symbols.is_compound(name) and self._rng.random() < 0.8:
            self._search_symbol(name, path)
        self._apply_hunks(path, task.hunks)
        return self._dialogue.report_edits(
            path, task.hunks, self._check_file(path, text, task.names)
        )

    def _apply_hunks(self, path: str, hunks: list[Hunk]) -> None:
        """Sometimes the import comes last, after the compiler has reported the missing name."""
        dialogue, workspace = self._dialogue, self._workspace
        imports = [hunk for hunk in hunks[:-1] if hunk.kind == "add_import"][:1]
        late = imports if path.endswith(".ts") and self._rng.random() < 0.3 else []
        pending, applied = [hunk for hunk in hunks if hunk not in late], list[Hunk]()
        while pending:
            batch, blocks = self._build_blocks(path, pending[: self._rng.randint(2, 4)], applied)
            thinking = dialogue.reason_about_edits(path, batch, applied)
            intent = dialogue.announce_edits(path, batch, is_first=not applied)
            self._builder.add_assistant(
                intent, workspace.edit_file(path, blocks), thinking=thinking
            )
            pending, applied = pending[len(batch) :], applied + batch
        for hunk in late:
            intent = dialogue.announce_edits(path, late, is_first=False)
            if error := _report_missing_name(path, workspace.files[path], hunk.slots["name"]):
                self._builder.add_assistant("", error)
                intent = dialogue.render_phrase("missing_import", path, **hunk.slots)
            _, blocks = self._build_blocks(path, late, applied)
            self._builder.add_assistant(intent, workspace.edit_file(path, blocks))

    def _build_blocks(
        self, path: str, hunks: list[Hunk], applied: list[Hunk]
    ) -> tuple[list[Hunk], dict[str, str]]:
        """Return the leading hunks that do not overlap, and their new text by old text."""
        text, blocks, end = self._workspace.files[path], dict[str, str](), 0
        for hunk in hunks:
            old, new = build_replacement(text, hunk.locate_start(applied), hunk)
            if (start := text.index(old)) < end:
                break
            blocks[old], end = new, start + len(old)
        return hunks[: len(blocks)], blocks

    def _create_file(self, task: Task, opening: str) -> str:
        path, dialogue = task.path, self._dialogue
        self._builder.add_assistant(opening, self._workspace.list_directory(dirname(path) or "."))
        names = dialogue.join_names(task.names[:3] or [basename(path)])
        write = self._workspace.write_file(path, task.content)
        self._builder.add_assistant(dialogue.render_phrase("write", path, names=names), write)
        return dialogue.render_phrase("report_file", path, names=names)

    def _review_files(self, file_count: int) -> list[str]:
        dialogue, subjects = self._dialogue, dict[str, tuple[int, str]]()
        for _ in range(file_count):
            if not self._review_queue:
                self._review_queue = self._rng.sample(self._review_paths, len(self._review_paths))
            path = self._review_queue.pop()
            names = map(symbols.find_function, self._workspace.files[path].split("\n"))
            functions = [
                (n, name) for n, name in enumerate(names) if name and symbols.is_compound(name)
            ]
            subjects[path] = self._rng.choice(functions or [(0, "")])
        requests = [
            dialogue.render_phrase("request_review" if name else "request_reading", path, name=name)
            for path, (_, name) in subjects.items()
        ]
        focus = {path: [name] for path, (_, name) in subjects.items()}
        self._add_request(dialogue.join_sentences(requests), focus)
        paragraphs = []
        for path, (index, name) in subjects.items():
            read = self._read_region(path, index)
            self._builder.add_assistant(dialogue.render_phrase("read", path), read)
            if name:
                self._search_symbol(name, path)
            explanation = dialogue.explain_code(path, name)
            paragraphs.append(dialogue.join_sentences([explanation, *self._show_tables()]))
        return paragraphs

    def _search_symbol(self, name: str, path: str) -> None:
        """Search for `name`, and usually read other files that use it."""
        workspace, dialogue = self._workspace, self._dialogue
        search = workspace.search_files(name, path.partition("/")[0] if "/" in path else ".")
        self._builder.add_assistant(dialogue.render_phrase("search", path, name=name), search)
        users = dialogue.list_users(name, path)
        for user in self._rng.sample(users, min(len(users), self._rng.choice([0, 1, 1, 2]))):
            index = workspace.files[user].count("\n", 0, workspace.files[user].rindex(name))
            read = workspace.read_file(user, max(1, index - 30), self._rng.choice([60, 80, 100]))
            self._builder.add_assistant(dialogue.render_phrase("read_user", user, name=name), read)

    def _read_region(self, path: str, index: int) -> Call:
        size = len(self._workspace.files[path])
        is_read_whole = size <= LONG_FILE_CHARACTERS and self._rng.random() < 0.2
        if size <= WHOLE_FILE_CHARACTERS or is_read_whole:
            return self._workspace.read_file(path)
        return self._workspace.read_file(path, max(1, index - 10), PAGE_LINES)

    def _check_file(self, path: str, old_text: str, scopes: list[str]) -> str:
        """Add a call that checks the edits, and return the phrase that reports its result."""
        checks = (
            ["diff", "diff", "typecheck", "test", "test"]
            if path.endswith((".ts", ".tsx"))
            else ["diff"]
        )
        check = self._rng.choice(checks)
        if check == "diff":
            call = self._workspace.diff_file(path, old_text)
        elif check == "typecheck":
            call = make_bash_call("npx tsc --noEmit", "")
        else:
            call = self._run_tests(path, scopes)
        self._builder.add_assistant(self._dialogue.render_phrase(f"run_{check}", path), call)
        return f"passed_{check}"

    def _run_tests(self, path: str, scopes: list[str]) -> Call:
        test_path = f"test/{splitext(path.partition('/')[2] or path)[0]}.test.ts"
        names = dict.fromkeys([*scopes, *symbols.list_functions(self._workspace.files[path])][:4])
        rows = [
            self._dialogue.render_phrase("test_row", test_path, name=name)
            for name in names or [splitext(basename(path))[0]]
            for _ in range(self._rng.randint(1, 3))
        ]
        slots = {"rows": "\n".join(rows), "count": str(len(rows))}
        output = self._dialogue.render_phrase("test_output", test_path, **slots)
        return make_bash_call(f"npx vitest run {test_path} --reporter=verbose", output)


def _report_missing_name(path: str, text: str, name: str) -> Call | None:
    errors = [
        f"{path}({number},{match.start() + 1}): error TS2304: Cannot find name '{name}'."
        for number, line in enumerate(text.split("\n"), 1)
        if not symbols.is_comment(line) and (match := re.search(rf"\b{re.escape(name)}\b", line))
    ]
    return make_bash_call("npx tsc --noEmit", "\n".join(errors), failed=True) if errors else None
