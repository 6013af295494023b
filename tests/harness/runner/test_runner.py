import json
import shutil

import pytest
from pandas.testing import assert_frame_equal

import afterfold
from support.cli import TESTS, run_afterfold
from support.pi import Case, find_disagreements

CONTROLS = ["compaction-only", "pi-markdown", "bm25", "full-context"]
ODD = "support.odd_backends:"


def run_scenario(out, backends=CONTROLS, scenarios="login-fix", **options):
    return afterfold.run(backends=backends, scenarios=scenarios, out=out, quiet=True, **options)


@pytest.fixture(scope="module")
def controls(tmp_path_factory):
    return run_scenario(tmp_path_factory.mktemp("run"))


@pytest.fixture
def copy(controls, tmp_path):
    return shutil.copytree(controls.path, tmp_path / "copy")


def test_frames_have_documented_columns(controls):
    cells, probes = controls.cells.set_index("backend"), controls.probes
    assert {"scenario", "seed", "track", "status", "compactions"} <= set(cells)
    assert {"probe", "kind", "recalled", "found_in", "retrieved_tokens", "reread_tokens"} <= set(
        probes
    )
    assert set(cells.status) == {"ok"}
    assert cells.compactions["compaction-only"] >= 3
    assert cells.recall["compaction-only"] <= cells.recall["pi-markdown"] < cells.recall["bm25"]
    assert (cells.recall["full-context"], cells.rereads["full-context"]) == (1, 0)
    assert probes.groupby("backend").reread_tokens.sum().to_dict() == cells.reread_tokens.to_dict()
    assert probes.retrieved_tokens.max() == 500


def test_same_seed_gives_same_hits_scores_and_ledger(controls, tmp_path):
    repeated = run_scenario(tmp_path)
    assert_frame_equal(repeated.probes, controls.probes)
    for file in [*tmp_path.glob("cells/*/hits*"), *tmp_path.glob("cells/*/ledger*")]:
        assert file.read_bytes() == (controls.path / file.relative_to(tmp_path)).read_bytes()


def test_another_budget_is_scored_from_the_stored_hits(controls, tmp_path):
    assert_frame_equal(controls.at_budget(300).probes, run_scenario(tmp_path, budget=300).probes)


@pytest.mark.pi
def test_pi_opens_each_cells_ledger(controls):
    cases = [Case(controls.ledger_path(backend, "login-fix")) for backend in CONTROLS]
    assert find_disagreements(cases) == []


def test_damaged_or_newer_run_is_named_in_error(copy):
    cell = next(copy.glob("cells/bm25*/cell.json"))
    cell.write_text(cell.read_text()[:-9])
    with pytest.raises(afterfold.InputError, match=r"bm25.*cell\.json is damaged"):
        afterfold.load(copy)
    (copy / "run.json").write_text('{"format": 7}')
    with pytest.raises(afterfold.InputError, match="format 7"):
        afterfold.load(copy)


def test_pi_settings_apply(controls, tmp_path):
    file = tmp_path / "settings.json"
    file.write_text(json.dumps({"compaction": {"keepRecentTokens": 35_000}}))
    cells = run_scenario(tmp_path / "out", "compaction-only", pi_settings=file).cells
    assert cells.keep_recent_tokens[0] == 35_000
    assert cells.compactions[0] > controls.cells.compactions[0]


def test_suite_file_sweeps_settings(tmp_path):
    suite = tmp_path / "sweep.toml"
    suite.write_text(
        'backends = "bm25"\nscenarios = ["login-fix"]\n'
        "keepRecentTokens = [10000, 20000]\nbudget = [250, 4000]\n"
    )
    cells = afterfold.run(suite, out=tmp_path / "out", quiet=True).cells
    assert list(zip(cells.keep_recent_tokens, cells.budget, strict=True)) == [
        *((10_000, 250), (10_000, 4000), (20_000, 250), (20_000, 4000))
    ]
    assert cells.recall[0] < cells.recall[1]


def test_faulty_backend_fails_only_its_own_cell(tmp_path):
    names = [f"{ODD}{name}" for name in ("Raises", "Dies", "Forgets", "ReturnsNumbers")]
    backends = [argument for name in [*names, "pi-markdown"] for argument in ("-b", name)]
    process = run_afterfold("run", *backends, "-s", "login-fix", "--out", tmp_path)
    cells = afterfold.load(tmp_path).cells
    assert (process.returncode, list(cells.status)) == (
        1,
        ["failed", "failed", "invalid", "failed", "ok"],
    )
    causes = ["the store is full", "exit code 9. last words", "did not find", "not int"]
    assert all(cause in reason for cause, reason in zip(causes, cells.reason, strict=False))
    assert cells.recall[:4].isna().all()
    assert "Not ranked" in process.stdout
    assert max(log.stat().st_size for log in tmp_path.glob("cells/*/backend.log")) < 50_000


def test_own_scenario_runs_in_private_directory(tmp_path):
    example = TESTS.parent / "examples/scenario/bakery.yaml"
    out = tmp_path / "out"
    cells = run_scenario(out, ["compaction-only", "full-context"], example).cells
    assert (out.stat().st_mode & 0o077, (out / ".gitignore").read_text()) == (0, "*\n")
    assert cells.compactions[0] >= 3
    assert cells.recall[0] < cells.recall[1] == 1
