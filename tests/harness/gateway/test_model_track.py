import re

import pytest
from pandas.testing import assert_frame_equal

import afterfold
from afterfold.report.terminal import render_run
from afterfold.runner.pool import open_worker_pool
from support.frameworks import create_scripted_models
from support.providers import check_gpt_6_1, enforce_rules
from support.scripts import build_three_sessions, run_cell
from support.upstream import CHAT, Upstream, get_prompt

EXTRACTS = "support.odd_backends:Extracts"


def repeat_prompt(request):
    prompt = get_prompt(request)
    return "UNKNOWN" if prompt.startswith("Answer the question") else prompt[:400]


@pytest.fixture
def upstream(monkeypatch, tmp_path):
    monkeypatch.setenv("AFTERFOLD_RECORDINGS", str(tmp_path / "recordings"))
    with Upstream(repeat_prompt) as server:
        yield server


def run_scenario(upstream, out, backends=(EXTRACTS,), **options):
    defaults = {"model": CHAT, "base_url": upstream.url, "out": out, "quiet": True}
    return afterfold.run(backends=backends, scenarios="login-fix", **defaults, **options)


def count_logged_tokens(upstream):
    return sum(entry.input_tokens + entry.output_tokens for entry in upstream.log)


def test_run_is_fully_metered_and_replays_without_the_server(upstream, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    first = run_scenario(upstream, tmp_path / "first", reader=True)
    calls, cell = first.calls, first.cells.iloc[0]
    assert set(calls.phase) == {"check", "summary", "write", "reader"}
    assert (calls.input_tokens + calls.output_tokens).sum() == count_logged_tokens(upstream)
    assert cell.model_input_tokens == calls.query("phase == 'write'").input_tokens.sum()
    accuracy = first.probes.groupby("kind").correct.mean()
    assert (cell.track, accuracy["unanswerable"], accuracy["marked"]) == ("model", 1, 0)
    assert {entry.key for entry in upstream.log} == {"Bearer sk-secret"}

    upstream.stop()
    replayed = run_scenario(upstream, tmp_path / "again", reader=True)
    assert_frame_equal(replayed.probes, first.probes)
    assert replayed.calls.replayed.all() and replayed.calls.seconds.isna().all()
    assert replayed.cells.model_input_tokens[0] == cell.model_input_tokens
    assert not any(b"sk-secret" in f.read_bytes() for f in tmp_path.rglob("*") if f.is_file())


def test_run_stopped_by_its_cap_resumes_without_repeating_calls(upstream, tmp_path):
    with pytest.raises(afterfold.RunStopped, match=r"--max-tokens.*To resume"):
        run_scenario(upstream, tmp_path / "out", max_tokens=170_000, check_model=False)
    assert 0 < count_logged_tokens(upstream) <= 170_000
    resumed = run_scenario(upstream, tmp_path / "out", check_model=False)
    live = resumed.calls.query("not replayed")
    assert resumed.cells.status[0] == "ok"
    assert (live.input_tokens + live.output_tokens).sum() == count_logged_tokens(upstream)
    prompts = [get_prompt(entry.request) for entry in upstream.log]
    assert len(prompts) - len(set(prompts)) == 1  # each command repeats the first preflight prompt


def run_cell_with_rejections(upstream, pattern):
    def reject_if_matching(handler):
        if is_match := bool(re.search(pattern, str(handler.request_json))):
            handler.send_json({"error": "no"}, 400)
        return is_match

    upstream.intercept = reject_if_matching
    with open_worker_pool(create_scripted_models(upstream)) as pool:
        return run_cell(pool, EXTRACTS, build_three_sessions())


def test_partial_loss_is_scored_with_its_error_rate(upstream):
    files = run_cell_with_rejections(upstream, "invoice")
    assert (files.cell.status, files.cell.error_rate) == ("ok", pytest.approx(1 / 3))
    assert [probe.recalled for probe in files.probes] == [True, False, True]


def test_backend_that_ignores_every_error_is_invalid(upstream):
    cell = run_cell_with_rejections(upstream, "job runs").cell
    assert cell.status == "invalid"
    assert "stored nothing" in cell.reason and "HTTP 400" in cell.reason


def test_unreported_usage_is_unknown(upstream):
    reply = {"choices": [{"message": {"content": "kestrel-7431"}}]}
    upstream.intercept = lambda h: "messages" in h.request_json and not h.send_json(reply)
    with open_worker_pool(create_scripted_models(upstream)) as pool:
        spend = run_cell(pool, EXTRACTS, build_three_sessions()).cell.spend
    assert (spend.model_calls, spend.model_input_tokens, spend.dollars) == (3, None, None)


def test_adaptations_are_stored_and_printed_as_departures(upstream, tmp_path):
    enforce_rules(upstream, check_gpt_6_1)
    run = run_scenario(upstream, tmp_path / "out", check_model=False)
    assert run.manifest.models.reasoning_effort == "none"
    assert "The gateway set reasoning_effort to low." in " ".join(render_run(run).split())
