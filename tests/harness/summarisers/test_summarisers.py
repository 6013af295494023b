import pytest

from afterfold.ledger import (
    AssistantMessage,
    SummaryRequest,
    Text,
    Thinking,
    UserMessage,
    count_text_tokens,
)
from afterfold.summarisers import ModelSummariser, extractive
from afterfold.summarisers.sections import HEADINGS
from support.conversation import build_tool_use

MESSAGES = [
    UserMessage("Speed up the importer. Never touch the public schema."),
    AssistantMessage([Thinking("A private thought that goes on.")]),
    *build_tool_use("read", "importer.py", "x" * 2000 + "\nthe hiddenName lies past the cut"),
    *build_tool_use("edit", "importer.py", "ok"),
    AssistantMessage([Text("I batched the inserts because commits were slow.")]),
]


def get_section(summary, heading):
    return summary.split(f"{heading}\n")[1].split("\n\n")[0]


def build_prompt(request):
    return ModelSummariser(lambda messages: messages[-1]["content"])(request)


@pytest.mark.parametrize("summarise", [extractive, build_prompt])
@pytest.mark.parametrize("kind", HEADINGS)
def test_summarisers_use_the_headings_and_input_of_pi(summarise, kind):
    text = summarise(SummaryRequest(kind, MESSAGES))
    assert tuple(line for line in text.splitlines() if line.startswith("#")) == HEADINGS[kind]
    assert "Speed up the importer." in text
    assert "private thought" not in text
    assert "hiddenName" not in text


def test_prompt_includes_the_previous_summary_and_the_focus():
    prompt = build_prompt(SummaryRequest("history", MESSAGES, "old notes", "the schema"))
    assert "<previous-summary>\nold notes\n</previous-summary>" in prompt
    assert prompt.endswith("the schema")


def test_request_tokens_include_the_previous_summary():
    assert SummaryRequest("history", [UserMessage("1234")], "12345678").tokens == 3 + 2


def test_sentences_are_assigned_to_sections():
    summary = extractive(SummaryRequest("history", MESSAGES))
    assert get_section(summary, "## Goal") == "- Speed up the importer."
    assert (
        get_section(summary, "## Constraints & Preferences") == "- Never touch the public schema."
    )
    assert get_section(summary, "### Done") == "- Worked on importer.py"
    assert "because commits were slow" in get_section(summary, "## Key Decisions")


def test_chinese_sentences_are_assigned_to_sections():
    messages = [
        UserMessage("請加快匯入程式。不要改動公開的資料表。"),
        AssistantMessage([Text("我決定改用批次寫入。測試已經全部通過了。")]),
    ]
    summary = extractive(SummaryRequest("history", messages))
    assert get_section(summary, "## Goal") == "- 請加快匯入程式。"
    assert get_section(summary, "## Constraints & Preferences") == "- 不要改動公開的資料表。"
    assert get_section(summary, "## Key Decisions") == "- 我決定改用批次寫入。"
    assert get_section(summary, "### Done") == "- 測試已經全部通過了。"


def generate_messages(day):
    for step in range(60):
        yield UserMessage(f"Look at part {step} on day {day}. Always check table {day}.{step}.")
        yield from build_tool_use("read", "a", f"def load_{day}_{step}(rows): return sorted(rows)")
        yield AssistantMessage([Text(f"Part {step} of day {day} is now in good order.")])


def test_merged_summaries_stay_bounded_and_keep_the_first_goal_and_the_latest_work():
    summary = extractive(SummaryRequest("history", MESSAGES))
    for day in range(25):
        summary = extractive(SummaryRequest("history", list(generate_messages(day)), summary))
        assert count_text_tokens(summary) < 1450
    assert "Speed up the importer." in summary
    assert "Never touch the public schema." in summary
    assert "Part 59 of day 24" in summary
    assert "Part 59 of day 3 " not in summary


def test_sentences_that_match_the_focus_have_priority():
    messages = [AssistantMessage([Text("The cache is flushed hourly.")]), *generate_messages(0)]
    messages += [*generate_messages(1), *generate_messages(2)]
    assert "cache" not in extractive(SummaryRequest("history", messages))
    assert "cache" in extractive(SummaryRequest("history", messages, focus="cache"))
