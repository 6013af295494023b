import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from afterfold.ledger import (
    AssistantMessage,
    Image,
    Text,
    Thinking,
    ToolCall,
    UserMessage,
    count_message_tokens,
    count_text_tokens,
    cut_to_tokens,
)
from afterfold.ledger.javascript import stringify_json


@pytest.mark.parametrize(
    ("text", "tokens"),
    [("", 0), ("abcd", 1), ("abcde", 2), ("記住這個", 1), ("😀😀😀", 2), ("abc\ud83d", 1)],
)
def test_a_token_is_four_utf16_units(text, tokens):
    assert count_text_tokens(text) == tokens


def test_blocks_are_added_before_rounding():
    assert (
        count_message_tokens(UserMessage([Text("a"), Text("b"), Image("AAAA", "image/png")]))
        == 1201
    )
    call = ToolCall("id", "read", {"n": 1.0})
    assert count_message_tokens(AssistantMessage([Thinking("abcd"), Text("a"), call])) == 4


@pytest.mark.parametrize(
    ("value", "printed"),
    [
        ([1.0, -0.0, 1e21, 1e20, 1e-7], "[1,0,1e+21,100000000000000000000,1e-7]"),
        ([1.5e-6, 2**53 + 1, 10**400, True, None], "[0.0000015,9007199254740992,null,true,null]"),
        ({"b": "記\n", "10": "\ud83d", "2": {}}, '{"2":{},"10":"\\ud83d","b":"記\\n"}'),
    ],
)
def test_arguments_are_printed_as_javascript_prints_them(value, printed):
    assert stringify_json(value) == printed


@settings(derandomize=True, database=None, deadline=None)
@given(st.text("a記😀"), st.integers(0, 8))
def test_a_cut_is_the_longest_prefix_that_fits(text, tokens):
    fitting = [
        text[:end] for end in range(len(text) + 1) if count_text_tokens(text[:end]) <= tokens
    ]
    assert cut_to_tokens(text, tokens) == fitting[-1]
