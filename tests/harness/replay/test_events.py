from hypothesis import given, settings
from hypothesis import strategies as st

from afterfold.replay.events import CHUNK_CHARACTERS, split_chunks


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.sampled_from(["a" * 700, "word ", "\n", ". ", "。", "字" * 300, "😀"])))
def test_chunks_drop_only_whitespace(parts):
    text = "".join(parts)
    chunks = list(split_chunks(text))
    assert "".join("".join(chunks).split()) == "".join(text.split())
    assert all(0 < len(chunk) <= CHUNK_CHARACTERS for chunk in chunks)
