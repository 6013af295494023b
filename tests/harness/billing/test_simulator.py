import random

import pytest

from afterfold.billing.inputs import Cache, Cut, Masking, Recovery, Rule, Standing, Turn
from afterfold.billing.simulator import Simulator
from afterfold.billing.tokens import Tokens


def make_turns(count, tokens=100, **fields):
    return [Turn(index * 1000, tokens, **fields) for index in range(count)]


def compute_bill(turns, rule=None, cache=None, **options):
    return Simulator(turns, cache).compute_bill(rule or Rule(), position_count=1, **options)


def test_each_token_is_written_once_and_then_read():
    bill = compute_bill(make_turns(3, output_tokens=10), cache=Cache(prefix_tokens=50))
    assert bill.total == Tokens(cache_read=150 + 250, cache_write=350, output=30)
    assert bill.calls == 3


def test_an_empty_session_is_free():
    assert compute_bill([], Rule(100)).total == Tokens()


def test_an_expired_cache_is_written_again():
    turns = [Turn(0, 100), Turn(300_000, 100), Turn(600_001, 100)]
    assert compute_bill(turns).total == Tokens(cache_read=100, cache_write=200 + 300)
    assert compute_bill(turns, cache=Cache(3600)).total == Tokens(0, 300, cache_write_1h=300)


def test_a_compaction_pays_for_its_summary_and_the_rewrite():
    rule = Rule(threshold=350, kept_tokens=200, summary_tokens=20, summary_input_share=0.5)
    bill = compute_bill(make_turns(4), rule)
    assert bill.context == Tokens(cache_read=100 + 200, cache_write=300 + 220)
    assert (bill.summary, bill.compactions) == (Tokens(input=100, output=20), 1)


def test_a_summariser_may_read_the_cache():
    bill = compute_bill(make_turns(4), Rule(350, 200, 20))
    assert bill.summary == Tokens(input=100, cache_read=300, output=20)


def test_rereads_after_a_compaction_count_towards_the_threshold():
    turns = make_turns(100)
    bill = compute_bill(turns, Rule(1000, reread_tokens=500, reread_calls=1))
    assert (compute_bill(turns, Rule(1000)).compactions, bill.compactions) == (9, 15)
    assert bill.reread.cache_write == 15 * 500
    assert bill.calls == 115


def test_masking_rewrites_everything_after_the_masked_result():
    bill = compute_bill(make_turns(4, result_tokens=80), Rule(masking=Masking(kept_turns=2)))
    # The prompts have 100, 200, 220 and 240 tokens.
    assert bill.total == Tokens(cache_read=100 + 0 + 20, cache_write=100 + 100 + 220 + 220)


def test_cuts():
    compaction = Cut(120, 20, 70, is_compaction=True)
    rewind = Cut(None, dropped_tokens=100)
    turns = [*make_turns(2), Turn(0, 100, cut=compaction), Turn(0, 10, cut=rewind)]
    bill = compute_bill([*turns, Turn(0, 5, cut=Cut())])
    assert bill.context == Tokens(cache_read=100 + 120, cache_write=200 + 220 + 10 + 5)
    assert (bill.summary, bill.compactions) == (Tokens(input=70, output=20), 1)


def test_a_recovery_is_carried_until_its_turn_is_dropped():
    turns = [*make_turns(4), Turn(0, 100, cut=Cut())]
    bill = compute_bill(turns, recoveries=[Recovery(1, "reread", 30, calls=1, output_tokens=7)])
    assert bill.reread == Tokens(cache_read=200 + 2 * 30, cache_write=30, output=7)
    assert (bill.context, bill.calls) == (compute_bill(turns).context, 6)


def test_changed_standing_text_rewrites_the_conversation():
    bill = compute_bill(make_turns(4), standing=[Standing(0, 10), Standing(2, 20)])
    assert bill.total == Tokens(cache_read=110 + 320, cache_write=110 + 100 + 320 + 100)


def test_the_expectation_is_smoother_than_one_position():
    def count_compactions(position_count):
        bills = (
            Simulator(make_turns(count)).compute_bill(Rule(5000, 2000), (), (), position_count)
            for count in range(200, 260)
        )
        counts = [bill.compactions for bill in bills]
        return max(after - before for before, after in zip(counts, counts[1:], strict=False))  # noqa: RUF007

    assert count_compactions(1) == 1
    assert count_compactions(9) < 0.4


@pytest.mark.parametrize("seed", range(20))
def test_no_total_is_negative_and_a_further_recovery_never_lowers_one(seed):
    rng = random.Random(seed)
    turns, at_ms = [], 0
    for _ in range(60):
        at_ms += rng.choice([1000] * 9 + [400_000])
        tokens, cut = rng.randrange(900), rng.choice([None] * 30 + [Cut(), Cut(None, 0, 0, 0, 500)])
        turns.append(Turn(at_ms, tokens, 10, tokens // 2, cut))
    rule = Rule(6000, 2000, 300, masking=rng.choice([None, Masking(3000, 4)]))
    standing = [Standing(turn, 200) for turn in rng.sample(range(60), 3)]
    recoveries, previous = [], Tokens()
    for _ in range(8):
        total = Simulator(turns).compute_bill(rule, recoveries, standing).total
        assert total.cache_read >= previous.cache_read - 1e-6
        assert total.cache_write >= previous.cache_write - 1e-6
        purpose, previous = rng.choice(["retrieval", "reread"]), total
        recoveries.append(
            Recovery(rng.randrange(60), purpose, rng.randrange(900), rng.randrange(2))
        )
