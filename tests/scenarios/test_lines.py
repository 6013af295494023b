from afterfold_scenarios.lines import LineMatcher


def test_overlapping_lines_are_found_across_any_whitespace():
    matcher = LineMatcher(["a b", "a b c", "b c", "c d", "值 a"])
    assert set(matcher.find_lines("值\ta \n b  c")) == {"值 a", "a b", "a b c", "b c"}
    assert LineMatcher([]).find_lines("a") == []
