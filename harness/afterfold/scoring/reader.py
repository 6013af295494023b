"""The reader: a chat model answers each question from the context and the hits."""

import re

from afterfold.matching import compile_value_pattern
from afterfold.replay.playback import to_datetime
from afterfold.replay.timeline import Timeline
from afterfold.schema import ProbeResult
from afterfold.scoring.budget import RetrievalIndex
from afterfold.scoring.evidence import UNKNOWN, compute_answer_f1
from afterfold.summarisers.model import Chat
from afterfold_scenarios.schema import Lookup, Question, Unanswerable

_INSTRUCTIONS = (
    "Answer the question from the session and the memory alone. Reply with the current value or"
    f" a short phrase, never a sentence. If neither states it, reply {UNKNOWN}."
)
_STRIPPED_CHARACTERS = " \n\t`'\"*.。"
_UNIT = re.compile(r"(?<=\d)\s*[^\W\d]{1,12}$")


def answer_questions(
    timeline: Timeline,
    retrieved: RetrievalIndex,
    budget: int,
    chat: Chat,
    results: list[ProbeResult],
) -> None:
    """Set the answer of each question in `results`, and append a result for each `Unanswerable`.

    Exceptions from `chat` propagate.
    """
    results_by_probe = {result.probe: result for result in results}
    for step, event in timeline.probe_events:
        probe, context = event.probe, event.context
        if not isinstance(probe, Question | Unanswerable | Lookup):
            continue
        memory, tokens = retrieved.select_passages(budget, probe.id, step)
        # The session comes first, so that a provider's prompt cache serves all backends.
        session = "\n\n".join(f"{p.role}: {p.text}" for p in context.summaries + context.recent)
        hits = "\n\n".join(passage.text for passage in memory)
        prompt = f"<session>\n{session}\n</session>\n<memory>\n{hits}\n</memory>\n"
        prompt += f"It is {to_datetime(probe.at):%Y-%m-%d}. {probe.query}"
        answer = chat(
            [{"role": "system", "content": _INSTRUCTIONS}, {"role": "user", "content": prompt}]
        )
        if isinstance(probe, Unanswerable):
            result = ProbeResult(probe.id, "unanswerable", retrieved_tokens=tokens)
            results.append(result)
        else:
            result = results_by_probe[probe.id]
        result.answer = answer.strip()
        if not isinstance(probe, Lookup):
            value = probe.fact.value if isinstance(probe, Question) else None
            result.correct = is_exact(answer, value)
        elif probe.answer is not None:
            result.f1 = compute_answer_f1(answer, probe.answer)


def is_exact(answer: str, value: str | None) -> bool:
    """Return whether `answer` is `value` alone, with an optional unit. None expects `UNKNOWN`."""
    stripped = answer.strip(_STRIPPED_CHARACTERS)
    pattern = compile_value_pattern(value or UNKNOWN)
    return bool(pattern.fullmatch(stripped) or pattern.fullmatch(_UNIT.sub("", stripped)))
