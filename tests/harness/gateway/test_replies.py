import json

import pytest

from afterfold.gateway.calls import Usage
from afterfold.gateway.replies import InvalidReply, Reply


def parse_completion(text="ok", **fields):
    return Reply(json.dumps({"choices": [{"message": {"content": text}}], **fields}).encode())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<think>\nLet me see.\n</think>\n\nAnswer", "Answer"),
        ("Let me see.\n</think>\n\nAnswer", "Answer"),
        ("<think>Never finished", ""),
        ("The parser drops <think>\nx\n</think>\n tags.", None),
        ('{"fact": "Replies end with </think>"}', None),
    ],
)
def test_only_leading_reasoning_is_removed(text, expected):
    reply = parse_completion(text)
    content = reply.data["choices"][0]["message"]["content"]
    assert reply.text == content == (text if expected is None else expected)
    assert bool(reply.departures) == (expected is not None)


@pytest.mark.parametrize(
    ("usage", "expected"),
    [
        ({"completion_tokens": 5, "total_tokens": 905}, Usage(100, 0, 805)),
        ({"completion_tokens": 5}, Usage(100, 0, 5)),
        (
            {"prompt_tokens_details": {"cached_tokens": 30, "cache_write_tokens": 60}},
            Usage(100, 30, 0, 60),
        ),
        ({"cache_creation_input_tokens": 60}, Usage(100, 0, 0, 60)),
    ],
)
def test_usage_includes_reasoning_tokens_and_cache_writes(usage, expected):
    assert parse_completion(usage={"prompt_tokens": 100} | usage).usage == expected


@pytest.mark.parametrize(
    "body",
    [
        {"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]},
        {"output": [], "status": "failed"},
        {"output": [], "status": "incomplete", "incomplete_details": {"reason": "content_filter"}},
        {"error": {"message": "Provider returned error"}},
    ],
)
def test_error_in_a_successful_response_is_invalid(body):
    with pytest.raises(InvalidReply):
        Reply(json.dumps(body).encode())
