"""Schedules the facts of each group, and renders them when the session reaches them."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, count, islice
from posixpath import basename, splitext
from random import Random
from typing import Literal

from afterfold_scenarios.format.fields import FactGroup, Table
from afterfold_scenarios.generator.builder import DEFAULT_SPAN, ScriptBuilder
from afterfold_scenarios.generator.evidence import normalise_text
from afterfold_scenarios.generator.symbols import SymbolIndex, is_compound
from afterfold_scenarios.generator.templates import TemplateEngine
from afterfold_scenarios.generator.tools import Workspace, make_bash_call

Channel = Literal["say", "reply", "table", "turn"]
"""Where a fact appears: in a task's user text, agent text or tool output, or in its own turn."""

_CHANGE_PROBABILITY = 0.75
_MAX_DRAWS = 40


@dataclass(eq=False)
class InjectedFact:
    group: "GroupState"
    names: tuple[str, ...]
    slots: dict[str, str]
    """`subject`, `value` and whatever else the group's templates use."""
    outdated: tuple[str, ...] = ()
    step_indexes: range = range(0)
    """The steps that state the current value. Empty until there is one."""


@dataclass(eq=False)
class GroupState:
    definition: FactGroup
    field_path: str
    facts: list[InjectedFact] = field(default_factory=list)
    pending: list[InjectedFact] = field(default_factory=list)
    """Facts about listed subjects that the session has not stated yet."""
    used_names: list[str] = field(default_factory=list)
    tried_names: set[str] = field(default_factory=set)

    def reserve_name(self, name: str) -> bool:
        """Reserve a subject or value, unless it and a reserved one contain each other."""
        if name in self.tried_names:
            return False
        self.tried_names.add(name)
        name = normalise_text(name)
        if any(name in other or other in name for other in self.used_names):
            return False
        self.used_names.append(name)
        return True


