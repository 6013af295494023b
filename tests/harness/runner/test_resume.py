import json
import shutil

import pytest
from pandas.testing import assert_frame_equal

import afterfold
from afterfold import InputError, RunStopped
from afterfold.matching import SCORER_VERSION
from afterfold.runner.job import JobRunner
from afterfold.storage.lock import lock_run_directory
from support.tiny_source import TinySource
from support.transcripts import (
    Compact,
    FileEdit,
    FileRead,
    Prompt,
    encode_pi,
    make_code,
    write_records,
)

PLAIN = "support.odd_backends:Plain"


def read_files(directory):
    return {file: file.read_bytes() for file in directory.rglob("*") if file.is_file()}


def assert_refused(run_tiny, directory, message, *arguments, **options):
    before = read_files(directory)
    with pytest.raises(InputError, match=message):
        run_tiny(*arguments, **options)
    assert read_files(directory) == before


def test_resume_keeps_finished_cells_and_runs_missing_ones(run_tiny):
    first = run_tiny(["pi-markdown", "bm25", "full-context"])
    shutil.rmtree(next(first.path.glob("cells/bm25*")))
    assert list(afterfold.load(first.path).cells.status) == ["ok", "failed", "ok"]
    resumed = run_tiny(["pi-markdown", "bm25"])
    assert_frame_equal(resumed.probes, first.probes)
    assert list(resumed.cells.seconds == first.cells.seconds) == [True, False, True]


def test_resume_never_mixes_scorer_versions(run_tiny, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("afterfold.scoring.score.SCORER_VERSION", 1)
        first = run_tiny("compaction-only", seeds=2)
    assert_refused(run_tiny, first.path, "version 1 of the scorer", "compaction-only", seeds=1)
    assert list(run_tiny("compaction-only", seeds=2).cells.scorer_version) == [SCORER_VERSION] * 2


def test_first_seed_extends_a_run(run_tiny):
    first = run_tiny("compaction-only", seeds=2, first_seed=100).cells
    resumed = run_tiny("compaction-only", seeds=2, first_seed=101).cells
    assert list(resumed.seed) == [100, 101, 102]
    assert list(resumed.seconds[:2]) == list(first.seconds)


def test_cell_runs_again_when_an_imported_module_changes(run_tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text("from helper import Plain as Mine\n")
    (tmp_path / "helper.py").write_text("from support.odd_backends import Plain\n")
    first, kept = (run_tiny("mine:Mine").cells.seconds[0] for _ in range(2))
    (tmp_path / "helper.py").write_text("from support.odd_backends import Forgets as Plain\n")
    assert first == kept
    assert run_tiny("mine:Mine").cells.status[0] == "invalid"


def test_source_is_hashed_as_it_was_loaded(run_tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(
        "import pathlib, support.odd_backends as odd\n"
        "class Mine(odd.Plain):\n"
        "    def contents(self):\n"
        "        edited = 'from support.odd_backends import Forgets as Mine'\n"
        "        pathlib.Path(__file__).write_text(edited)\n"
    )
    assert run_tiny("mine:Mine").cells.status[0] == "ok"
    assert run_tiny("mine:Mine").cells.status[0] == "invalid"


def test_one_command_never_scores_two_versions_of_a_module(run_tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(
        "import support.odd_backends as odd\n"
        "class Mine(odd.Plain):\n"
        "    def contents(self):\n"
        "        with open(__file__, 'a') as file:\n"
        "            file.write('# edited\\n')\n"
    )
    cells = run_tiny(["mine:Mine,name=a", "mine:Mine,name=b"], jobs=1).cells
    assert list(cells.status) == ["ok", "failed"]
    assert "mine changed during the run" in cells.reason[1]


def test_changed_options_are_never_pooled(run_tiny, monkeypatch):
    def stop_run(*_):
        raise RunStopped("Stopped.")

    first = run_tiny(f"{PLAIN},name=mine,size=1", seeds=2)
    changed = f"{PLAIN},name=mine,size=2"
    assert_refused(run_tiny, first.path, "seed 1.*options.*'mine'", changed, seeds=1)
    with monkeypatch.context() as patch, pytest.raises(RunStopped):
        patch.setattr(JobRunner, "run_job", stop_run)
        run_tiny(changed, seeds=2)
    assert afterfold.load(first.path).probes.empty
    resumed = run_tiny(changed, seeds=2)
    assert list(resumed.cells.status) == ["ok", "ok"]
    assert resumed.manifest.backends["mine"].options == {"size": 2}


def test_changed_scenario_is_never_pooled(run_tiny, monkeypatch):
    backends = ["compaction-only", "full-context"]
    first = run_tiny(backends)
    monkeypatch.setattr(TinySource, "version", "2")
    assert_refused(run_tiny, first.path, "version of the scenario 'tiny'", backends[0])
    assert list(run_tiny(backends).cells.scenario_version) == ["2", "2"]


def test_other_settings_or_afterfold_version_are_refused(run_tiny):
    path = run_tiny("compaction-only").path
    assert_refused(run_tiny, path, "--budget 500, not 2000", "compaction-only", budget=2000)
    manifest = json.loads((path / "run.json").read_text()) | {"afterfold": "0.1.0"}
    (path / "run.json").write_text(json.dumps(manifest))
    assert_refused(run_tiny, path, r"afterfold 0\.1\.0, not", "compaction-only")


@pytest.mark.parametrize(
    ("first_window", "second_window", "message"),
    [(None, 65_536, "with its recorded compactions"), (65_536, None, "with --window")],
)
def test_transcript_cell_is_not_replaced_by_another_compaction_mode(
    run_tiny, tmp_path, first_window, second_window, message
):
    filler = [Prompt(f"{index} " + "word " * 4000) for index in range(12)]
    actions = [
        Prompt("Start"),
        FileRead("a.py", make_code("a")),
        *filler,
        Compact(),
        FileEdit("a.py", make_code("a")),
    ]
    options = {
        "backends": "compaction-only",
        "scenarios": write_records(tmp_path / "s.jsonl", encode_pi(actions)),
    }
    path = run_tiny(window=first_window, **options).path
    assert_refused(run_tiny, path, message, window=second_window, **options)


def test_locked_directory_is_refused(run_tiny, tmp_path):
    with lock_run_directory(tmp_path / "out"), pytest.raises(InputError, match="Another run"):
        run_tiny("compaction-only")
