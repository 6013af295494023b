"""Collection: sends a timeline to a backend once. Scoring is a pure function of the result."""

from afterfold.ledger import count_text_tokens
from afterfold.matching import Passage, build_target
from afterfold.replay.events import add_chunks
from afterfold.replay.memory import InvalidCellError, MeteredMemory
from afterfold.replay.playback import to_datetime
from afterfold.replay.timeline import ProbeEvent, Timeline
from afterfold.schema import RetrievalLog
from afterfold_adapters import Signal
from afterfold_scenarios.schema import Need, Question

HIT_LIMIT = 100
"""Hits requested from every backend: enough that the budget is the effective limit."""


def collect_retrievals(timeline: Timeline, memory: MeteredMemory) -> RetrievalLog:
    """Send `timeline` to the empty `memory`, searching at each probe, and return the results.

    Raises `InvalidCellError` if a backend that depends on a model stored nothing, and
    `BackendError` or `WorkerLostError` if the backend fails.
    """
    log, text_indexes = RetrievalLog(), dict[str, int]()

    def intern_text(text: str) -> int:
        return text_indexes.setdefault(text, len(text_indexes))

    settled = True
    for step, event in timeline.events:
        at = to_datetime(timeline.script.steps[step].at)
        if isinstance(event, list):
            memory.add(list(map(add_chunks, event)))
            settled = False
            continue
        if isinstance(event, Signal):
            memory.signal(event)
            settled = False
        if not settled and (isinstance(event, ProbeEvent) or event.kind == "session_start"):
            memory.settle(at)
            log.standing.append((step, intern_text(memory.standing_text(at))))
            settled = True
        if isinstance(event, ProbeEvent):
            hits = memory.search(event.probe.query, HIT_LIMIT, at)
            log.hits[event.probe.id] = list(map(intern_text, hits[:HIT_LIMIT]))
    memory.settle(to_datetime(timeline.script.steps[-1].at))
    log.texts = list(text_indexes)
    log.searches_by_tool, definitions = memory.worker.describe_tools()
    log.tool_tokens = count_text_tokens(definitions)

    returned_nothing = bool(log.hits) and not any(log.texts)
    depends_on_model = any(call.fault or call.kind == "chat" for call in memory.calls)
    if depends_on_model and (returned_nothing or memory.has_extracted_nothing()):
        cause = memory.describe_failure()
        raise InvalidCellError(f"It stored nothing from the whole scenario: {cause}")
    log.stored = _check_facts_stored(timeline, memory)
    return log


def _check_facts_stored(timeline: Timeline, memory: MeteredMemory) -> dict[str, bool]:
    probes = [step for step in timeline.script.steps if isinstance(step, Question | Need)]
    contents = memory.worker.contents() if probes else None
    if contents is None:
        return {}
    passages = list(map(Passage, contents))
    targets = {probe.id: build_target(probe.fact, probe.query, probe.evidence) for probe in probes}
    return {
        probe_id: any(passage.states_fact(target, target.fact.value) for passage in passages)
        for probe_id, target in targets.items()
    }
