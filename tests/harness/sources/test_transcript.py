import stat
from pathlib import Path

import pytest

import afterfold
from afterfold import InputError
from afterfold.report.terminal import render_run
from afterfold.runner.plan import Request, make_plan
from afterfold.sources.protocol import SourceOptions
from afterfold.sources.registry import load_sources
from afterfold.sources.transcript_script import convert_transcript
from afterfold.transcripts.discovery import read_transcript
from afterfold_scenarios.schema import Edit
from support.odd_backends import Plain
from support.recorded import RECORDED, needs_recorded
from support.transcripts import (
    SESSION,
    Compact,
    FileRead,
    encode_claude_code,
    encode_codex,
    encode_pi,
    write_records,
)


@pytest.fixture
def script(tmp_path):
    return convert_transcript(
        read_transcript(write_records(tmp_path / "s.jsonl", encode_pi(SESSION)))
    )


def get_queries(script):
    return [step.query for step in script.steps if isinstance(step, Edit)]


class QuotingBackend(Plain):
    def add(self, events):
        if "hunter2" in events[0].text:
            raise RuntimeError(events[0].text)
        super().add(events)


def test_fork_adds_only_its_own_probes_and_rereads(tmp_path):
    write_records(tmp_path / "a.jsonl", encode_claude_code(SESSION[:8]))
    write_records(tmp_path / "b.jsonl", encode_claude_code(SESSION))
    write_records(tmp_path / "c.jsonl", encode_claude_code(SESSION))
    sources = load_sources([str(tmp_path)], SourceOptions(65_536))
    scripts = [source.build_script(0) for source in sources]
    assert [[query.split("\n")[0] for query in get_queries(script)] for script in scripts] == [
        ["/project/pear.py"],
        ["/project/plum.py"],
    ]
    calls = [[c for step in s.steps for c in getattr(step, "calls", ())] for s in scripts]
    assert [sum(bool(call.reread_tokens) for call in each) for each in calls] == [1, 0]


def test_run_scores_a_directory_and_prints_no_transcript_text(tmp_path, capfd):
    marker_file = tmp_path / "ran"
    actions = [*SESSION, FileRead(f"x; touch {marker_file}", "\x1b[2J\ud83d")]
    write_records(tmp_path / "in/a/s.jsonl", encode_codex(actions))
    write_records(tmp_path / "in/b/s.jsonl", encode_claude_code(actions))
    write_records(tmp_path / "in/short.jsonl", encode_pi(SESSION[:2]))
    write_records(tmp_path / "in/notes.md", ["# Notes"])
    backends = ["compaction-only", "bm25", "full-context"]
    run = afterfold.run(scenarios=[tmp_path / "in"], backends=backends, out=tmp_path / "out")

    by_backend = run.cells.groupby("backend")
    assert by_backend.recall.mean().to_dict() == dict(zip(backends, [0, 1, 1], strict=True))
    assert by_backend.saved_rereads.sum().to_dict() == dict(zip(backends, [0, 2, 2], strict=True))
    assert run.at_budget(0).cells.query("backend == 'bm25'").recall.tolist() == [0, 0]
    table, stderr = render_run(run), capfd.readouterr().err
    assert "compacted as recorded" in table
    assert "not transcripts: 1" in stderr
    assert "have no probe: 1" in stderr
    output = table + stderr + run.cells.to_csv() + run.probes.to_csv() + run.calls.to_csv()
    assert not any(text in output for text in ("hunter2", "pear", "\x1b"))
    assert stat.S_IMODE(run.path.stat().st_mode) == 0o700
    assert not marker_file.exists()


def test_backend_error_text_is_hidden_from_the_table_and_frames(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]))
    monkeypatch.syspath_prepend(Path(__file__).parents[1])
    path, backend = (
        write_records(tmp_path / "s.jsonl", encode_pi(SESSION)),
        "sources.test_transcript:QuotingBackend",
    )
    run = afterfold.run(scenarios=[path], backends=[backend], out=tmp_path / "out", quiet=True)
    assert "hunter2" in run.scored[0].cell.reason
    assert "hunter2" not in render_run(run) + run.cells.to_csv()


def test_transcript_without_probes_suggests_a_window(tmp_path):
    path = write_records(tmp_path / "s.jsonl", encode_pi(SESSION[:3]))
    with pytest.raises(InputError, match=r"no compaction is recorded\. Add --window"):
        make_plan(Request(scenarios=[path]))
    with pytest.raises(InputError, match="Give a smaller --window"):
        make_plan(Request(scenarios=[path], window=65_536))


def test_remote_endpoint_must_be_explicit(tmp_path, monkeypatch):
    """Only the plan is made, so nothing is contacted."""
    scenarios, url = (
        [write_records(tmp_path / "s.jsonl", encode_pi(SESSION))],
        "https://models.invalid/v1",
    )
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    with pytest.raises(InputError, match=f"add --base-url {url}"):
        make_plan(Request(scenarios=scenarios, model="m"))
    with pytest.raises(InputError, match=f"add --embedding-url {url}"):
        make_plan(Request(scenarios=scenarios, embedding_model="e"))
    assert make_plan(Request(scenarios=scenarios, model="m", base_url=url)).jobs


@needs_recorded
def test_real_transcript_scores_at_a_64k_window(tmp_path):
    backends = ["compaction-only", "bm25", "full-context"]
    run = afterfold.run(
        scenarios=[RECORDED], backends=backends, window=64_000, out=tmp_path, quiet=True
    )
    scores = run.probes.groupby("backend").score.mean()
    assert scores["full-context"] == 1
    assert scores["compaction-only"] < 0.02 < scores["bm25"] < 0.2
    assert "recent" not in set(run.probes.query("backend == 'bm25'").found_in)


def test_table_reports_encrypted_summaries(tmp_path):
    actions = [Compact("") if isinstance(action, Compact) else action for action in SESSION]
    path = write_records(tmp_path / "s.jsonl", encode_codex(actions))
    run = afterfold.run(scenarios=[path], backends=["bm25"], out=tmp_path / "out", quiet=True)
    assert "1 encrypted summary" in " ".join(render_run(run).split())
