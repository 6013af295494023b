"""The run directory and its lock."""

import pytest

import afterfold
from afterfold import InputError
from afterfold.storage import directory as module
from afterfold.storage.directory import RunDirectory
from afterfold.storage.lock import lock_run_directory
from support.synthetic_runs import make_cells, save_packed_run


@pytest.mark.parametrize("name", [".gitignore", ".git", "notes.md"])
def test_directory_with_a_foreign_file_is_refused(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=f"holds {name}"), lock_run_directory(tmp_path):
        pass


def test_make_private_keeps_existing_ignore_rules(tmp_path):
    (tmp_path / ".gitignore").write_text("*.log")
    for _ in range(2):
        RunDirectory(tmp_path).make_private()
    assert (tmp_path / ".gitignore").read_text() == "*.log\n*\n"


def test_inaccessible_path_is_named(tmp_path):
    (tmp_path / "loop").symlink_to("loop")  # unlike a file mode, this also stops root
    with pytest.raises(InputError, match=r"Cannot read .*loop/run\.json: Too many levels"):
        afterfold.load(tmp_path / "loop")


def test_packed_run_over_the_limit_is_neither_written_nor_read(tmp_path, monkeypatch):
    save_packed_run(tmp_path / "old", make_cells({"bm25": 0.5}, 1, 1))
    monkeypatch.setattr(module, "MAX_SHARED_FILE_BYTES", 2000)
    with pytest.raises(InputError, match="over the limit"):
        afterfold.load(tmp_path / "old")
    with pytest.raises(InputError, match="over the limit"):
        save_packed_run(tmp_path / "new", make_cells({"bm25": 0.5}, 1, 1))
    assert not (tmp_path / "new").exists()
