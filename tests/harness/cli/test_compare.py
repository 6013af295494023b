from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from afterfold import InputError
from afterfold.cli.compare import compare
from support.synthetic_runs import fail_cell, make_cell, save_packed_run, update_cell

WORKING = make_cell("bm25", "story", 0, [True] + [False] * 8)
CRASHED = fail_cell(make_cell("mine", "story", 0, []))
SWAPPED = make_cell("bm25", "story", 0, [False] * 8 + [True])
FAST, SLOW = (update_cell(WORKING, search_ms=ms) for ms in (1.5, 302))


@pytest.fixture
def run_compare(tmp_path):
    def run_compare(base, new, *options):
        paths = [
            save_packed_run(tmp_path / n, cells).path for n, cells in (("a", base), ("b", new))
        ]
        outputs = ["--junit", tmp_path / "junit.xml", "--markdown", tmp_path / "summary.md"]
        return CliRunner().invoke(compare, list(map(str, [*paths, *outputs, *options])))

    return run_compare


@pytest.mark.parametrize(
    ("base", "new", "options", "exit_code", "expected"),
    [
        ([WORKING, CRASHED], [WORKING, CRASHED], [], 1, "story, seed 0 is failed"),
        ([WORKING], [SWAPPED], [], 0, "lost: bm25, story, seed 0, q00"),
        ([WORKING], [SWAPPED], ["--strict"], 1, "lost probes"),
        ([FAST], [SLOW], [], 0, "1.5 ms → 302.0 ms"),
        ([FAST], [SLOW], ["--latency-tolerance", "100"], 1, "1.5 ms → 302.0 ms"),
    ],
)
def test_all_formats_agree(run_compare, tmp_path, base, new, options, exit_code, expected):
    result = run_compare(base, new, *options)
    markdown, junit = ((tmp_path / name).read_text() for name in ("summary.md", "junit.xml"))
    suite = ElementTree.fromstring(junit).find("testsuite")
    assert result.exit_code == int(suite.get("failures")) == exit_code
    assert len(suite.findall("*/failure")) == markdown.count("| regression |") == exit_code
    assert all(expected in text for text in (result.stdout, markdown, junit))


def test_undecided_comparison_is_an_error(run_compare, tmp_path):
    result = run_compare([WORKING], [WORKING], "--noisy")
    assert isinstance(result.exception, InputError) and "too small to tell" in str(result.exception)
    assert len(ElementTree.parse(tmp_path / "junit.xml").findall(".//error")) == 1
