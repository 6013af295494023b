import json

import pytest

import afterfold
from support import transcripts as t
from support.transcripts import Compact, FileEdit, FileRead, Microcompact, Prompt

# Ten lines of 40 characters: 100 tokens.
LINES = [
    f"first_rate_{index} = compute_rate(region, {index})".ljust(39, "#") for index in range(10)
]
TEXT = "\n".join(LINES) + "\n"
OTHER_TEXT = TEXT.replace("first", "other")


@pytest.fixture
def count_rereads(tmp_path):
    """Return (compactions, files, calls, tokens) over one file for each list of records."""

    def count_rereads(*transcripts):
        for index, records in enumerate(transcripts):
            t.write_records(tmp_path / f"{index}.jsonl", records)
        return sum_rereads(tmp_path)

    return count_rereads


def sum_rereads(path):
    frame = afterfold.audit(path).compactions
    return len(frame), *frame[["reread_files", "reread_calls", "reread_tokens"]].sum()


def call_claude_tool(call_id, tool, output, cwd=t.CWD, **arguments):
    reply = t.build_claude_reply(call_id, t.build_claude_call(call_id, tool, **arguments), cwd=cwd)
    return [reply, t.build_claude_result(call_id, output)]


def compact_claude():
    return [t.build_claude_user("Summary", isCompactSummary=True)]


@pytest.mark.parametrize(
    ("following", "expected"),
    [
        ([FileRead("a", TEXT)], (1, 1, 100)),
        ([FileRead("a", TEXT), Prompt("Again")] * 3, (1, 3, 300)),
        ([FileRead("a", TEXT + OTHER_TEXT)], (1, 1, 100)),
        ([FileRead("a", OTHER_TEXT)], (0, 0, 0)),
        ([FileRead("./x/../a", TEXT[:120])], (1, 1, 30)),
        ([FileRead("b", TEXT)] * 2, (0, 0, 0)),
    ],
    ids=["once", "repeated", "wider range", "other range", "part", "new file"],
)
def test_only_dropped_lines_count(count_rereads, following, expected):
    assert count_rereads(t.encode_pi([FileRead("a", TEXT), Compact(), *following])) == (
        1,
        *expected,
    )


def test_lines_in_the_kept_tail_are_not_dropped(count_rereads):
    records = list(
        t.encode_pi(
            [FileRead("a", TEXT), FileRead("a", TEXT[:160]), Compact(), FileRead("a", TEXT)]
        )
    )
    records[5]["firstKeptEntryId"] = "e2"
    assert count_rereads(records) == (1, 1, 1, 60)


def test_failed_read_does_not_count(count_rereads):
    records = list(t.encode_pi([FileRead("a", TEXT), Compact(), FileRead("a", TEXT)]))
    records[-1]["message"]["isError"] = True
    assert count_rereads(records) == (1, 0, 0, 0)


def test_lines_known_from_an_edit_are_dropped_too(count_rereads):
    assert count_rereads(t.encode_pi([FileEdit("a", TEXT), Compact(), FileRead("a", TEXT)])) == (
        1,
        1,
        1,
        100,
    )


@pytest.mark.parametrize("encoder", t.ENCODERS)
def test_tool_headers_and_short_lines_do_not_match(count_rereads, encoder):
    actions = [FileRead("a", TEXT + "}\n"), Compact(), FileRead("a", OTHER_TEXT + "}\n")]
    assert count_rereads(encoder(actions)) == (1, 0, 0, 0)


def test_claude_code_reminder_does_not_match(count_rereads):
    reminder = (
        "\n<system-reminder>\nThe same notice follows every single read.\n</system-reminder>\n"
    )
    before = call_claude_tool("c1", "Read", TEXT + reminder, file_path="a")
    after = call_claude_tool("c2", "Read", OTHER_TEXT + reminder, file_path="a")
    assert count_rereads(t.link_records([*before, *compact_claude(), *after])) == (1, 0, 0, 0)


