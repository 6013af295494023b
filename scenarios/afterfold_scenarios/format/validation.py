"""Converts a YAML document to a `Definition`, and checks what its types cannot."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import get_args

import msgspec
from msgspec.structs import astuple, replace

from afterfold_scenarios.errors import FieldError
from afterfold_scenarios.format import fields
from afterfold_scenarios.format.document import Document
from afterfold_scenarios.format.fields import Action, Definition, FactGroup, QuestionFields, to_list
from afterfold_scenarios.schema import Kind

DEFINITIONS_DIRECTORY = Path(__file__).parents[1] / "definitions"

_STRUCTS_BY_FIELD: dict[str, type[msgspec.Struct]] = {
    **{"": Definition, "steps": Action, "attempt": Action, "facts": FactGroup},
    **{"edit": fields.EditFields, "show": fields.ShowFields, "write": fields.WriteFields},
    **{"move": fields.MoveFields, "grep": fields.GrepFields, "table": fields.Table},
    **{"package": fields.Package, "before": fields.Release, "after": fields.Release},
}
_TYPE_NAMES = {
    **{"str": "text", "array": "a list", "object": "fields"},
    **{"int": "a whole number", "float": "a number", "bool": "true or false"},
}


def read_definition(document: Document) -> Definition:
    """Return the definition, with its `include` files merged and its `name` filled in.

    Raises:
        ScenarioError: With one line that names the file and the field.
    """
    try:
        definition = convert_document(document)
        for field in ("steps", *["questions"] * (not definition.facts and not definition.include)):
            if not getattr(definition, field):
                raise FieldError("", f"lacks the required field `{field}`")
        if bool(definition.folder) == bool(definition.package):
            raise FieldError("", "give the required field `folder`, or else `package`")
        definition = merge_includes(definition)
        _check_definition(definition)
        name = definition.name or re.sub(r"[^\w-]+", "-", document.path.stem)[:60]
        if not re.fullmatch(r"[\w-]{1,60}", name):
            raise FieldError("name", "use up to 60 letters, digits, '-' and '_'")
    except FieldError as error:
        raise document.create_error(error.field, error.problem) from None
    return replace(definition, name=name)


def merge_includes(definition: Definition) -> Definition:
    """Add the `values` and `facts` of each shared file that `include` names."""
    paths = {path.stem: path for path in sorted(DEFINITIONS_DIRECTORY.glob("shared/*.yaml"))}
    for name in dict.fromkeys(to_list(definition.include)):
        _check_choice("include", name, paths)
        shared = convert_document(Document(paths[name]))
        values, facts = shared.values | definition.values, definition.facts + shared.facts
        definition = replace(definition, values=values, facts=facts)
    return definition


def list_actions(field: str, actions: Sequence[Action]) -> Iterator[tuple[str, Action]]:
    """Yield each action with its field, including those inside an `attempt`."""
    for index, action in enumerate(actions):
        yield f"{field}[{index}]", action
        yield from list_actions(f"{field}[{index}].attempt", action.attempt or ())


def convert_document(document: Document) -> Definition:
    """Return the fields of `document`, checked only by their types."""
    try:
        # Every scalar was read as text, so numbers and booleans need the lax conversion.
        return msgspec.convert(document.value, Definition, strict=False)
    except msgspec.ValidationError as error:
        raise _explain_error(str(error)) from None


def _check_definition(definition: Definition) -> None:
    _check_actions("steps", definition.steps)
    _check_specs("values", definition.values, definition.values)
    for name, questions in (("questions", definition.questions), ("needs", definition.needs)):
        for index, question in enumerate(questions):
            _check_question(f"{name}[{index}]", question, is_need=name == "needs")
    for index, group in enumerate(definition.facts):
        _check_group(f"facts[{index}]", group, definition.values)


def _check_actions(parent: str, actions: Sequence[Action]) -> None:
    for field, action in list_actions(parent, actions):
        if sum(value is not None for value in astuple(action)) != 1:
            raise FieldError(field, f"give exactly one of {', '.join(Action.__struct_fields__)}")
        is_structural = action.next_day or action.attempt or action.work or action.ask
        if is_structural and not re.fullmatch(r"steps\[\d+\]", field):
            raise FieldError(field, "next_day, attempt, work and ask cannot be nested")


def _check_specs(field: str, specs: Mapping[str, str | list[str]], names: Collection[str]) -> None:
    for name, spec in specs.items():
        if not spec:
            raise FieldError(f"{field}.{name}", "has no choices")
        if isinstance(spec, str) and "${" not in spec and not fields.RANGE.fullmatch(spec):
            _check_choice(f"{field}.{name}", spec, [*fields.SHAPES, *names])


def _check_question(field: str, question: QuestionFields, is_need: bool) -> None:
    if question.kind:
        _check_choice(f"{field}.kind", question.kind, get_args(Kind))
    if question.answer and not question.about:
        raise FieldError(field, "add `about`: a word or two that stand near the answer")
    if not question.answer and (is_need or question.about or question.outdated or question.kind):
        raise FieldError(field, "`answer` is missing")


def _check_group(field: str, group: FactGroup, value_names: Collection[str]) -> None:
    _check_choice(f"{field}.kind", group.kind, get_args(Kind))
    _check_specs(field, {"value": group.value, "ask": to_list(group.ask)}, value_names)
    _check_specs(f"{field}.values", group.values, value_names)
    _check_actions(f"{field}.steps", group.steps)
    if isinstance(group.subject, str):
        _check_choice(f"{field}.subject", group.subject, ["function", "file"])
    elif any(isinstance(each, dict) and not each.get("subject") for each in group.subject):
        raise FieldError(f"{field}.subject", "each item with fields needs the field `subject`")
    if sum(map(bool, [group.say, group.reply, group.table, group.steps])) != 1:
        raise FieldError(field, "give exactly one of say, reply, table, steps")
    if group.table and bool(group.table.command) == bool(group.table.path):
        raise FieldError(f"{field}.table", "give exactly one of command, path")
    if group.change and not (group.say or group.reply):
        raise FieldError(f"{field}.change", "needs `say` or `reply`")
    if group.trial and isinstance(group.subject, str):
        raise FieldError(f"{field}.trial", "needs a list in `subject`")
    if group.during and group.during[0] >= group.during[1]:
        raise FieldError(f"{field}.during", "the first position must be less than the second")


def _check_choice(field: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise FieldError(field, f"{value[:40]!r} is not one of {', '.join(choices)}")


def _explain_error(message: str) -> FieldError:
    """Reword msgspec's message for someone who writes YAML."""
    problem, _, location = message.partition(" - at `$")
    field = location.rstrip("`").removeprefix(".").removesuffix("[...]")
    if unknown := re.fullmatch(r"(?s)Object contains unknown field `(.*)`", problem):
        parent = field.rpartition(".")[2].partition("[")[0]
        known = _STRUCTS_BY_FIELD.get(parent, QuestionFields).__struct_fields__
        closest = get_close_matches(unknown[1][:80].lower(), known, n=1) or known
        field = f"{field}.{unknown[1]}".removeprefix(".")
        return FieldError(field, f"unknown. Use {', '.join(closest)}")
    if "matching regex" in problem:
        problems = {"language": "use a code such as en or zh", "package": "is malformed"}
        return FieldError(field, problems.get(field.partition(".")[0], "has no text"))
    problem = re.sub(
        r"`((?:str|array|object|int|float|bool)[a-z |]*)`",
        lambda match: " or ".join(filter(None, map(_TYPE_NAMES.get, match[1].split(" | ")))),
        problem.replace("Object missing", "lacks the"),
    )
    return FieldError(field, problem[:1].lower() + problem[1:])
