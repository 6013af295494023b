"""Runs and recordings that release 0.1.0 wrote still open, with unchanged scores."""

import gzip
import json
import shutil
import socket
import tarfile
from pathlib import Path

import pandas
import pytest
from click.testing import CliRunner

import afterfold
from afterfold.cli.report import report
from afterfold.gateway.models import Models
from afterfold.gateway.server import Gateway
from afterfold.matching import SCORER_VERSION
from afterfold.runner.model_access import create_endpoint
from support.upstream import CHAT, EMBEDDER

FIXTURES = Path(__file__).parents[2] / "fixtures/format-1"
EXPECTED = json.loads(gzip.decompress((FIXTURES / "expected.json.gz").read_bytes()))
RECORDED_PORT = 28417


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    directory = tmp_path_factory.mktemp("format-1")
    with tarfile.open(FIXTURES / "full.tar.xz") as archive:
        archive.extractall(directory, filter="data")
    shutil.copytree(FIXTURES / "packed", directory / "packed")
    return directory


def assert_rows_equal(frame, expected):
    """Later releases may add columns."""
    columns = list(expected[0])
    assert json.loads(frame[columns].to_json(orient="records", double_precision=15)) == expected


@pytest.mark.parametrize("form", ["full", "packed"])
def test_run_loads_with_unchanged_scores(runs, form):
    run = afterfold.load(runs / form)
    assert_rows_equal(run.cells, EXPECTED["cells"])
    assert_rows_equal(run.probes, EXPECTED["probes"])


@pytest.mark.parametrize("form", ["full", "packed"])
def test_own_scenario_is_private(runs, form):
    assert all(each.cell.is_private for each in afterfold.load(runs / form).scored)


def test_rescoring_reproduces_released_scores(runs):
    run = afterfold.load(runs / "full")
    assert_rows_equal(run.at_budget(2000).probes, EXPECTED["probes"])
    assert_rows_equal(run.at_budget(40).probes, EXPECTED["probes_at_budget_40"])


def test_rescoring_reports_the_change_of_scorer(runs, caplog):
    run = afterfold.load(runs / "full")
    rescored = run.at_budget(2000).cells
    assert "another version of the scorer" in caplog.text
    assert (set(run.cells.scorer_version), set(rescored.scorer_version)) == ({1}, {SCORER_VERSION})
    assert run.cells.memory_recall.isna().all() and rescored.memory_recall.max() > 0


@pytest.mark.parametrize("form", ["full", "packed"])
def test_run_can_be_reported(runs, form, tmp_path):
    arguments = [runs / form, "--out", tmp_path / "page.html", "--probes-csv", tmp_path / "p.csv"]
    result = CliRunner().invoke(report, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0
    assert "bm25" in (tmp_path / "page.html").read_text()
    assert len(pandas.read_csv(tmp_path / "p.csv")) == len(EXPECTED["probes"])


def test_recordings_replay_without_upstream(tmp_path, monkeypatch):
    recordings = shutil.copytree(FIXTURES / "recordings", tmp_path / "recordings")
    monkeypatch.setenv("AFTERFOLD_RECORDINGS", str(recordings))
    url = f"http://127.0.0.1:{RECORDED_PORT}/v1"
    with socket.socket() as closed_port, Gateway(Models(CHAT, url, EMBEDDER, url)) as gateway:
        # Recording keys include the URL. A bound port that does not listen refuses connections.
        closed_port.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        closed_port.bind(("127.0.0.1", RECORDED_PORT))
        endpoint = create_endpoint(gateway, gateway.register_caller())
        for exchange in json.loads((FIXTURES / "exchanges.json").read_text()):
            assert endpoint.post(exchange["path"], exchange["request"]) == exchange["reply"]
