import json

import pytest

import afterfold
from afterfold import InputError
from afterfold.transcripts.discovery import read_transcript
from support import transcripts as t
from support.transcripts import (
    Compact,
    FileRead,
    Prompt,
)

SESSION = [
    Prompt("Go"),
    FileRead("a.py", t.make_code("a")),
    Compact(),
    Prompt("On"),
    FileRead("a.py", t.make_code("a")),
]


@pytest.fixture
def read_records(tmp_path):
    return lambda records: read_transcript(t.write_records(tmp_path / "any name.txt", records))


@pytest.mark.parametrize("encoder", t.ENCODERS)
@pytest.mark.parametrize(
    ("corrupt", "broken"),
    [
        (lambda data: b"\xef\xbb\xbf" + data, 0),
        (lambda data: data.replace(b"\n", b"\r\n\r\n"), 0),
        (lambda data: data.rstrip(), 0),
        (lambda data: data + data.splitlines()[-1][:40], 1),
        (lambda data: data.replace(b"\n", b"\n{oops\n[1]\n", 1), 2),
        (lambda data: b"\0\0\0\n" + data, 1),
    ],
)
def test_corrupt_lines_are_counted_and_change_nothing_else(tmp_path, encoder, corrupt, broken):
    path = t.write_records(tmp_path / "s.jsonl", encoder(SESSION))
    (clean,) = afterfold.audit(path).records
    path.write_bytes(corrupt(path.read_bytes()))
    (damaged,) = afterfold.audit(path).records
    assert clean.compactions[0].reread_files == 1
    assert (damaged.compactions, damaged.context) == (clean.compactions, clean.context)
    assert damaged.skipped_lines == broken


@pytest.mark.parametrize("encoder", t.ENCODERS)
def test_history_continues_past_a_broken_record(tmp_path, encoder):
    lines = [json.dumps(record) for record in encoder(SESSION)]
    lines = [line[:30] if '"On"' in line else line for line in lines]
    (audit,) = afterfold.audit(t.write_records(tmp_path / "s.jsonl", lines)).records
    assert (audit.skipped_lines, audit.compactions[0].reread_files) == (1, 1)


@pytest.mark.parametrize("lines", [[], ["# Notes"], [{"session_id": "s", "text": "history"}]])
def test_named_file_that_is_not_a_transcript_is_an_error(read_records, lines):
    with pytest.raises(InputError, match=r"any name\.txt, line 1: not a transcript of pi, Claude"):
        read_records(lines)


@pytest.mark.parametrize("encoder", t.ENCODERS)
def test_nesting_too_deep_to_parse_names_the_line(read_records, encoder):
    deep = '{"a":' * 100_000 + "1" + "}" * 100_000
    with pytest.raises(InputError, match="line 2: JSON is nested"):
        read_records([next(iter(encoder(SESSION))), deep])
