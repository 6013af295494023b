"""How a diff becomes edits, and what the dialogue may say about each."""

import pytest

from afterfold_scenarios.generator.hunks import build_replacement, compute_hunks

SOURCE = """import { parse } from './parse';

export function loadUser(id: string) {
  const row = fetchRow(id);
  return parse(row);
}
"""


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("{ parse }", "{ parse, check }", ("add_import", {"name": "check"}, None)),
        ("./parse", "./reader", ("import_module", {"name": "./reader"}, None)),
        ("fetchRow", "getRow", ("replace_name", {"old": "fetchRow", "name": "getRow"}, "loadUser")),
        (
            "  return",
            "  if (!row) return;\n  return",
            ("add_condition", {"name": "!row"}, "loadUser"),
        ),
        ("  return", "  audit(id);\n  return", ("add_call", {"name": "audit"}, "loadUser")),
        ("export", "/** Loads. */\nexport", ("comment", {}, "loadUser")),
    ],
)
def test_a_hunk_is_classified_and_applies(old, new, expected):
    target = SOURCE.replace(old, new)
    (hunk,) = compute_hunks(SOURCE, target)
    assert (hunk.kind, hunk.slots, hunk.scope) == expected
    assert SOURCE.replace(*build_replacement(SOURCE, hunk.start, hunk)) == target


def test_reformatting_is_no_hunk():
    assert compute_hunks(SOURCE, SOURCE.replace("'", '"').replace(";", "")) == []


def test_context_grows_until_the_old_text_is_unique():
    text = "first\n" + "same\n" * 20
    (hunk,) = compute_hunks(text, f"{text[: 6 + 5 * 10]}added\n{text[6 + 5 * 10 :]}")
    old, _ = build_replacement(text, hunk.start, hunk)
    assert text.count(old) == 1
