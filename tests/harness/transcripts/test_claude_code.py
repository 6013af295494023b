import pytest

import afterfold
from afterfold.ledger import (
    get_tool_calls,
)
from afterfold.transcripts.discovery import read_transcript
from afterfold.transcripts.transcript import SkipCounts
from support import transcripts as t
from support.recorded import RECORDED, needs_recorded
from support.transcripts import (
    build_claude_call,
    build_claude_reply,
    build_claude_result,
    build_claude_user,
    get_context_texts,
)


@pytest.fixture
def read_records(tmp_path):
    return lambda records: read_transcript(t.write_records(tmp_path / "any name.txt", records))


def test_claude_code_parallel_calls_are_one_reply_with_every_result(read_records):
    records = [
        build_claude_user("Go"),
        build_claude_reply("m", build_claude_call("a", "Read", file_path="/a")),
        build_claude_reply("m", build_claude_call("b", "MultiEdit", edits=[{"old_string": "x"}])),
        build_claude_result("b", [t.build_text_block("B"), {"type": "image"}]),
        build_claude_result("a", "A", parentUuid="u1"),
        build_claude_user("Next", parentUuid="u3"),
    ]
    transcript = read_records(t.link_records(records))
    assert get_context_texts(transcript) == ["Go", "", "B", "A", "Next"]
    assert [(c.name, c.arguments) for c in get_tool_calls(transcript.entries[1].message)] == [
        ("read", {"path": "/a"}),
        ("edit", {"edits": [{"oldText": "x"}]}),
    ]
    assert transcript.skipped == SkipCounts()


def test_claude_code_counts_skipped_records(read_records):
    records = list(
        t.link_records(
            [
                build_claude_user("Go"),
                build_claude_user("A subagent's task", isSidechain=True),
                {"type": "not-invented-yet", "parentUuid": "u0"},
                build_claude_user("Regretted"),
                build_claude_user("Instead", parentUuid="u2"),
                build_claude_reply("m", build_claude_call("unanswered", "Bash")),
                build_claude_result("uncalled", "Out", parentUuid="gone"),
            ]
        )
    )
    transcript = read_records([*records, records[0]])
    assert get_context_texts(transcript) == ["Go", "Instead", "", "Out"]
    assert transcript.skipped == SkipCounts(0, 1, 1, 1, 1, 1, 1, 1)


def test_claude_code_shell_line_is_not_a_rewind(read_records):
    records = [
        build_claude_user("First"),
        build_claude_user("Second"),
        build_claude_user("<bash-input>ls</bash-input>", parentUuid="u0"),
        build_claude_user("<bash-stdout>a.py</bash-stdout>"),
        build_claude_user("Third"),
    ]
    transcript = read_records(t.link_records(records))
    assert (len(transcript.entries), transcript.skipped.abandoned_entries) == (5, 0)


def test_claude_code_context_size_is_that_of_the_last_iteration(tmp_path):
    iterations = [
        {"type": "message", "input_tokens": 5000, "output_tokens": 40},
        {
            "type": "message",
            "input_tokens": 7,
            "cache_read_input_tokens": 5200,
            "output_tokens": 60,
        },
        {"type": "advisor_message", "input_tokens": 9000, "output_tokens": 500},
    ]
    reply = build_claude_reply("m", t.build_text_block("Yes"))
    reply["message"]["usage"] = {"input_tokens": 10_207, "iterations": iterations}
    path = t.write_records(
        tmp_path / "s.jsonl", t.link_records([build_claude_user("Sound?"), reply])
    )
    assert afterfold.audit(path).records[0].context.tokens == 5267


def test_subagent_file_is_a_transcript(read_records):
    assert get_context_texts(
        read_records(t.link_records([build_claude_user("Task", isSidechain=True)]))
    ) == ["Task"]


def test_claude_code_parent_cycle_is_read_in_file_order(read_records):
    transcript = read_records(
        t.link_records([build_claude_user("A", parentUuid="u1"), build_claude_user("B")])
    )
    assert get_context_texts(transcript) == ["A", "B"]
    assert transcript.skipped.missing_parents == 1


def test_claude_code_compaction_keeps_its_segment_and_restores_files(read_records):
    segment = {"headUuid": "u1", "anchorUuid": "u3", "tailUuid": "u1"}
    restored = {"type": "file", "filename": "/a", "content": {"file": {"content": "File"}}}
    records = [
        build_claude_user("Old"),
        build_claude_reply("m", t.build_text_block("Kept")),
        {"type": "system", "subtype": "compact_boundary", "parentUuid": None}
        | {"compactMetadata": {"preTokens": 7, "preservedSegment": segment}},
        build_claude_user("Summary", isCompactSummary=True),
        build_claude_user("<command-name>/compact", parentUuid="u1"),
        {"type": "attachment", "attachment": restored},
    ]
    transcript = read_records(t.link_records(records))
    assert get_context_texts(transcript) == [
        "Summary",
        "Kept",
        "<command-name>/compact",
        "",
        "File",
    ]


def test_claude_code_summary_without_a_boundary_is_a_compaction(read_records):
    summary = build_claude_user("Summary", isCompactSummary=True, parentUuid=None)
    assert get_context_texts(read_records(t.link_records([build_claude_user("Old"), summary]))) == [
        "Summary"
    ]


@needs_recorded
def test_real_transcript_pairs_every_call():
    path = RECORDED.parent / "claude-code/large-conversation.jsonl"
    transcript = read_transcript(path)
    assert len(transcript.exchanges) == path.read_text().count('"tool_use_id"')
    assert transcript.skipped == SkipCounts(other_records=2, missing_parents=1)
