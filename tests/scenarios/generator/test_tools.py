"""pi's tools over files in memory."""

import pytest

from afterfold_scenarios.generator.tools import Workspace, make_bash_call


@pytest.fixture
def workspace():
    return Workspace({"src/a.txt": "one\ntwo\nthree two\n"})


def test_read_takes_an_offset_and_a_limit(workspace):
    assert workspace.read_file("src/a.txt").output == "one\ntwo\nthree two\n"
    call = workspace.read_file("src/a.txt", offset=2, limit=1)
    assert call.arguments == {"path": "src/a.txt", "offset": 2, "limit": 1}
    assert call.output == "two\n\n[Lines 2-2 of 4. Next: offset=3.]"


@pytest.mark.parametrize(("line", "kept_count"), [("x", 2000), ("記" * 33, 512)])
def test_read_keeps_the_head_and_bash_the_tail(workspace, line, kept_count):
    workspace.add_file("long.txt", f"{line}\n" * 3000)
    assert f"offset={kept_count + 1}." in workspace.read_file("long.txt").output
    tail = make_bash_call("cat long.txt", "first\n" + "\n".join([line] * 3000)).output
    assert tail.split("\n").count(line) == kept_count
    assert "first" not in tail


def test_each_block_must_match_once_and_restore_undoes_the_edit(workspace):
    assert workspace.edit_file("src/a.txt", {"one": "1", "two": "2"}).failed
    assert not workspace.edit_file("src/a.txt", {"one": "three", "three": "3"}).failed
    assert workspace.files["src/a.txt"] == "three\ntwo\n3 two\n"
    workspace.restore_file("src/a.txt")
    assert workspace.files["src/a.txt"] == "one\ntwo\nthree two\n"


def test_listing_and_search_follow_a_move(workspace):
    workspace.move_file("src/a.txt", "docs/b.txt")
    assert workspace.list_directory(".").output == "docs/"
    assert workspace.search_files("two", ".").output == "docs/b.txt:2:two\ndocs/b.txt:3:three two"