class FactInjector:
    def __init__(
        self,
        rng: Random,
        builder: ScriptBuilder,
        workspace: Workspace,
        index: SymbolIndex,
        templates: TemplateEngine,
    ) -> None:
        self._rng, self._builder, self._workspace = rng, builder, workspace
        self._index, self._templates = index, templates
        self.groups: list[GroupState] = []
        self._focus: dict[str, list[str]] = {"function": [], "file": []}
        self._queues: defaultdict[Channel, list[tuple[float, int, GroupState | InjectedFact]]]
        self._queues = defaultdict(list)
        self._sequence = count()

    def schedule_group(self, definition: FactGroup, field_path: str, end: float) -> None:
        """Spread a group's facts over its `during`, or else from position 0 to `end`."""
        self.groups.append(group := GroupState(definition, field_path))
        start, stop = definition.during or (0, end)
        if isinstance(definition.subject, list):
            for subject in definition.subject:
                slots = {"subject": subject} if isinstance(subject, str) else subject
                group.pending += filter(None, [self._create_fact(group, slots)])
            self._rng.shuffle(group.pending)
            event_count = len(group.pending)
        else:
            spans = (stop - start) * self._builder.span / DEFAULT_SPAN
            event_count = max(3, round(definition.count * spans))
        channel: Channel = "say" if definition.say else "reply" if definition.reply else "turn"
        if table := definition.table:
            channel = "turn" if definition.request else "table"
            event_count = 1 if table.path else -(-event_count // table.row_count)
        for number in range(event_count):
            position = start + (stop - start) * (number + self._rng.random()) / event_count
            self._enqueue_item(channel, position * self._builder.span, group)

    def set_focus(self, names_by_path: Mapping[str, Sequence[str]]) -> None:
        """Make the files of a turn, and the functions in them, the subjects of new facts."""
        index = self._index
        file_names = [n for n in map(basename, names_by_path) if n in index.path_by_file_name]
        changed = [
            n for names in names_by_path.values() for n in names if n in index.path_by_function
        ]
        others = [name for path in names_by_path for name in index.functions_by_path.get(path, ())]
        for domain, names in (("function", changed + others), ("file", file_names)):
            self._focus[domain] = list(dict.fromkeys([*names, *self._focus[domain]]))[:60]

    def render_remarks(self, channel: Literal["say", "reply"], limit: int) -> list[str]:
        """Return up to `limit` due statements, which the caller puts into the next step."""
        remarks = []
        for item in islice(self.pop_due(channel), limit):
            if isinstance(item, InjectedFact):
                if self._change_value(item):
                    remarks.append(
                        self._templates.render_text(item.group.definition.change, item.slots)
                    )
            elif fact := self.take_fact(item):
                definition = item.definition
                variants = definition.say or definition.reply
                remarks.append(self._templates.render_text(variants, fact.slots))
                if definition.change and self._rng.random() < _CHANGE_PROBABILITY:
                    delay = self._rng.uniform(0.04, 0.25) * self._builder.span
                    self._enqueue_item(channel, self._builder.token_count + delay, fact)
        return remarks

    def render_trials(self) -> list[str]:
        """Return the statements that set other values on a branch that will be rewound."""
        remarks = []
        for group in self.groups:
            for fact in group.pending if group.definition.trial else ():
                if not fact.outdated and (value := self._draw_value(group, fact.slots)):
                    fact.outdated = (value,)
                    slots = fact.slots | {"value": value}
                    remarks.append(self._templates.render_text(group.definition.trial, slots))
        return remarks

    def show_table(self, group: GroupState, table: Table) -> str:
        """Add the call that shows the next rows, and return the agent's comment on it."""
        render = self._templates.render_text
        repeat_count = min(len(group.facts), round(table.row_count * table.repeat_share))
        facts = list(filter(self._change_value, self._rng.sample(group.facts, repeat_count)))
        facts += filter(None, (self.take_fact(group) for _ in range(table.row_count - len(facts))))
        if not facts:
            return ""
        if request := render(group.definition.request):
            self._builder.add_user(request)
        self._rng.shuffle(facts)
        lines = [render(table.header)]
        for fact in facts:
            filler_count = self._rng.randint(0, 2 * table.filler_count)
            lines += [render(table.filler) for _ in range(filler_count)]
            lines.append(render(table.row, fact.slots))
            fact.step_indexes = self._get_next_index()
        text = "\n".join(filter(None, [*lines, render(table.footer)]))
        if table.path:
            self._workspace.add_file(table.path, f"{text}\n")
            call = self._workspace.read_file(table.path)
        else:
            call = make_bash_call(render(table.command), text)
        self._builder.add_assistant(render(table.before), call)
        return render(table.after)

    def pop_due(self, channel: Channel) -> Iterator[GroupState | InjectedFact]:
        """Yield each group whose next fact is due, and each fact whose change is due."""
        queue = self._queues[channel]
        while queue and queue[0][0] <= self._builder.token_count:
            yield heapq.heappop(queue)[2]

    def take_fact(self, group: GroupState) -> InjectedFact | None:
        """Return the group's next fact, for the next step to state. None if it has no more."""
        if isinstance(group.definition.subject, list):
            fact = group.pending.pop() if group.pending else None
        else:
            slots = self.select_subject(group)
            fact = self._create_fact(group, slots) if slots else None
        if fact:
            fact.step_indexes = self._get_next_index()
            group.facts.append(fact)
        return fact

    def select_subject(self, group: GroupState) -> dict[str, str] | None:
        """Return the slots of a function or file that `group` has no fact about yet."""
        domain, index = str(group.definition.subject), self._index
        names = index.functions if domain == "function" else index.file_names
        paths = index.path_by_function if domain == "function" else index.path_by_file_name
        others = (self._rng.choice(names) for _ in range(_MAX_DRAWS if names else 0))
        latest, earlier = self._focus[domain][:6], self._focus[domain][6:]
        for name in chain(self._rng.sample(latest, len(latest)), earlier, others):
            if group.reserve_name(name if domain == "function" else splitext(name)[0]):
                return {"subject": name, "path": paths[name]}
        return None

    def _create_fact(self, group: GroupState, subject_slots: dict[str, str]) -> InjectedFact | None:
        definition, templates = group.definition, self._templates
        slots = {name: templates.render_text(text) for name, text in subject_slots.items()}
        if not (value := self._draw_value(group, slots)):
            return None
        slots["value"] = value
        for name, spec in definition.values.items():
            slots[name] = templates.draw_value(spec, slots)
        for path, text in definition.files.items():
            self._workspace.add_file(*(templates.render_text(t, slots) for t in (path, text)))
        names = [slots["subject"], *map(str.strip, slots.get("about", "").split(","))]
        if definition.subject == "file" and is_compound(stem := splitext(names[0])[0]):
            names.append(stem)
        return InjectedFact(group, tuple(filter(None, names)), slots)

    def _draw_value(self, group: GroupState, slots: dict[str, str]) -> str | None:
        draws = (
            self._templates.draw_value(group.definition.value, slots) for _ in range(_MAX_DRAWS)
        )
        return next(filter(group.reserve_name, draws), None)

    def _change_value(self, fact: InjectedFact) -> bool:
        if not (value := self._draw_value(fact.group, fact.slots)):
            return False
        fact.outdated += (fact.slots["value"],)
        fact.slots |= {"old": fact.slots["value"], "value": value}
        fact.step_indexes = self._get_next_index()
        return True

    def _get_next_index(self) -> range:
        return range(len(self._builder.steps), len(self._builder.steps) + 1)

    def _enqueue_item(self, channel: Channel, due: float, item: GroupState | InjectedFact) -> None:
        heapq.heappush(self._queues[channel], (due, next(self._sequence), item))
