import gzip

import pytest

from afterfold_scenarios.inputs import decode_json, read_input

CONTENT = b"\xef\xbb\xbf" + b" " * 1000


@pytest.mark.parametrize("max_bytes", [None, len(CONTENT)])
@pytest.mark.parametrize(
    ("name", "data"), [("a", CONTENT), ("a.gz", gzip.compress(CONTENT))], ids=["plain", "gzip"]
)
def test_content_is_decompressed_and_loses_its_bom(tmp_path, name, data, max_bytes):
    (tmp_path / name).write_bytes(data)
    assert read_input(tmp_path / name, max_bytes, ValueError) == b" " * 1000


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a", CONTENT, "a is over the limit"),
        ("a.gz", gzip.compress(CONTENT), "a.gz is over the limit .* when decompressed"),
        ("a.gz", gzip.compress(b"{}")[:-4], "a.gz is damaged"),
        ("a.gz", b"{}", "a.gz is damaged"),
    ],
    ids=["large", "large when decompressed", "truncated", "not gzip"],
)
def test_error_names_the_file_and_the_cause(tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(ValueError, match=message):
        read_input(tmp_path / name, len(CONTENT) - 1, ValueError)


def test_only_lone_surrogates_are_replaced():
    data = rb'["\ud83d", "a\uDC00b", "\ud83d\ud83d\ude00", "\\ud83d", "\\\ud83d"]'
    expected = ["\ufffd", "a\ufffdb", "\ufffd😀", r"\ud83d", "\\\ufffd"]
    assert decode_json(data, list[str]) == expected
