import pytest

from afterfold.scoring.reader import is_exact


@pytest.mark.parametrize(
    ("answer", "value", "expected"),
    [
        ("`48213`.", "48213", True),
        ("48213 ms", "48213", True),
        ("March 2024", "2024-03", True),
        ("48213 or 11111", "48213", False),
        ("Unknown.", None, True),
        ("48213", None, False),
    ],
)
def test_reader_answer_must_be_exact(answer, value, expected):
    assert is_exact(answer, value) is expected
