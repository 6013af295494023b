"""Selects which of the injected facts are asked."""

from collections import Counter, defaultdict
from itertools import count, islice
from random import Random
from typing import cast

from afterfold_scenarios.generator.builder import ScriptBuilder
from afterfold_scenarios.generator.evidence import (
    find_statement,
    is_self_contained,
    list_passages,
    may_state_fact,
)
from afterfold_scenarios.generator.facts import FactInjector, InjectedFact
from afterfold_scenarios.generator.templates import TemplateEngine
from afterfold_scenarios.schema import Fact, Kind, Question, Unanswerable

KIND_WEIGHTS: dict[Kind, int] = {
    **{"output": 8, "file": 5, "updated": 6, "unmarked": 3, "decision": 3, "marked": 3},
    **{"earlier-day": 2, "abandoned": 2, "cause": 2, "reason": 2, "prohibition": 2, "order": 2},
    "plot": 1,
}
RECENT_SHARE = 0.1
UNANSWERABLE_COUNT = 5
MAX_SIBLINGS = 24


class QuestionSampler:
    def __init__(
        self, rng: Random, builder: ScriptBuilder, injector: FactInjector, templates: TemplateEngine
    ) -> None:
        self._rng, self._builder = rng, builder
        self._injector, self._templates = injector, templates
        self._excluded: set[InjectedFact] = set()
        self._kind_counts = Counter[Kind]()
        self._numbers = count(1)
        self.sampled_count = 0

    def create_id(self, prefix: str) -> str:
        return f"{prefix}{next(self._numbers):02}"

    def add_question(self, kind: Kind, query: str, fact: Fact, evidence: str, index: int) -> None:
        builder = self._builder
        at, is_evicted = builder.advance_clock(1), builder.is_evicted(index)
        probe_id = self.create_id("q")
        builder.add_probe(Question(at, probe_id, kind, query, fact, evidence, index, is_evicted))

    def add_unanswerable(self, query: str) -> None:
        at = self._builder.advance_clock(1)
        self._builder.add_probe(Unanswerable(at, self.create_id("u"), query))

    def sample_questions(self, question_count: int) -> None:
        """Ask about facts that have left the context, and a few that certainly have not."""
        builder, expected_count = self._builder, self.sampled_count + question_count
        candidates: dict[bool, defaultdict[Kind, list[InjectedFact]]]
        candidates = {True: defaultdict(list), False: defaultdict(list)}
        for group in self._injector.groups:
            for fact in group.facts:
                index = fact.step_indexes[-1]
                is_old = builder.is_evicted(index, scale=builder.scale)
                if fact not in self._excluded and (is_old or builder.is_recent(index)):
                    candidates[is_old][self._get_kind(fact)].append(fact)
        recent_count = round(expected_count * RECENT_SHARE) - round(
            self.sampled_count * RECENT_SHARE
        )
        self._sample_until(expected_count - recent_count, candidates[True], is_old=True)
        self._sample_until(expected_count, candidates[False], is_old=False)

    def sample_unanswerable(self) -> None:
        """Ask a group's question about a subject that the group has no fact about."""
        groups = [g for g in self._injector.groups if isinstance(g.definition.subject, str)]
        self._rng.shuffle(groups)
        queries = (
            self._templates.render_text(group.definition.ask, slots)
            for group in groups
            if (slots := self._injector.select_subject(group))
        )
        for query in islice(queries, UNANSWERABLE_COUNT):
            self.add_unanswerable(query)

    def _sample_until(
        self, total: int, pools: dict[Kind, list[InjectedFact]], is_old: bool
    ) -> None:
        while self.sampled_count < total and (kinds := [kind for kind in pools if pools[kind]]):
            self._rng.shuffle(kinds)
            kind = min(kinds, key=lambda k: (self._kind_counts[k] + 0.5) / KIND_WEIGHTS[k])
            fact = pools[kind].pop(self._rng.randrange(len(pools[kind])))
            if not (found := self._find_evidence(fact)):
                self._excluded.add(fact)
                continue
            evidence, index = found
            if is_old and not self._builder.is_evicted(index, scale=self._builder.scale):
                continue
            query = self._templates.render_text(fact.group.definition.ask, fact.slots)
            self.add_question(kind, query, _build_fact(fact), evidence, index)
            self._excluded.add(fact)
            self._kind_counts[kind] += 1
            self.sampled_count += 1

    def _get_kind(self, fact: InjectedFact) -> Kind:
        definition = fact.group.definition
        if fact.outdated:
            return "abandoned" if definition.trial else "updated"
        is_earlier = fact.step_indexes[0] < self._builder.session_index
        if is_earlier and definition.kind == "unmarked":
            return "earlier-day"
        return cast(Kind, definition.kind)

    def _find_evidence(self, fact: InjectedFact) -> tuple[str, int] | None:
        """Return the last statement of `fact`.

        None if other text could pass for one by chance, or for a later one of an outdated value.
        """
        bare_fact, found = Fact(fact.names, fact.slots["value"]), None
        outdated_facts = [Fact(fact.names, value) for value in fact.outdated]
        may_be_repeated = isinstance(fact.group.definition.subject, list)
        for index, step in enumerate(self._builder.steps):
            for call, text in list_passages(step):
                if may_be_repeated or index in fact.step_indexes:
                    if line := find_statement(call, text, bare_fact):
                        found = (line, index) if is_self_contained(call, text, bare_fact) else None
                elif may_state_fact(call, text, bare_fact):
                    return None
                is_later = index >= fact.step_indexes.stop
                if is_later and any(may_state_fact(call, text, each) for each in outdated_facts):
                    return None
        return found


def _build_fact(fact: InjectedFact) -> Fact:
    others = [other for other in fact.group.facts if other is not fact]
    others.sort(key=lambda other: abs(other.step_indexes[0] - fact.step_indexes[0]))
    siblings = tuple(Fact(o.names, o.slots["value"], o.outdated) for o in others[:MAX_SIBLINGS])
    is_prohibition = fact.group.definition.kind == "prohibition"
    return Fact(fact.names, fact.slots["value"], fact.outdated, siblings, is_prohibition)
