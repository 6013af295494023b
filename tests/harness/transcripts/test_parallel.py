import os
import threading

import pytest

import afterfold
from afterfold.transcripts import parallel
from support.conversation import HEADER, build_record
from support.transcripts import ENCODERS, SESSION, write_records

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


@pytest.fixture
def two_processes(monkeypatch):
    monkeypatch.setattr(parallel, "_choose_process_count", lambda paths: 2)


def test_processes_give_the_same_audit(tmp_path, request):
    for index, encoder in enumerate(ENCODERS * 2):
        write_records(tmp_path / f"{index}.jsonl", encoder(SESSION))
    write_records(tmp_path / "notes.md", ["# Notes"])
    loop = write_records(
        tmp_path / "loop", [HEADER, build_record("a", "b"), build_record("b", "a")]
    )
    expected = afterfold.audit(tmp_path)
    request.getfixturevalue("two_processes")
    actual = afterfold.audit(tmp_path)
    assert (actual.records, actual.notices) == (expected.records, expected.notices)
    with pytest.raises(afterfold.InputError, match="loop, line 2"):
        afterfold.audit([loop, tmp_path])


def test_killed_process_is_reported(tmp_path, two_processes):
    with pytest.raises(afterfold.RunStopped, match="was killed"):
        list(parallel.map_files(lambda path: os._exit(1), [tmp_path]))


def test_process_with_threads_does_not_fork(tmp_path, monkeypatch):
    monkeypatch.setattr(parallel, "MIN_BYTES_PER_PROCESS", 1)
    monkeypatch.setattr(threading, "active_count", lambda: 2)
    paths = [write_records(tmp_path / name, ["text"]) for name in "ab"]
    assert set(parallel.map_files(lambda path: os.getpid(), paths)) == {os.getpid()}
