from datetime import UTC, datetime

import pytest

from afterfold_adapters import Event, Signal, ToolCall
from afterfold_adapters.baselines.ledger_search.backend import LedgerSearch

NOW = datetime(2026, 3, 2, tzinfo=UTC)
PATH = "/repo/src/retry.py"
SOURCE = "MAX_ATTEMPTS = 3\nBACKOFF_SECONDS = 2"
PATCH = "*** Begin Patch\n*** Update File: src/retry.py\n{}@@\n-{}\n+{}\n*** End Patch"


def call_tool(name, output="", **arguments):
    return Event("tool", output, NOW, (ToolCall("1", name, arguments),))


READ = call_tool("read", SOURCE, path=PATH)


def create_memory(*events):
    memory = LedgerSearch(None)
    memory.add(events)
    memory.signal(Signal("compaction", NOW))
    return memory


@pytest.mark.parametrize(
    "event",
    [
        READ,
        call_tool("read", "     1→MAX_ATTEMPTS = 3\n     2→BACKOFF_SECONDS = 2", path=PATH),
        call_tool("read", SOURCE, path="C:\\repo\\src\\retry.py"),
        call_tool("write", path=PATH, content=SOURCE),
        call_tool("bash", SOURCE, command="cd /repo && cat src/retry.py"),
        call_tool("bash", f"Exit code: 0\nOutput:\n{SOURCE}", command=f"sed -n '1,2p' {PATH}"),
        call_tool("Grep", "1:MAX_ATTEMPTS = 3\n2-BACKOFF_SECONDS = 2", path=PATH),
    ],
)
def test_a_path_finds_its_text_however_it_was_shown(event):
    other = call_tool("read", "import retry  # src retry py", path="/repo/tests/retry.py")
    hits = create_memory(event, other).search("src/retry.py", 5)
    assert hits[0] == f"[file src/retry.py]\n{SOURCE}"


@pytest.mark.parametrize(
    "change",
    [
        call_tool("edit", path=PATH, oldText="= 3", newText="= 7"),
        call_tool("edit", path=PATH, edits=[{"oldText": "= 3", "newText": "= 7"}]),
        call_tool("apply_patch", input=PATCH.format("", "MAX_ATTEMPTS = 3", "MAX_ATTEMPTS = 7")),
        call_tool("read", "MAX_ATTEMPTS = 7", path=PATH, offset=1, limit=1),
    ],
)
def test_new_text_supersedes_the_old(change):
    assert create_memory(READ, change).search("MAX_ATTEMPTS", 5) == [
        "[file src/retry.py]\nMAX_ATTEMPTS = 7\nBACKOFF_SECONDS = 2"
    ]


def test_a_failed_call_changes_no_file():
    edit = call_tool(
        "edit", "<tool_use_error>No match.\nString: 3", path=PATH, oldText="3", newText="7"
    )
    read = call_tool("read", "File content (30000 tokens) exceeds the maximum", path=PATH)
    assert create_memory(READ, edit, read).search(PATH, 1) == [f"[file src/retry.py]\n{SOURCE}"]


@pytest.mark.parametrize(
    "move",
    [
        call_tool("bash", command="git mv src/retry.py lib/retry.py"),
        call_tool("bash", command="mkdir lib && mv src/retry.py lib/"),
        call_tool("bash", command="mv src lib"),
        call_tool("apply_patch", input=PATCH.format("*** Move to: lib/retry.py\n", "= 3", "= 3")),
    ],
)
def test_text_follows_a_move(move):
    assert create_memory(READ, move).search("MAX_ATTEMPTS", 5) == [f"[file lib/retry.py]\n{SOURCE}"]


def test_a_deleted_file_is_dropped():
    memory = create_memory(READ, call_tool("bash", command="rm -f src/retry.py"))
    assert memory.search("MAX_ATTEMPTS", 5) == []


def test_the_users_words_rank_before_equal_tool_output():
    request = Event("user", "Deploy to heron-2209.", NOW)
    memory = create_memory(request, call_tool("bash", "Deploy to egret-1100.", command="ls"))
    assert memory.search("Where do we deploy?", 1) == [request.text]


def test_text_still_in_the_context_ranks_last():
    memory = create_memory(Event("user", "The cache port is 6380.", NOW))
    memory.add([Event("user", "Check the cache port.", NOW)])
    assert memory.search("cache port", 2) == ["The cache port is 6380.", "Check the cache port."]


def test_a_huge_line_number_allocates_nothing():
    memory = create_memory(call_tool("read", "x = 1", path=PATH, offset=10**12))
    assert memory.search(PATH, 1) == ["[file src/retry.py]\nx = 1"]
