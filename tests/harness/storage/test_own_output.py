"""An own scenario with `folder: .` never reads what afterfold wrote there."""

from contextlib import chdir

from click.testing import CliRunner

import afterfold
from afterfold.cli.compare import compare
from afterfold.cli.report import report
from afterfold.sources.own_scenario import match_fact
from afterfold_scenarios.own import read_scenario

SCENARIO = """folder: .
steps: [say: The port is 8443.]
questions: [{ask: Which one, answer: 8443, about: port}]
"""


def test_runs_and_reports_do_not_change_the_version(tmp_path):
    (tmp_path / "mine.yaml").write_text(SCENARIO)
    (tmp_path / "notes.md").write_text("A line of plain notes about the work.\n" * 400)
    version = read_scenario(tmp_path / "mine.yaml", match_fact).version
    outputs = "--out a.html --markdown a.md --json a.json --csv a.csv --probes-csv b.csv"
    with chdir(tmp_path):
        afterfold.run(backends=["bm25"], scenarios=["mine.yaml"], seeds=1, out="run", quiet=True)
        for command, arguments in [
            (report, f"run {outputs} --chart a.svg --pack baseline"),
            (compare, "baseline run --markdown b.md --junit b.xml"),
        ] * 2:  # each output also replaces itself
            assert CliRunner().invoke(command, arguments, catch_exceptions=False).exit_code == 0
    assert read_scenario(tmp_path / "mine.yaml", match_fact).version == version
