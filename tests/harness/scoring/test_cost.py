import random

import pytest
from msgspec.structs import replace

from afterfold.billing.prices import DEFAULT_MODEL, find_prices
from afterfold.compaction import CompactionConfig
from afterfold.ledger import Settings
from afterfold.replay.timeline import build_timeline
from afterfold.schema import Cell, CellKey, RetrievalLog
from afterfold.scoring.budget import RetrievalIndex
from afterfold.scoring.score import score_cell
from afterfold_scenarios.schema import (
    Assistant,
    Call,
    Edit,
    Need,
    NewSession,
    Question,
    Script,
    User,
)
from support.scoring import FACT, READ, build_index, build_script
from support.scripts import DEFAULTS

SMALL = CompactionConfig(6000, Settings(reserve_tokens=1000, keep_recent_tokens=1000))
NEED_TIMELINE = build_timeline(
    build_script(Need(4, "p", "Port?", FACT, "port = 48213", 2, READ)), DEFAULTS
)


def score_log(timeline, log, budget=2000):
    cell = Cell(CellKey("b", "s", 0, 1, 1, 1, budget), "verbatim", "ok")
    score_cell(cell, timeline, RetrievalIndex(log))
    return cell


def compute_dollars(tokens):
    return find_prices(DEFAULT_MODEL).compute_dollars(tokens)


def build_random_timeline(rng, config=SMALL):
    """Return a timeline with edits whose lines are in no message, and those edits."""
    steps, edits, at = [NewSession(0)], [], 0
    for number in range(60):
        at += rng.choice([1000] * 9 + [400_000])
        call = Call("bash", {"command": "make"}, "word " * rng.randrange(600))
        if rng.random() < 0.03:
            steps.append(NewSession(at))
        if number % 5 == 0:
            steps.append(User(at, "Go on."))
        if number > 20 and rng.random() < 0.3:
            call = replace(call, reread_tokens=len(call.output) // 4 + 1)
            lines = (f"<line {number}>",)
            edits.append(Edit(at, f"e{number}", "q", lines, 1, str(number), call.reread_tokens))
            steps.append(edits[-1])
        steps.append(Assistant(at, calls=(call,)))
    return build_timeline(Script("s", "1", 0, tuple(steps)), config), edits


def build_log(edits, recalled, characters=400):
    texts = [(edit.lines[0] * (edit in recalled)).ljust(characters, "x") for edit in edits]
    return RetrievalLog(texts, {edit.id: [index] for index, edit in enumerate(edits)})


@pytest.mark.parametrize("strategy", ["pi", "masking,results=2,min_tokens=200", "codex"])
@pytest.mark.parametrize("seed", range(4))
def test_more_recall_never_costs_more_and_nothing_beats_perfect_retrieval(seed, strategy):
    rng = random.Random(seed)
    strategy += ",user_tokens=500" * (strategy == "codex")
    timeline, edits = build_random_timeline(rng, replace(SMALL, strategy=strategy))
    order, characters = rng.sample(edits, len(edits)), rng.choice([9, 400, 4000])
    cells = [
        score_log(timeline, build_log(edits, order[:count], characters))
        for count in range(len(edits) + 1)
    ]
    dollars = [compute_dollars(cell.bill.total) for cell in cells]
    assert dollars == sorted(set(dollars), reverse=True)
    assert [cell.cost.saved_rereads for cell in cells] == list(range(len(cells)))
    for cell in (*cells, score_log(timeline, RetrievalLog(searches=False))):
        assert compute_dollars(cell.perfect_bill.total) <= compute_dollars(cell.bill.total)
        assert cell.perfect_cost.input_tokens <= cell.cost.input_tokens


@pytest.mark.parametrize("seed", range(6))
def test_a_larger_budget_that_is_filled_costs_more_to_retrieve(seed):
    rng = random.Random(seed)
    timeline, edits = build_random_timeline(rng)
    log = build_log(edits, rng.sample(edits, 2), 40_000)
    budgets = sorted(rng.sample(range(8000), 5))
    dollars = [compute_dollars(score_log(timeline, log, each).bill.retrieval) for each in budgets]
    assert dollars == sorted(set(dollars))


def test_a_backend_that_returns_nothing_has_the_bill_of_no_memory():
    timeline, edits = build_random_timeline(random.Random(0))
    with_memory = score_log(timeline, build_log(edits, edits))
    assert score_log(timeline, RetrievalLog()).bill == with_memory.no_memory_bill


def test_masking_pays_for_the_cache_that_it_breaks():
    def count_writes(strategy):
        config = replace(DEFAULTS, strategy=strategy)
        timeline, _ = build_random_timeline(random.Random(0), config)
        return score_log(timeline, RetrievalLog()).bill.context.cache_write

    assert count_writes("masking,threshold=1,min_tokens=1") > count_writes("pi")


def test_a_strategy_that_waits_past_its_threshold_is_billed_where_it_compacts():
    steps = (NewSession(0), *[User(1, "u" * 400), Assistant(1, "Done.")] * 200)
    config = replace(SMALL, strategy="masking,threshold=0")  # it has no result to mask
    timeline = build_timeline(Script("s", "1", 0, steps), config)
    limit = config.window - config.settings.reserve_tokens
    assert timeline.turn_log.rule.threshold == pytest.approx(limit, abs=110)


def test_a_question_pays_for_its_hits():
    question = Question(4, "p", "file", "Port?", FACT, "port = 48213", 2, True)
    timeline = build_timeline(build_script(question), DEFAULTS)
    retrieval = score_log(timeline, build_index("x" * 400).log).bill.retrieval
    assert (retrieval.cache_write, retrieval.cache_read) == (100, 100)


def test_standing_text_and_tool_definitions_are_billed_on_every_turn():
    without = score_log(NEED_TIMELINE, build_index().log).cost
    log = replace(build_index(standing="x" * 400).log, tool_tokens=50)
    turn_count = 3 + 1  # the script's, and a re-read
    assert (
        score_log(NEED_TIMELINE, log).cost.input_tokens - without.input_tokens == 150 * turn_count
    )


def test_a_search_by_tool_takes_a_turn():
    log = build_index("port 48213").log
    injected, called = (
        score_log(NEED_TIMELINE, replace(log, searches_by_tool=flag)).bill for flag in (False, True)
    )
    assert (injected.calls, called.calls) == (3, 4)
    assert injected.retrieval.output == 0 < called.retrieval.output


def test_a_miss_costs_more_than_no_memory_and_a_hit_costs_less():
    none, miss, hit = (
        score_log(NEED_TIMELINE, build_index(*hits).log).cost
        for hits in ([], ["port 11987"], ["port 48213 " + "x" * 900])
    )
    assert [each.rereads for each in (none, miss, hit)] == [1, 1, 0]
    assert none.reread_tokens == (len(READ.output) + 3) // 4
    assert hit.input_tokens < none.input_tokens < miss.input_tokens


def test_a_stored_need_takes_at_most_500_tokens_from_memory():
    assert score_log(NEED_TIMELINE, build_index("x" * 2000, "port 48213").log).cost.rereads == 1
