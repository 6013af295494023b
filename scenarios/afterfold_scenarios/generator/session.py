"""Generates a script: runs a definition's plot, with background work between its steps."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import cast

from msgspec.structs import replace

from afterfold_scenarios.errors import FieldError
from afterfold_scenarios.format.fields import Action, Definition, QuestionFields, to_list
from afterfold_scenarios.format.validation import list_actions
from afterfold_scenarios.generator.background import BackgroundWork
from afterfold_scenarios.generator.builder import MAX_TOKENS, ScriptBuilder, estimate_tokens
from afterfold_scenarios.generator.dialogue import Dialogue
from afterfold_scenarios.generator.evidence import (
    FactMatcher,
    find_statement,
    list_passages,
    normalise_text,
)
from afterfold_scenarios.generator.facts import FactInjector, GroupState
from afterfold_scenarios.generator.questions import QuestionSampler
from afterfold_scenarios.generator.rereads import add_needs
from afterfold_scenarios.generator.symbols import SymbolIndex
from afterfold_scenarios.generator.tasks import TaskPlanner
from afterfold_scenarios.generator.templates import TemplateEngine
from afterfold_scenarios.generator.tools import (
    Workspace,
    make_bash_call,
    normalise_path,
)
from afterfold_scenarios.schema import Call, Edit, Fact, Kind, Step, User, normalise_whitespace
from afterfold_scenarios.workspaces.snapshot import Snapshot

MAX_PLOT_TOKENS = 2_000_000
MIN_BACKGROUND_CHARACTERS = 2000
MIN_REVIEW_FILES = 15
"""With this many files that declare functions, the other files are not reviewed."""
_EVICTION_MARGIN = 8000


@dataclass(frozen=True)
class ScriptSize:
    window: int
    length: float
    question_count: int


class SessionGenerator:
    def __init__(
        self,
        definition: Definition,
        snapshot: Snapshot,
        seed: str,
        size: ScriptSize,
        matcher: FactMatcher | None,
    ) -> None:
        rng = Random(seed)
        self._definition, self._matcher = definition, matcher
        self._builder = builder = ScriptBuilder(rng, size.window, size.length)
        index = SymbolIndex(snapshot.files)
        self._templates = templates = TemplateEngine(rng, builder, index, definition.values)
        files = self._select_background_files(snapshot)
        self._workspace = workspace = Workspace(files | snapshot.plot_files)
        for path, text in definition.files.items():
            workspace.add_file(self._render_path(path, {}), templates.render_text(text))
        self._injector = injector = FactInjector(rng, builder, workspace, index, templates)
        end = max((action.work or 0 for action in definition.steps), default=0) or 1
        for number, group in enumerate(definition.facts):
            injector.schedule_group(group, f"facts[{number}]", end)
        self._dialogue = dialogue = Dialogue(rng, workspace, index, templates, definition.language)
        # The plot's edits rely on the text of their files, so background work leaves those alone.
        steps = [*definition.steps, *(step for group in definition.facts for step in group.steps)]
        owned = {action.edit.path for _, action in list_actions("", steps) if action.edit}
        skipped = tuple(to_list(definition.skip)) if definition.package else ()
        changes = [
            c for c in snapshot.changes if not (c.path in owned or c.path.startswith(skipped))
        ]
        paths = [path for path in files if not path.startswith(skipped)] or list(files)
        if len(code_paths := [p for p in paths if index.functions_by_path[p]]) >= MIN_REVIEW_FILES:
            paths = code_paths
        if not snapshot.is_ordered:
            rng.shuffle(changes)
        self._background = BackgroundWork(
            rng,
            builder,
            workspace,
            injector,
            dialogue,
            TaskPlanner(rng, builder, workspace, changes),
            paths,
        )
        self._sampler = QuestionSampler(rng, builder, injector, templates)
        fixed_count = sum(bool(question.answer) for question in definition.questions)
        self._sample_size = max(0, size.question_count - fixed_count)
        self._plot_indexes: list[int] = []
        self._plot_tokens = 0
        self._pending_text = self._pending_thinking = ""

    def generate_steps(self) -> tuple[Step, ...]:
        """Return the script's steps.

        Raises:
            FieldError: A step or question of the definition does not fit the workspace.
        """
        definition, builder = self._definition, self._builder
        if any(action.work for action in definition.steps):
            self._run_actions("steps", definition.steps, {})
            self._flush_reply()
        else:
            self._run_with_default_pacing(definition.steps)
        for _ in range(2):  # The second batch replaces recent facts, if there were too few.
            self._sampler.sample_questions(self._sample_size - self._sampler.sampled_count)
        for number, question in enumerate(definition.questions):
            self._add_question(f"questions[{number}]", question)
        self._sampler.sample_unanswerable()
        self._add_listed_needs()
        return add_needs(builder)

    def _select_background_files(self, snapshot: Snapshot) -> dict[str, str]:
        """A directory's file that would reveal an answer is left out."""
        definition = self._definition
        questions = [*definition.questions, *definition.needs] if definition.folder else []
        facts = [self._render_fact(question) for question in questions if question.answer]
        files = {
            path: text
            for path, text in snapshot.files.items()
            if path not in snapshot.plot_files and not _reveals_answer(path + text, facts)
        }
        if (size := sum(map(len, files.values()))) < MIN_BACKGROUND_CHARACTERS:
            raise FieldError(
                "folder" if definition.folder else "",
                f"needs {MIN_BACKGROUND_CHARACTERS:,} characters of text for background work, in "
                f"files that no step names and that hold no answer or secret, but has {size:,}",
            )
        return files

    def _run_with_default_pacing(self, actions: Sequence[Action]) -> None:
        """Spread the last day's turns over its first half, and work until they are evicted."""
        builder, start = self._builder, 0
        last_day = max((n for n, action in enumerate(actions) if action.next_day), default=0)
        for number, action in enumerate(actions):
            if action.next_day:
                start = builder.token_count
            elif action.say and number > last_day:
                share = (number - last_day) / (len(actions) - last_day)
                self._work_until(start + builder.span / 2 * share)
            self._run_action(f"steps[{number}]", action, {})
        self._flush_reply()
        eviction = builder.token_count + builder.threshold + _EVICTION_MARGIN
        self._work_until(max(start + builder.span, eviction))

    def _work_until(self, token_count: float) -> None:
        if token_count > 2 * MAX_TOKENS:
            raise FieldError("steps", f"come to over {2 * MAX_TOKENS:,} tokens")
        self._flush_reply()
        while True:
            due_counts = Counter(cast(GroupState, each) for each in self._injector.pop_due("turn"))
            for group, due_count in due_counts.items():
                self._run_fact_turn(group, due_count)
            if self._builder.token_count >= token_count:
                return
            self._background.run_turn(token_count - self._builder.token_count)

    def _run_fact_turn(self, group: GroupState, due_count: int) -> None:
        builder, definition = self._builder, group.definition
        for number in range(due_count):
            if definition.table:
                if comment := self._injector.show_table(group, definition.table):
                    builder.add_assistant(comment)
            elif fact := self._injector.take_fact(group):
                if definition.request and not number:
                    builder.add_user(self._templates.render_text(definition.request))
                self._run_actions(f"{group.field_path}.steps", definition.steps, fact.slots)
                end = len(builder.steps) + bool(self._pending_text)
                fact.step_indexes = range(fact.step_indexes.start, end)
        self._flush_reply()

    def _run_actions(self, field: str, actions: Sequence[Action], slots: Mapping[str, str]) -> None:
        for number, action in enumerate(actions):
            self._run_action(f"{field}[{number}]", action, slots)

    def _run_action(self, field: str, action: Action, slots: Mapping[str, str]) -> None:
        """A `think` or `reply` that precedes a tool's step joins it in one message."""
        builder, render = self._builder, self._templates.render_text
        if calls := self._call_tool(field, action, slots):
            for call in calls:
                self._flush_reply(call)
        elif action.reply:
            if self._pending_text:
                self._flush_reply()
            self._pending_text = render(action.reply, slots)
        else:
            self._flush_reply()
        if action.think:
            self._pending_thinking = render(action.think, slots)
        elif text := action.say or action.next_day:
            if action.next_day:
                builder.start_session()
            self._plot_indexes.append(len(builder.steps))
            builder.add_user(render(text, slots))
        elif action.attempt:
            self._run_attempt(f"{field}.attempt", action.attempt, slots)
        elif action.work:
            self._work_until(action.work * builder.span)
        elif action.ask:
            remaining_count = self._sample_size - self._sampler.sampled_count
            self._sampler.sample_questions(
                min(remaining_count, round(action.ask * self._sample_size))
            )
        if self._plot_tokens > MAX_PLOT_TOKENS:
            raise FieldError(field, f"the steps come to over {MAX_PLOT_TOKENS:,} tokens")

    def _run_attempt(self, field: str, actions: list[Action], slots: Mapping[str, str]) -> None:
        builder = self._builder
        branch_index = len(builder.steps) - 1
        self._run_actions(field, actions, slots)
        trials = self._dialogue.join_sentences(self._injector.render_trials())
        self._pending_text = "\n\n".join(filter(None, [self._pending_text, trials]))
        self._flush_reply()
        builder.rewind_to(branch_index)

    def _flush_reply(self, *calls: Call) -> None:
        builder, text, thinking = self._builder, self._pending_text, self._pending_thinking
        if text or thinking or calls:
            self._plot_indexes.append(len(builder.steps))
            self._plot_tokens -= builder.token_count
            builder.add_assistant(text, *calls, thinking=thinking)
            self._plot_tokens += builder.token_count
            self._pending_text = self._pending_thinking = ""

    def _call_tool(self, field: str, action: Action, slots: Mapping[str, str]) -> list[Call]:
        workspace = self._workspace

        def render(text: str) -> str:
            return self._templates.render_text(text, slots)

        def resolve_file(name: str, path: str, files: Mapping[str, str] = workspace.files) -> str:
            if (path := self._render_path(path, slots)) not in files:
                raise FieldError(f"{field}.{name}", f"{path[:200]}: no such file in the workspace")
            return path

        if action.read:
            return list(workspace.read_pages(resolve_file("read", action.read)))
        if edit := action.edit:
            path = resolve_file("edit.path", edit.path)
            call = workspace.edit_file(path, {render(edit.old): render(edit.new)})
            if call.failed:
                raise FieldError(f"{field}.edit.old", f"must match exactly once. {call.output}")
        elif write := action.write:
            call = workspace.write_file(self._render_path(write.path, slots), render(write.content))
        elif move := action.move:
            source = resolve_file("move.path", move.path)
            call = workspace.move_file(source, self._render_path(move.to, slots))
        elif action.restore:
            path = resolve_file("restore", action.restore, workspace.original_files)
            call = workspace.restore_file(path)
        elif grep := action.grep:
            call = workspace.search_files(render(grep.text), self._render_path(grep.path, slots))
        elif action.ls:
            call = workspace.list_directory(self._render_path(action.ls, slots))
        elif show := action.show:
            call = make_bash_call(render(show.command), render(show.output), show.failed)
        else:
            return []
        return [call]

    def _render_path(self, path: str, slots: Mapping[str, str]) -> str:
        return normalise_path(self._templates.render_text(path, slots))

    def _render_fact(self, question: QuestionFields) -> Fact:
        subjects, (value,), outdated = (
            tuple(self._templates.render_text(text).strip() for text in to_list(texts))
            for texts in (question.about, question.answer or "", question.outdated)
        )
        return Fact(subjects, value, outdated, prohibition=question.kind == "prohibition")

    def _find_evidence(self, field: str, fact: Fact, value: str) -> tuple[str, int, Call | None]:
        """Return the plot's last statement of `value`, its step's index and its call."""
        for index in reversed(self._plot_indexes):
            for call, text in list_passages(self._builder.steps[index]):
                if line := find_statement(call, text, Fact(fact.subjects, value), self._matcher):
                    return line, index, call
        names = " or ".join(map(repr, fact.subjects))
        raise FieldError(field, f"no step shows {value!r} near {names}")

    def _check_question(self, field: str, question: QuestionFields) -> tuple[str, Fact]:
        query, fact = self._templates.render_text(question.ask), self._render_fact(question)
        if not fact.value:
            raise FieldError(f"{field}.answer", "has no text")
        if find_statement(None, query, Fact((fact.value,), fact.value)):
            raise FieldError(f"{field}.ask", "gives its own answer away")
        if fact.value in fact.outdated:
            raise FieldError(f"{field}.outdated", "is the same as the answer")
        for value in fact.outdated:
            self._find_evidence(f"{field}.outdated", fact, value)
        return query, fact

    def _add_question(self, field: str, question: QuestionFields) -> None:
        if not question.answer:
            self._sampler.add_unanswerable(self._templates.render_text(question.ask))
            return
        query, fact = self._check_question(field, question)
        line, index, call = self._find_evidence(f"{field}.answer", fact, fact.value)
        kind = cast(Kind, question.kind) or self._infer_kind(fact, index, call)
        self._sampler.add_question(kind, query, fact, line, index)

    def _infer_kind(self, fact: Fact, index: int, call: Call | None) -> Kind:
        if fact.outdated:
            return "updated"
        if index < self._builder.session_index:
            return "earlier-day"
        if call:
            return "output" if call.tool == "bash" else "file"
        return "unmarked" if isinstance(self._builder.steps[index], User) else "decision"

    def _add_listed_needs(self) -> None:
        """Add each of the definition's `needs`, and then the reads that recover their lines."""
        builder, rereads = self._builder, dict[str, Call]()
        for number, need in enumerate(self._definition.needs):
            field = f"needs[{number}]"
            query, fact = self._check_question(field, need)
            _, index, _ = self._find_evidence(f"{field}.answer", fact, fact.value)
            line, read = self._find_file_line(field, fact)
            path, probe_id = read.arguments["path"], self._sampler.create_id("n")
            lines, tokens = (normalise_whitespace(line),), estimate_tokens(read.output)
            name = f"{path}:{read.arguments.get('offset', 1)}"
            rereads[name] = replace(read, reread_tokens=tokens)
            at = builder.advance_clock(1)
            builder.add_probe(Edit(at, probe_id, f"{path}\n{query}", lines, index, name, tokens))
        if rereads:
            builder.add_assistant("", *rereads.values())
            self._background.run_turn(0)  # Later turns are billed for what was read or retrieved.

    def _find_file_line(self, field: str, fact: Fact) -> tuple[str, Call]:
        steps = (self._builder.steps[index] for index in self._plot_indexes)
        calls = (call for step in steps for call, _ in list_passages(step) if call)
        for path in dict.fromkeys(call.arguments.get("path", "") for call in calls):
            for read in self._workspace.read_pages(path) if path in self._workspace.files else ():
                if line := find_statement(read, read.output, fact, self._matcher):
                    return line, read
        raise FieldError(f"{field}.answer", "must stand in a file that a step reads or edits")


def _reveals_answer(text: str, facts: Sequence[Fact]) -> bool:
    text = normalise_text(text) if facts else ""
    return any(
        any(normalise_text(value) in text for value in (fact.value, *fact.outdated))
        and any(normalise_text(subject) in text for subject in fact.subjects)
        for fact in facts
    )
