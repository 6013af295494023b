"""A run on the user's own text, from `run` to every output."""

import base64
import gzip
import re
import stat
from contextlib import chdir

import pytest
from click.testing import CliRunner

import afterfold
from afterfold.cli.report import report
from afterfold.storage import directory

MARKER = "zorbl"
SCENARIO = f"""folder: project
steps: [say: The {MARKER} port is 8443.]
questions: [{{ask: Which {MARKER} port, answer: 8443, about: port}}]
"""
BACKENDS = r"""
from afterfold_adapters.baselines.search.bm25 import Bm25

class Surrogates(Bm25):
    def notes(self):
        return [f"Last query: {self.query}"]

    def search(self, query, limit):
        self.query = query
        return [hit + " \ud83d" for hit in super().search(query, limit)]

class Quotes(Bm25):
    def search(self, query, limit):
        if "port" in query:
            raise ValueError(query + " \ud83d")
        return super().search(query, limit)
"""
EXPORTS = "--out out/a.html --markdown out/a.md --json out/a.json --csv out/a.csv"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    root = tmp_path_factory.mktemp("private")
    (root / "project").mkdir()
    (root / "project/notes.md").write_text(f"A line of {MARKER} notes about the work.\n" * 400)
    (root / "mine.yaml").write_text(SCENARIO)
    (root / "mine.py").write_text(BACKENDS)
    with chdir(root):
        backends = ["mine:Surrogates", "mine:Quotes"]
        return afterfold.run(
            backends=backends, scenarios=["mine.yaml"], seeds=1, out=root / "run", quiet=True
        )


def list_files_with_marker(run, arguments, output_directory):
    with chdir(output_directory):
        arguments = [str(run.path), *arguments.split()]
        assert CliRunner().invoke(report, arguments, catch_exceptions=False).exit_code == 0
    names = set()
    for file in output_directory.glob("out/**/*.*"):
        data = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
        for embedded in re.findall(rb"H4sI[\w+/=]+", data):  # gzip in base64
            data += gzip.decompress(base64.b64decode(embedded))
        if MARKER.encode() in data:
            names.add(file.name)
    return names


def test_run_directory_is_private(run):
    assert stat.S_IMODE(run.path.stat().st_mode) == 0o700
    assert (run.path / ".gitignore").read_text() == "*\n"
    assert not any(MARKER in frame.to_csv() for frame in (run.cells, run.probes, run.calls))


def test_outputs_hold_no_text_by_default(run, tmp_path):
    arguments = f"{EXPORTS} --probes-csv out/b.csv --pack out/packed"
    assert list_files_with_marker(run, arguments, tmp_path) == set()


def test_outputs_with_text_are_private(run, tmp_path):
    arguments = "--include-transcripts --probes-csv out/b.csv --out out/a.html --json out/a.json"
    assert list_files_with_marker(run, arguments, tmp_path) == {"a.html", "a.json", "b.csv"}
    assert f"Last query: Which {MARKER} port" in (tmp_path / "out/a.json").read_text()
    assert {stat.S_IMODE(file.stat().st_mode) for file in tmp_path.glob("out/*")} == {0o600}


def test_lone_surrogates_are_replaced(run):
    scored, failed = (each.cell for each in run.scored)
    assert (scored.status, failed.status) == ("ok", "failed")
    assert (
        f"The {MARKER} port is 8443. \ufffd" in run.directory.load_hits(scored.key).collected.texts
    )
    assert failed.reason.endswith("port \ufffd")


def test_full_run_has_no_size_limit(run, monkeypatch):
    monkeypatch.setattr(directory, "MAX_SHARED_FILE_BYTES", (run.path / "run.json").stat().st_size)
    assert afterfold.load(run.path).at_budget(2000).cells.recall[0] == 1
