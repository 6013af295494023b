from afterfold.matching import Passage, build_target, judge_passages
from afterfold.scoring.budget import fill_budget, find_least_budget
from support.scoring import FACT, build_index


def test_budget_is_filled_in_rank_order_and_the_last_hit_is_truncated():
    selected, token_count = fill_budget([Passage(letter * 40) for letter in "abc"], 15)
    assert ([passage.text for passage in selected], token_count) == (["a" * 40, "b" * 20], 15)


def test_least_budget_counts_standing_text_and_earlier_hits():
    retrieved = build_index("x" * 40, "port 48213 and more text", standing="y" * 20)

    def is_recalled(passages):
        return judge_passages(build_target(FACT), passages) == "recalled"

    assert find_least_budget(retrieved.get_ranked("p", 0), FACT.value, is_recalled) == 5 + 10 + 3
    assert find_least_budget([Passage("port 11987")], FACT.value, is_recalled) is None
