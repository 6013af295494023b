import os
import sys
from pathlib import Path

import pytest

import afterfold
from afterfold import InputError
from afterfold.sources.protocol import SourceOptions
from afterfold.sources.registry import load_sources
from afterfold.transcripts import files
from support import transcripts as t
from support.transcripts import Compact, FileEdit, FileRead, Prompt

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

SESSION = [
    Prompt("Go"),
    FileRead("a", t.make_code("a")),
    Compact(),
    FileRead("a", t.make_code("a")),
    FileEdit("a", t.make_code("a")),
]
OPTIONS = SourceOptions(65_536)


@pytest.fixture
def compressed(tmp_path):
    plain, path = (
        t.write_records(tmp_path / "s.jsonl", t.encode_codex(SESSION)),
        tmp_path / "s.jsonl.zst",
    )
    path.write_bytes(zstd.compress(plain.read_bytes()))
    return path


def test_compressed_rollout_equals_the_plain_one(compressed):
    paths = [compressed, compressed.with_suffix("")]
    first, second = (afterfold.audit(path).records[0].compactions for path in paths)
    assert first == second
    assert first[0].reread_files == 1
    assert load_sources([str(compressed)], OPTIONS)[0].name == "s"


@pytest.mark.parametrize("corrupt", [lambda data: data[:-9], lambda data: b"text" + data])
def test_corrupt_compressed_rollout_is_an_input_error(compressed, corrupt):
    compressed.write_bytes(corrupt(compressed.read_bytes()))
    with pytest.raises(InputError, match=r"Cannot decompress .*s\.jsonl\.zst"):
        afterfold.audit(compressed)


def test_size_limit_applies_after_decompression(compressed, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", compressed.stat().st_size)
    with pytest.raises(InputError, match="decompresses to more than"):
        afterfold.audit(compressed)


def test_run_directories_are_not_input(tmp_path):
    t.write_records(tmp_path / "s.jsonl", t.encode_pi(SESSION))
    (tmp_path / "run.json").write_text('{"written": "by another program"}')
    run = afterfold.run(
        scenarios=[tmp_path], backends=["compaction-only"], out=tmp_path / "out", quiet=True
    )
    audit = afterfold.audit(tmp_path)
    assert [Path(record.path).name for record in audit.records] == ["s.jsonl"]
    assert "Directories skipped because they hold an afterfold run: 1." in audit.notices
    assert [source.name for source in load_sources([str(tmp_path)], OPTIONS)] == ["s"]
    (ledger,) = run.path.rglob("ledger.jsonl")
    assert len(afterfold.audit(ledger).records) == 1


def test_unreadable_directory_is_named(tmp_path, monkeypatch):
    """The errors are injected, because permissions do not restrict root."""
    t.write_records(tmp_path / "s.jsonl", t.encode_pi(SESSION))
    hidden = t.write_records(tmp_path / "locked/s.jsonl", t.encode_pi(SESSION))

    def deny_access(function, prefix):
        def call_unless_denied(path=".", *args, **kwargs):
            if str(path).startswith(prefix):
                raise PermissionError(13, "Permission denied", str(path))
            return function(path, *args, **kwargs)

        return call_unless_denied

    monkeypatch.setattr(os, "scandir", deny_access(os.scandir, str(hidden.parent)))
    monkeypatch.setattr(os, "stat", deny_access(os.stat, f"{hidden.parent}/"))
    notice = f"Cannot read {hidden.parent}: Permission denied."
    assert afterfold.audit(tmp_path).notices == [f"Skipped: {notice}"]
    for path in (hidden, hidden.parent):
        with pytest.raises(InputError, match="Permission denied"):
            afterfold.audit(path)
        with pytest.raises(InputError, match="Permission denied"):
            load_sources([str(path)], OPTIONS)
