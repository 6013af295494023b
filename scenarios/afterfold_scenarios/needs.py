"""Finds the edits whose old text a compaction had removed, and when to ask for that text.

Generated scenarios and imported transcripts share this definition of a need.
"""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, compress
from operator import itemgetter
from statistics import mode
from typing import Any, NamedTuple

from msgspec.structs import replace

from afterfold_scenarios.lines import LineMatcher
from afterfold_scenarios.schema import (
    Assistant,
    Call,
    Edit,
    Question,
    RecordedCompaction,
    Rewind,
    Step,
    User,
    normalise_whitespace,
)

CallIndex = tuple[int, int]
"""The index of a step, and of a call within it."""
EditParser = Callable[[Call], Iterable[tuple[str, str]]]
"""Returns the path and the old text of each file that a call edits."""

MIN_LINE_LENGTH = 20
"""A shorter line, such as `}` or `return nil`, does not identify a part of a file."""
LINE_LENGTHS = range(MIN_LINE_LENGTH, 401)
QUERY_CHARACTERS = 400
"""Of the user's request, and again of the assistant's text."""

_MAX_INTENT_STEPS = 20
_NOT_A_RESULT = -1
_WORD = re.compile(r"[^\W\d_]{2}")
# What `cat -n`, grep or a diff puts before a line.
_LINE_PREFIX = re.compile(r"\d+[→:\- ]|[^\s:]{1,300}[:-]\d+[:-]|[+-]")
_CODE_BLOCK = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)


class Cut(NamedTuple):
    """A compaction, in step indexes."""

    next_step: int
    first_kept_step: int
    cleared_calls: frozenset[CallIndex] = frozenset()
    """The calls whose results this or an earlier microcompaction removed."""


class RecordedEdit(NamedTuple):
    """A successful edit of one file, with the distinctive lines of its old text."""

    number: int
    call: CallIndex
    path: str
    lines: tuple[str, ...]


class _Gap(NamedTuple):
    """The time that a line spent out of the context."""

    last_seen_step: int
    return_step: int
    return_call: int


class _Need(NamedTuple):
    """Before `step`, the context lacks the lines `gaps` of `edit`."""

    edit: RecordedEdit
    step: int
    gaps: dict[str, _Gap]


def find_edits(steps: Sequence[Step], parse_edits: EditParser) -> list[RecordedEdit]:
    """Return the edits of `steps` that have a distinctive line, in order."""
    edits: list[RecordedEdit] = []
    for step_index, step in enumerate(steps):
        for call_index, call in enumerate(step.calls if isinstance(step, Assistant) else ()):
            for path, old_text in () if call.failed else parse_edits(call):
                lines = dict.fromkeys(map(normalise_whitespace, old_text.split("\n")))
                if distinctive := tuple(filter(_is_distinctive, lines)):
                    index = (step_index, call_index)
                    edits.append(RecordedEdit(len(edits) + 1, index, path, distinctive))
    return edits


def build_probes(
    steps: Sequence[Step], prompt_steps: list[int], edits: list[RecordedEdit], cuts: list[Cut]
) -> Iterator[tuple[int, Edit, list[RecordedEdit]]]:
    """Yield each probe, with the step that it precedes and the edits that it covers.

    No two probes have the same query: edits that would share one are merged into one probe.
    """
    if not cuts:
        return
    queries, groups = set[str](), _group_needs(steps, prompt_steps, edits, cuts)
    needs_by_cut = defaultdict[Cut, list[_Need]](list)
    for (cut, *_), needs in groups.items():
        needs_by_cut[cut] += needs
    first_steps = {cut: _find_first_steps(steps, cut, each) for cut, each in needs_by_cut.items()}
    for (cut, path, request, intent), needs in groups.items():
        step_index = min(need.step for need in needs)
        old_lines = [line for need in needs for line in need.edit.lines]
        request = _redact_lines(request, old_lines)[:QUERY_CHARACTERS]
        intent = _redact_lines(intent, old_lines)[-QUERY_CHARACTERS:]
        query = "\n".join(filter(None, [path, request, intent]))
        query_text = normalise_whitespace(query)
        # A line is not lost if it is part of a longer line in the context.
        gaps = {
            line: gap
            for need in needs
            for line, gap in need.gaps.items()
            if line not in query_text and first_steps[cut].get(line, step_index) >= step_index
        }
        if not gaps or query in queries:
            continue
        queries.add(query)
        last_seen = max(gap.last_seen_step for gap in gaps.values())
        reread = _find_reread(steps[step_index], step_index, gaps.values())
        name, at = f"edit-{needs[0].edit.number}", steps[step_index].at
        yield (
            step_index,
            Edit(at, name, query, tuple(gaps), last_seen, *reread),
            [n.edit for n in needs],
        )


def insert_probes(steps: Sequence[Step], probes: Mapping[int, list[Edit]]) -> tuple[Step, ...]:
    """Insert each list of `probes` before the step of its key, and renumber step references."""
    merged: list[Step] = []
    new_indexes: list[int] = []
    for index, original in enumerate(steps):
        new_indexes.append(len(merged) + len(probes.get(index, ())))
        for step in (*probes.get(index, ()), original):
            match step:
                case Edit() | Question():
                    step = replace(step, evidence_step=new_indexes[step.evidence_step])
                case Rewind():
                    step = replace(step, to_step=new_indexes[step.to_step])
                case RecordedCompaction():
                    step = replace(step, first_kept_step=new_indexes[step.first_kept_step])
                    if step.cleared_calls:
                        cleared = tuple(
                            (new_indexes[old], call) for old, call in step.cleared_calls
                        )
                        step = replace(step, cleared_calls=cleared)
            merged.append(step)
    return tuple(merged)


