import afterfold
from afterfold.analysis.economics import BreakEven, compute_hit_rate


def test_break_even():
    break_even = BreakEven(turn_dollars=3, token_dollars=0.002, file_tokens=3000, search_tokens=500)
    # A search costs 500 × 0.002 dollars, and a hit saves 3 + 1,000 × 0.002.
    assert break_even.compute_min_hit_rate(1000) == 0.2
    assert break_even.compute_min_file_tokens(0.2) == 1000
    assert break_even.compute_min_file_tokens(0.5) == 0


def test_markdown_notes_meet_no_need(real_run):
    assert compute_hit_rate(afterfold.summarise(real_run)[0], "pi-markdown") == 0
