import pytest

from afterfold.matching import Passage, build_target
from afterfold_scenarios.schema import Fact


def states_fact(text, value, subject="retry limit"):
    return Passage(text).states_fact(build_target(Fact((subject,), value)), value)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("RETRY_LIMIT = 48213", "48213"),
        ("const maxRetryLimit=48213;", "48213"),
        ("48,213ms is the retry\nlimit.", "48213"),
        ("retry limits: Amber Kestrel 71", "amber-kestrel-71"),
        ("retry limit：４８２１３", "48213"),
        ("retry limit set 14 March 2024", "2024-03-14"),
        ("retry limit set Mar. 14th, 2024", "2024-03-14"),
        ("retry limit set 2024/3/14", "2024-03-14"),
        ("retry limit 2024年3月14日", "2024-03-14"),
        ("retry limit of Sept 2019", "2019-09"),
        ("retry limit 09/2019", "2019-09"),
        ("retry limit 2019 年 9 月", "2019-09"),
    ],
)
def test_case_spacing_and_date_spelling_do_not_matter(text, value):
    assert states_fact(text, value)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("retry limit 148213", "48213"),
        ("retry limit 48213.5", "48213"),
        ("retry limit amber-kestrel-712", "amber-kestrel-71"),
        ("timeout 48213", "48213"),
        ("retry limit 2024-03-15", "2024-03-14"),
        ("retry limit 2019-10", "2019-01"),
        ("retry limit 11/2019", "2019-01"),
    ],
)
def test_a_near_miss_is_a_miss(text, value):
    assert not states_fact(text, value)


def test_a_subject_is_a_whole_word():
    assert not states_fact("export 48213", "48213", "port")
    assert states_fact("連接埠是48213喔", "48213", "連接埠")


def test_the_evidence_sentence_counts_however_it_is_worded():
    fact, evidence = Fact(("demo clinic",), "oak-59"), "Never put patients in demo clinic oak-59."
    passage = Passage(f"Understood. {evidence}")
    assert passage.states_fact(build_target(fact, "Which clinic?", evidence), "oak-59")
    assert not passage.states_fact(build_target(fact, "Which clinic?"), "oak-59")


def test_the_evidence_line_under_a_sibling_earns_nothing():
    fact = Fact(("mailer",), "30", siblings=(Fact(("indexer",), "45"),))
    target = build_target(fact, "What is the mailer's timeout?", "timeout: 30")
    assert Passage("mailer:\n  timeout: 30\nindexer:\n  timeout: 45").states_fact(target, "30")
    assert not Passage("mailer:\n  timeout: 45\nindexer:\n  timeout: 30").states_fact(target, "30")


@pytest.mark.parametrize(
    ("text", "subject", "sibling"),
    [
        ("types.ts can be merged after 5737.", "types.ts", "merge.ts"),
        ("5737  when.ts", "when.ts", "flow.ts"),
        ("`hasWriteErrors` now gets 5737.", "hasWriteErrors", "getWriteErrorCount"),
        ("报告要保存 5737。flow.ts 里不要用缓存。", "报告", "flow.ts"),
    ],
)
def test_ordinary_words_do_not_name_a_sibling(text, subject, sibling):
    fact = Fact((subject,), "5737", siblings=(Fact((sibling,), "5103"),))
    assert Passage(text).states_fact(build_target(fact), "5737")


def test_a_tool_result_is_near_only_its_own_call():
    padding = "x " * 400
    assert states_fact(f"[tool read: src/limits.ts]\n{padding}48213", "48213", "limits.ts")
    other = f"[tool read: src/limits.ts]\n{padding}\n[tool read: b.ts]\n48213"
    assert not states_fact(other, "48213", "limits.ts")


def test_a_value_or_subject_of_only_separators_never_matches():
    assert not states_fact("retry limit - 48213", "-")
    assert not states_fact("retry limit - 48213", "48213", "_")
