import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from afterfold.errors import InputError
from afterfold.ledger import (
    AssistantMessage,
    Cancel,
    Compaction,
    Session,
    Settings,
    SystemMessage,
    ToolResultMessage,
    Usage,
    project_context,
    read_ledger,
)
from support.conversation import build_reply, build_tool_use, build_user

SMALL = Settings(reserve_tokens=100, keep_recent_tokens=50, branch_reserve_tokens=100)


class Recorder(list):
    def __call__(self, request):
        self.append(request)
        return f"<{request.kind} {len(self)}>"


def build_session(*messages, settings=SMALL, before_compact=None):
    session = Session(settings, 300, Recorder(), before_compact)
    for message in messages:
        session.append(message)
    return session


def test_compaction_starts_strictly_above_the_threshold():
    session = build_session(build_user(150), build_user(50))
    assert not session.compact_if_needed(0)
    assert session.compact_if_needed(0, extra_tokens=1)


def test_when_disabled_only_a_manual_compaction_happens():
    session = build_session(build_user(500), build_user(50), settings=Settings(False, 100, 50))
    assert not session.compact_if_needed(0)
    assert session.compact(0, "the tests")
    assert session.summariser[0].focus == "the tests"


def test_the_context_is_the_summary_and_the_same_recent_messages():
    old, recent = [build_user(100), build_reply(100)], [build_user(30), build_reply(30)]
    session = build_session(*old, *recent)
    assert session.compact(0)
    summary, *kept = session.context()
    assert summary.summary == "<history 1>"
    assert list(map(id, kept)) == list(map(id, recent))
    assert session.summariser[0].messages == old
    assert session.tokens == 63
    assert not session.compact(0)


def test_a_split_turn_is_summarised_in_two_parts():
    session = build_session(build_user(10), build_reply(10), build_user(20), build_reply(60))
    session.compact(0)
    history, prefix = session.summariser
    assert (history.messages, prefix.messages) == (
        [build_user(10), build_reply(10)],
        [build_user(20)],
    )
    assert "**Turn Context (split turn):**\n\n<prefix 2>" in session.context()[0].summary


def test_summary_and_file_lists_accumulate():
    session = build_session(
        build_user(5),
        *build_tool_use("read", "a", "x"),
        *build_tool_use("read", "b", "x"),
        build_user(50),
    )
    session.compact(0)
    first = session.context()[0].summary
    for message in [*build_tool_use("edit", "a", "ok"), build_user(50)]:
        session.append(message)
    session.compact(0)
    assert session.summariser[1].previous_summary == first
    assert session.context()[0].summary == (
        "<history 2>\n\n<read-files>\nb\n</read-files>\n\n<modified-files>\na\n</modified-files>"
    )


def test_reported_usage_counts_until_the_next_compaction():
    measured = AssistantMessage([], usage=Usage(total_tokens=900))
    session = build_session(build_user(10), build_user(50), measured, build_user(5))
    assert session.tokens == 905
    session.compact(0)
    assert session.tokens == 58


def test_hook_can_observe_cancel_or_supply_the_summary():
    seen = []
    assert build_session(build_user(9), build_user(50), before_compact=seen.append).compact(0)
    assert (seen[0].history, seen[0].tokens_before) == ([build_user(9)], 59)

    cancelled = build_session(build_user(9), build_user(50), before_compact=lambda _: Cancel())
    assert not cancelled.compact(0)
    supplied = build_session(
        build_user(9), build_user(50), before_compact=lambda _: Compaction("mine")
    )
    assert supplied.compact(0)
    assert supplied.context()[0].summary == "mine"
    assert supplied.ledger.entries[-1].from_hook
    assert cancelled.summariser == supplied.summariser == []


def test_summariser_error_leaves_the_session_unchanged():
    session = build_session(build_user(9), build_user(50))
    session.summariser = lambda request: 1 / 0
    with pytest.raises(ZeroDivisionError):
        session.compact(0)
    with pytest.raises(ZeroDivisionError):
        session.rewind(session.ledger.entries[0].id, 0, summarise=True)
    assert session.ledger.leaf == session.ledger.entries[1].id
    assert session.context() == [build_user(9), build_user(50)]


def test_a_rewind_keeps_the_branch_in_the_ledger_and_out_of_the_context():
    call, result = build_tool_use("edit", "a", "done")
    session = build_session(build_user(1), call, result)
    session.rewind(session.ledger.entries[0].id, 0, summarise=True)
    first, summary = session.context()
    assert first == build_user(1)
    assert summary.summary.endswith("<branch 1>\n\n<modified-files>\na\n</modified-files>")
    assert session.summariser[0].messages == [call]
    assert len(session.ledger.entries) == 4
    with pytest.raises(InputError, match="no entry 'nowhere'"):
        session.rewind("nowhere", 0, summarise=False)


def test_fork_copies_one_path_and_is_independent():
    session = build_session(build_user(1), build_user(2))
    session.rewind(session.ledger.entries[0].id, 0, summarise=False)
    session.append(build_user(3))
    forked = Session(SMALL, 300, Recorder(), ledger=session.ledger.fork())
    forked.append(build_user(4))
    assert [entry.message for entry in forked.ledger.entries] == [
        build_user(1),
        build_user(3),
        build_user(4),
    ]
    assert len({entry.id for entry in forked.ledger.entries}) == 3
    assert session.context() == [build_user(1), build_user(3)]


STEPS = st.tuples(st.sampled_from("uuaatttsrRn"), st.integers(0, 120))


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.lists(STEPS, min_size=10, max_size=40))
def test_the_running_context_is_what_the_saved_ledger_projects(tmp_path_factory, steps):
    session = build_session(build_user(1))
    for action, size in steps:
        if action in "rR":
            entries = session.ledger.entries
            session.rewind(entries[size % len(entries)].id, 0, summarise=action == "R")
        elif action == "n":
            session.restart()
        messages = {
            "a": [build_reply(size)],
            "t": build_tool_use("read", "a", "😀" * size),
            "s": [SystemMessage("", sections={"rules": "r" * size})],
        }
        for message in messages.get(action, [build_user(size)]):
            session.append(message)
        if session.compact_if_needed(0):
            first_kept = session.ledger[session.ledger.entries[-1].first_kept_entry_id]
            assert not isinstance(getattr(first_kept, "message", None), ToolResultMessage)
    path = tmp_path_factory.getbasetemp() / "saved.jsonl"
    path.write_bytes(session.ledger.to_bytes())
    saved = read_ledger(path)
    projection = project_context(saved, saved.leaf)
    assert (projection.get_messages(), projection.count_tokens()) == (
        session.context(),
        session.tokens,
    )
    assert saved.to_bytes() == path.read_bytes()
