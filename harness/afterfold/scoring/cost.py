"""Cost: bills a timeline's turns together with what a backend retrieved and what it missed."""

from collections import Counter
from collections.abc import Iterable, Iterator

from afterfold.billing.inputs import Recovery, Standing
from afterfold.billing.tokens import Bill
from afterfold.ledger import count_text_tokens
from afterfold.replay.timeline import Timeline
from afterfold.replay.turns import RereadStep
from afterfold.schema import Cell, Cost, ProbeResult, RetrievalLog
from afterfold.scoring.budget import RetrievalIndex
from afterfold_scenarios.schema import Edit, Need

SEARCH_CALL_TOKENS = 30
"""The output of a search that is a tool call: the tool's name and a short query."""


def bill_cell(
    cell: Cell, timeline: Timeline, retrieved: RetrievalIndex, results: list[ProbeResult]
) -> None:
    """Set the bills and token counts of `cell`, whose probes had `results`."""
    log, simulator = timeline.turn_log, timeline.simulator

    def compute_bill(
        rereads: list[RereadStep], retrievals: Iterable[Recovery] = (), *standing: Standing
    ) -> Bill:
        recoveries = [*retrievals, *_convert_rereads(timeline, rereads)] if log.turns else []
        return simulator.compute_bill(log.rule, recoveries, standing).round_counts()

    rereads = list_rereads(timeline, {result.probe for result in results if result.recalled})
    in_context = {each.probe for each in results if each.recalled and each.found_in != "memory"}
    cell.no_memory_bill = compute_bill(list_rereads(timeline, in_context))
    retrievals = _list_retrievals(timeline, retrieved, cell.key.budget, results)
    cell.bill = bill = compute_bill(rereads, retrievals, *_list_standing(timeline, retrieved.log))
    if not timeline.config.keeps_everything:
        unavoidable = list_rereads(timeline, {result.probe for result in results})
        cell.perfect_bill = compute_bill(unavoidable)
        cell.perfect_cost = _count_tokens(timeline, cell.perfect_bill, unavoidable)
    cell.cost = _count_tokens(timeline, bill, rereads)


def list_rereads(timeline: Timeline, recalled: set[str]) -> list[RereadStep]:
    """Return the re-reads that remain if the probes with the ids `recalled` are met.

    A re-read is saved only if every edit that it served was recalled. One that served no edit is
    saved only by the absence of compaction.
    """
    recorded = timeline.turn_log.rereads
    missed_needs, is_saved = [], dict[str, bool]()
    calls: dict[str, tuple[int, int]] = {}
    for step, event in timeline.probe_events:
        probe = event.probe
        if isinstance(probe, Edit) and probe.reread:
            reread_step = next((each.step for each in recorded if each.step > step), -1)
            calls.setdefault(probe.reread, (reread_step, probe.reread_tokens))
            is_saved[probe.reread] = is_saved.get(probe.reread, True) and probe.id in recalled
        elif isinstance(probe, Need) and probe.id not in recalled:
            tokens = count_text_tokens(probe.reread.output)
            missed_needs.append(RereadStep(step, [tokens], SEARCH_CALL_TOKENS))
    saved = Counter(call for name, call in calls.items() if is_saved[name])
    missed = Counter(calls.values()) - saved
    remaining = []
    for reread in recorded:
        counts = Counter((reread.step, tokens) for tokens in reread.tokens)
        counts = counts - saved if timeline.compactions else counts & missed
        if counts:
            remaining.append(reread._replace(tokens=[tokens for _, tokens in counts.elements()]))
    return remaining + missed_needs


def _convert_rereads(timeline: Timeline, rereads: list[RereadStep]) -> Iterator[Recovery]:
    for step, tokens, reply_tokens in rereads:
        turn, output = timeline.turn_log.find_turn(step), reply_tokens or 0
        yield Recovery(turn, "reread", sum(tokens) + output, reply_tokens is not None, output)


def _list_retrievals(
    timeline: Timeline, retrieved: RetrievalIndex, budget: int, results: list[ProbeResult]
) -> Iterator[Recovery]:
    call_count = int(retrieved.log.searches_by_tool)
    output = call_count * SEARCH_CALL_TOKENS
    retrieved_tokens = {result.probe: result.retrieved_tokens for result in results}
    for step, event in timeline.probe_events:
        available = max(0, budget - count_text_tokens(retrieved.log.get_standing_text(step)))
        hit_tokens = sum(hit.tokens for hit in retrieved.get_hits(event.probe.id))
        tokens = min(available, hit_tokens)
        if isinstance(event.probe, Need):
            tokens = retrieved_tokens[event.probe.id]
        turn = timeline.turn_log.find_turn(step)
        yield Recovery(turn, "retrieval", tokens + output, call_count, output)


def _list_standing(timeline: Timeline, log: RetrievalLog) -> Iterator[Standing]:
    texts = {0: ""}
    for step, text_index in log.standing:
        texts[timeline.turn_log.find_turn(step)] = log.texts[text_index]
    previous = None if log.tool_tokens else ""
    for turn, text in texts.items():
        if text != previous:
            yield Standing(turn, count_text_tokens(text) + log.tool_tokens)
        previous = text


def _count_tokens(timeline: Timeline, bill: Bill, rereads: list[RereadStep]) -> Cost:
    remaining, recorded = (
        Counter((each.step, tokens) for each in steps for tokens in each.tokens)
        for steps in (rereads, timeline.turn_log.rereads)
    )
    saved = recorded - remaining
    return Cost(
        compactions=len(timeline.compactions),
        rereads=remaining.total(),
        reread_tokens=sum(tokens for _, tokens in remaining.elements()),
        input_tokens=round(bill.total.prompt),
        cached_input_tokens=round(bill.total.cache_read),
        summary_input_tokens=round(bill.summary.prompt),
        retrieval_input_tokens=round(bill.retrieval.prompt),
        reread_input_tokens=round(bill.reread.prompt),
        summary_output_tokens=round(bill.summary.output),
        turns=round(bill.calls),
        saved_rereads=saved.total(),
        saved_reread_tokens=sum(tokens for _, tokens in saved.elements()),
    )
