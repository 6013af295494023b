import os

import pytest

import afterfold
from afterfold.errors import InputError
from afterfold.ledger import count_message_tokens, project_context, read_ledger
from afterfold.ledger.lines import MAX_FILE_BYTES
from support.conversation import HEADER, build_record, encode_jsonl

CLEAN = encode_jsonl(HEADER, build_record("a", None), build_record("b", "a"))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "session.jsonl"


@pytest.fixture
def read(path):
    """The tokens of each message in the context, and the number of skipped lines."""

    def read(content):
        path.write_bytes(content)
        ledger = read_ledger(path)
        assert path.read_bytes() == content
        messages = project_context(ledger, ledger.leaf).get_messages()
        return list(map(count_message_tokens, messages)), ledger.skipped_lines

    return read


@pytest.mark.parametrize(
    ("content", "skipped"),
    [
        (b"\xef\xbb\xbf" + CLEAN, 0),
        (CLEAN.replace(b"\n", b"\r\n\r\n"), 0),
        (CLEAN.rstrip(), 0),
        (CLEAN.replace(b"12345678", b"1234567\xff"), 0),
        (CLEAN + '{"type":"message","id":"記'.encode()[:-1], 1),
        (b"warning\n" + CLEAN + b"[1]\nnull\n", 3),
        (CLEAN + encode_jsonl(HEADER, {"type": "message"}), 2),
    ],
)
def test_malformed_lines_do_not_change_the_context(read, content, skipped):
    assert read(content) == ([2, 2], skipped)


@pytest.mark.parametrize(
    ("message", "tokens"),
    [
        ({"content": None}, 0),
        ({"role": "narrator"}, 0),
        ({"role": "hookMessage", "customType": "note"}, 2),
        ({"content": "1234\ud83d"}, 2),
        ({"content": [{"type": "audio"}, {"type": "text", "text": "1234"}]}, 1),
        ({"role": "assistant", "usage": None, "content": [{"type": "toolCall", "name": "ls"}]}, 1),
    ],
)
def test_irregular_messages_stay_in_the_context_and_round_trip(read, path, message, tokens):
    assert read(CLEAN + encode_jsonl(build_record("c", "b", **message))) == ([2, 2, tokens], 0)
    assert read(read_ledger(path).to_bytes()) == ([2, 2, tokens], 0)


def test_unknown_and_malformed_records_stay_in_the_tree(read):
    unknown = {"type": "novelty", "id": "c", "parentId": "b"}
    assert read(
        CLEAN + encode_jsonl(unknown, build_record("d", "c", content=5), build_record("e", "d"))
    ) == (
        [2, 2, 2],
        1,
    )


def test_version_1_is_chained_in_file_order(read):
    first, second = (
        {"type": "message", "message": build_record("", "")["message"]} for _ in range(2)
    )
    compaction = {"type": "compaction", "summary": "1234", "firstKeptEntryIndex": 2}
    header = {"type": "session", "id": "old"}
    assert read(encode_jsonl(header, first, "broken", second, compaction)) == ([1, 2], 1)


@pytest.mark.parametrize(
    ("content", "error"),
    [
        (b"", "line 1: not a pi transcript"),
        (b"\x89PNG\r\n\x00\xff", "line 1: not a pi transcript"),
        (encode_jsonl("", {"question": "?"}), "line 2: not a pi transcript"),
        (encode_jsonl(HEADER | {"version": 4}), "line 1: format version 4"),
        (
            encode_jsonl(HEADER, build_record("a", "b"), build_record("b", "a")),
            "line 2: the entry is its own ancestor",
        ),
        (CLEAN + encode_jsonl(build_record("a", "b")), "line 4: the entry is its own ancestor"),
        (CLEAN + b"[" * 100_000, "line 4: JSON is nested more than 200 levels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_errors_name_the_file_and_line(read, path, content, error):
    with pytest.raises(InputError) as raised:
        read(content)
    assert str(raised.value).startswith(f"{path}, {error}")
    assert "\n" not in str(raised.value)


def test_arguments_nested_past_the_limit_are_refused(path):
    def write_nested_call(depth):
        arguments = {}
        for _ in range(depth - 1):
            arguments = {"a": arguments}
        call = {"type": "toolCall", "id": "c", "name": "", "arguments": arguments}
        path.write_bytes(
            encode_jsonl(HEADER, build_record("a", None, role="assistant", content=[call]))
        )

    write_nested_call(200)
    assert afterfold.audit(path).records[0].context.tokens == 299
    write_nested_call(201)
    with pytest.raises(InputError, match=r"session\.jsonl: JSON is nested more than 200"):
        afterfold.audit(path)


def test_missing_oversized_and_non_file_paths_are_rejected(path):
    with pytest.raises(InputError, match="No such file"):
        read_ledger(path)
    with pytest.raises(InputError, match="is not a file"):
        read_ledger(path.parent)
    path.touch()
    os.truncate(path, MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="1 GiB"):
        read_ledger(path)
