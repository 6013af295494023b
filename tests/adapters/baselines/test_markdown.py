from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from afterfold_adapters import Event, Setup, Signal, ToolCall
from afterfold_adapters.baselines.markdown.backend import PiMarkdown
from afterfold_adapters.baselines.markdown.requests import RequestFinder
from afterfold_adapters.registry import BUILT_IN

MONDAY = datetime(2025, 3, 3, 9, tzinfo=UTC)


def find_requests(message):
    return [request.text for request in RequestFinder().find(message)]


@pytest.mark.parametrize(
    "message",
    [
        "Remember that the port is 8443.",
        "please remember: the port is 8443",
        "Oh, and don’t forget the port is 8443.",
        "Could you remember the port is 8443?",
        "The port is 8443, write that down.",
        "The port is 8443. Remember that.",
        "Remember this. The port is 8443.",
        "Remember these:\n- the port is 8443\n- the host is v1.example",
        "記：連接埠是 8443。",
        "記 連接埠是 8443",
        "連接埠是 8443，幫我記下來。",
        "請記住連接埠是 8443。",
        "別忘記連接埠是 8443。",
    ],
)
def test_a_request_is_saved_without_truncation(message):
    assert find_requests(message) == [message]


@pytest.mark.parametrize(
    "message",
    [
        "I remember the port was 8443.",
        "Do you remember the port?",
        "Remember the port we used?",
        "I don't remember why.",
        "It always fails on Mondays.",
        "Never mind the tests.",
        "remember_me is off.",
        "Look:\n```\n// Remember to flush.\n```",
        "記憶體不夠了。",
        "記錄檔在哪裡？",
        "我的筆記和登記表都在這裡。",
        "我忘記了。",
        "我記得連接埠是 8443。",
    ],
)
def test_other_uses_of_a_marker_are_not_requests(message):
    assert find_requests(message) == []


def test_only_the_marked_sentence_is_saved():
    message = "The host is alder-1. Remember that the port is 8443. Now run the tests."
    assert find_requests(message) == ["Remember that the port is 8443."]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.lists(st.sampled_from(["remember", "記", "this", ":", ".", "\n", "```", "- ", " ", "x1"]))
)
def test_note_is_a_substring_of_the_message(pieces):
    message = "".join(pieces)
    assert all(note and note in message for note in find_requests(message))


def start_memory(directory, **options):
    memory = PiMarkdown(
        Setup("verbatim", None, directory, "n", BUILT_IN["pi-markdown"].options | options)
    )
    memory.signal(Signal("session_start", MONDAY))
    return memory


def add_message(memory, text):
    memory.add([Event("user", text, MONDAY)])


def start_next_session(memory, days):
    memory.signal(Signal("session_end", MONDAY))
    memory.signal(Signal("session_start", MONDAY + timedelta(days)))


def test_nothing_is_written_until_a_compaction_or_the_end(tmp_path):
    memory = start_memory(tmp_path)
    add_message(memory, "Remember that the port is 8443.")
    assert list(tmp_path.iterdir()) == []
    memory.signal(Signal("compaction", MONDAY))
    memory.signal(Signal("compaction", MONDAY))
    notes = (tmp_path / "2025-03-03/session-1.md").read_text()
    assert notes == "- Remember that the port is 8443.\n"


def test_new_session_loads_rules_index_and_latest_notes(tmp_path):
    memory = start_memory(tmp_path)
    add_message(memory, "Always run the linter first. The cat is called Miso.")
    add_message(
        memory, "Remember that, whichever of the regions we are deploying to, the port is 8443."
    )
    start_next_session(memory, 1)
    add_message(memory, "Remember that the host is alder-1.")
    start_next_session(memory, 1)
    standing = memory.standing_text()
    assert "Always run the linter first." in (tmp_path / "MEMORY.md").read_text()
    assert all(text in standing for text in ("linter", "2025-03-03/session-1.md", "alder-1"))
    assert "8443" not in standing
    assert "8443" in memory.search("which port?", 10)[0]
    assert not any("Miso" in file.read_text() for file in tmp_path.rglob("*.md"))


@pytest.mark.parametrize(
    "message", ["Remember that.", "Good, remember that one!", "記", "這個記一下。"]
)
def test_request_without_content_saves_the_previous_step(tmp_path, message):
    memory = start_memory(tmp_path)
    for number, output in enumerate(["build 111", "build 222"]):
        call = ToolCall(str(number), "bash", {"command": "make"})
        memory.add(
            [Event("assistant", "", MONDAY, (call,)), Event("tool", output, MONDAY, (call,))]
        )
    add_message(memory, message)
    start_next_session(memory, 1)
    assert "build 222" in memory.standing_text()
    assert "build 111" not in memory.standing_text()


def test_markers_can_be_set(tmp_path):
    memory = start_memory(tmp_path, markers="merk dir")
    add_message(memory, "Merk dir: der Port ist 8443. Remember that the host is alder-1.")
    start_next_session(memory, 1)
    assert memory.contents() == ["Merk dir: der Port ist 8443."]