def test_shell_reads_match_tool_reads_from_any_directory(count_rereads):
    before = [
        *call_claude_tool("c1", "Read", TEXT, file_path="/project/src/a"),
        *call_claude_tool("c2", "Bash", OTHER_TEXT, command="cat src/b"),
    ]
    command = "sed -n '1,10p' a; head b"
    after = call_claude_tool("c3", "Bash", TEXT + OTHER_TEXT, "/project/src", command=command)
    assert count_rereads(t.link_records([*before, *compact_claude(), *after])) == (1, 2, 1, 200)


def test_windows_paths_ignore_case(count_rereads):
    before = call_claude_tool("c1", "Read", TEXT, "D:\\Work", file_path="d:\\work\\a.py")
    after = call_claude_tool("c2", "Read", TEXT, "D:\\Work", file_path="D:/Work/A.py")
    assert count_rereads(t.link_records([*before, *compact_claude(), *after])) == (1, 1, 1, 100)


def test_openclaw_argument_names(count_rereads):
    records = list(
        t.encode_pi([FileRead("a", TEXT), Compact(), FileRead("a", TEXT), FileRead("a", TEXT)])
    )
    records[1]["message"]["content"][1]["arguments"] = {"file_path": "a"}
    records[6]["message"]["content"][1] |= {"name": "exec", "arguments": {"command": "cat a"}}
    assert count_rereads(records) == (1, 1, 2, 200)


def test_microcompaction_drops_only_the_cleared_results(count_rereads):
    reads = [FileRead("a", TEXT), FileRead("b", OTHER_TEXT)]
    assert count_rereads(t.encode_claude_code([*reads, Microcompact(["c0"]), *reads]))[:3] == (
        1,
        1,
        1,
    )


@pytest.mark.parametrize("encoder", t.ENCODERS)
def test_fork_counts_shared_history_once(count_rereads, encoder):
    shared = [FileRead("a", TEXT), FileRead("b", OTHER_TEXT), Compact(), FileRead("a", TEXT)]
    forked = [*shared, FileRead("b", OTHER_TEXT), Compact("Later")]
    assert count_rereads(encoder(shared), encoder(forked))[:3] == (2, 2, 2)


def test_codex_fork_is_distinguished_from_an_unrelated_session(count_rereads):
    parent = list(t.encode_codex([FileRead("a", TEXT), Compact(), FileRead("a", TEXT)]))
    fork = [t.build_codex_line("session_meta", id="child", forked_from_id="s"), *parent]
    unrelated = [t.build_codex_line("session_meta", id="other", cwd=t.CWD), *parent[1:]]
    assert count_rereads(parent, fork)[:3] == (1, 1, 1)
    assert count_rereads(parent, fork, unrelated)[:3] == (2, 2, 2)


def test_codex_page_continues_its_history_base(tmp_path):
    actions = [
        FileRead("a", TEXT),
        Compact("First"),
        FileRead("a", TEXT),
        Compact("Second"),
        FileRead("a", TEXT),
    ]
    records = [record | {"ordinal": index} for index, record in enumerate(t.encode_codex(actions))]
    base = {"thread_id": "s-1", "end_ordinal_exclusive": 8}
    header = t.build_codex_line("session_meta", id="s", history_base=base) | {"ordinal": 8}
    page = t.write_records(tmp_path / "sessions/02/rollout-s-1.jsonl", [header, *records[8:]])
    assert afterfold.audit(page).records[0].skipped.missing_parents == 1

    abandoned = t.build_codex_line("compacted", message="Abandoned") | {"ordinal": 8}
    t.write_records(
        tmp_path / "archived_sessions/rollout-s-1.jsonl", [*records[:8], json.dumps(abandoned)]
    )
    assert sum_rereads(page)[:3] == (2, 2, 2)
    assert sum_rereads(tmp_path)[:3] == (3, 2, 2)