def collect_strings(arguments: dict[str, Any]) -> list[str]:
    """Return every string value in `arguments`, at any depth."""
    strings, stack = [], list(arguments.values())
    while stack:
        value = stack.pop()
        if isinstance(value, str):
            strings.append(value)
        elif isinstance(value, dict | list):
            stack += value.values() if isinstance(value, dict) else value
    return strings


def _is_distinctive(line: str) -> bool:
    return len(line) in LINE_LENGTHS and bool(_WORD.search(line))


def _group_needs(
    steps: Sequence[Step], prompt_steps: list[int], edits: list[RecordedEdit], cuts: list[Cut]
) -> dict[tuple[Cut, str, str, str], list[_Need]]:
    """Group by the preceding cut and by the parts of the query: path, request and intent."""
    prompts = [0, *prompt_steps]
    occurrences = _index_occurrences(steps, {line for edit in edits for line in edit.lines})
    groups = defaultdict(list)
    for edit in edits:
        edit_step = edit.call[0]
        if not (cut_count := bisect_right(cuts, edit_step, key=lambda cut: cut.next_step)):
            continue
        cut, half = cuts[cut_count - 1], (len(edit.lines) + 1) // 2
        gaps = {line: gap for line in edit.lines if (gap := _find_gap(occurrences[line], cut))}
        if len(gaps) < half:
            continue
        # The last step before which half of the old text is still out of the context.
        step = min(edit_step, sorted(gap.return_step for gap in gaps.values())[-half])
        prompt = prompts[bisect_left(prompts, edit_step) - 1]
        # If the text returned before the request, or in a message, the agent did not lack it.
        if step > prompt and isinstance(steps[step], Assistant):
            request = message.text if isinstance(message := steps[prompt], User) else ""
            gaps = {line: gap for line, gap in gaps.items() if gap.return_step >= step}
            key = (cut, edit.path, request, _find_intent(steps, step, prompt))
            groups[key].append(_Need(edit, step, gaps))
    return groups


def _find_first_steps(steps: Sequence[Step], cut: Cut, needs: list[_Need]) -> dict[str, int]:
    """Return the first step of the context after `cut` that contains each line of `needs`."""
    matcher = LineMatcher(line for need in needs for line in need.gaps)
    first_steps: dict[str, int] = {}
    for index in reversed(range(cut.first_kept_step, max(need.step for need in needs))):
        calls = _iter_texts(steps[index])
        text = " ".join([text for call, text in calls if (index, call) not in cut.cleared_calls])
        first_steps |= dict.fromkeys(matcher.find_lines(text), index)
    return first_steps


def _find_gap(occurrences: list[CallIndex], cut: Cut) -> _Gap | None:
    """Return None unless `cut` left out a line that has these `occurrences`."""
    first_kept = bisect_left(occurrences, (cut.first_kept_step,))
    first_after = bisect_left(occurrences, (cut.next_step,))
    is_removed = cut.cleared_calls.issuperset(occurrences[first_kept:first_after])
    if is_removed and 0 < first_after < len(occurrences):
        return _Gap(occurrences[first_after - 1][0], *occurrences[first_after])
    return None


def _find_reread(step: Step, step_index: int, gaps: Iterable[_Gap]) -> tuple[str, int]:
    """Return the name and tokens of the re-read in `step` that returned most lines, if any."""
    calls = dict(enumerate(step.calls if isinstance(step, Assistant) else ()))
    tokens = {index: call.reread_tokens for index, call in calls.items() if call.reread_tokens}
    returns = [
        g.return_call for g in gaps if g.return_step == step_index and g.return_call in tokens
    ]
    return (f"{step_index}.{mode(returns)}", tokens[mode(returns)]) if returns else ("", 0)


def _index_occurrences(steps: Sequence[Step], lines: set[str]) -> dict[str, list[CallIndex]]:
    """Return where each of `lines` appears, in order. An edit shows its own old text."""
    occurrences = {line: list[CallIndex]() for line in lines}
    get_suffix = itemgetter(slice(-LINE_LENGTHS.start, None))
    suffixes = set(map(get_suffix, lines))
    for step_index, step in enumerate(steps):
        for call_index, text in _iter_texts(step):
            # Of millions of lines, Python code runs only for those with a matching suffix.
            text_lines = list(map(" ".join, map(str.split, text.split("\n"))))
            has_suffix = map(suffixes.__contains__, map(get_suffix, text_lines))
            for line in compress(text_lines, has_suffix):
                prefix = _LINE_PREFIX.match(line)
                for variant in (line, line[prefix.end() :].lstrip()) if prefix else (line,):
                    if variant in lines:
                        occurrences[variant].append((step_index, call_index))
    return occurrences


def _iter_texts(step: Step) -> Iterator[tuple[int, str]]:
    """Yield each text of `step`, with the index of the call that returned it."""
    if isinstance(step, User):
        yield _NOT_A_RESULT, step.text
    elif isinstance(step, Assistant):
        arguments = chain.from_iterable(collect_strings(call.arguments) for call in step.calls)
        yield from ((_NOT_A_RESULT, text) for text in (step.text, step.thinking, *arguments))
        yield from enumerate(call.output for call in step.calls)


def _find_intent(steps: Sequence[Step], step_index: int, prompt_index: int) -> str:
    """Return the assistant's latest text since the prompt, up to `step_index`."""
    for index in range(step_index, max(prompt_index, step_index - _MAX_INTENT_STEPS), -1):
        if isinstance(step := steps[index], Assistant) and (text := step.text or step.thinking):
            return text
    return ""


def _redact_lines(text: str, old_lines: list[str]) -> str:
    text = normalise_whitespace(_CODE_BLOCK.sub(" ", text))
    for line in old_lines:
        text = text.replace(line, "…")
    return text
