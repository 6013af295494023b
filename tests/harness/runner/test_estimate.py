import pytest

import afterfold
from support.cli import run_afterfold
from support.upstream import CHAT, Upstream


def test_decide_estimate_is_within_the_default_cap():
    estimate = afterfold.estimate("decide", model="gpt-6-luna")
    assert estimate.dollars < estimate.cap.dollars == 5
    assert all(estimate.rows[name].calls for name in ("mem0", "letta", "cognee", "graphiti"))


def test_decide_is_large_enough_for_a_verdict_and_compacts_as_often(tmp_path):
    backends = ["pi-markdown", "bm25", "full-context"]
    run = afterfold.run("decide", backends=backends, out=tmp_path, quiet=True)
    cells = run.cells.set_index("backend")
    assert cells.compactions["bm25"].min() >= 3
    assert cells.recall["full-context"].min() == 1
    assert 0.35 < cells.recall["bm25"].mean() < 0.85
    (summary,) = afterfold.summarise(run)
    assert summary.differences["bm25", "recall", "pi-markdown"].verdict == "higher"

    full_length_suite = tmp_path / ".whole.toml"
    full_length_suite.write_text(
        "window = 32_768\nreserveTokens = 8_192\nkeepRecentTokens = 10_000"
    )
    with pytest.raises(afterfold.InputError, match=r"length 0\.5, not 1\.0"):
        afterfold.run(full_length_suite, out=tmp_path)


def test_dry_run_has_no_side_effects_and_marks_unknown_usage(tmp_path):
    with Upstream(str) as upstream:
        own = "support.odd_backends:Extracts,name=own"
        model = ("--model", CHAT, "--base-url", upstream.url, "--out", tmp_path / "out")
        result = run_afterfold("run", "--dry-run", "-b", "mem0", "-b", own, *model)
    assert (result.returncode, upstream.log, list(tmp_path.iterdir())) == (0, [], [])
    rows = {line.split()[0]: line for line in result.stdout.splitlines() if line}
    assert rows["own"].count("unknown") == 5
    assert "an unknown price" in result.stdout


@pytest.mark.parametrize("model", [None, "gpt-6-luna"])
def test_unmetered_backend_is_unknown_on_both_tracks(model, monkeypatch):
    monkeypatch.setenv("SUPERMEMORY_API_KEY", "key")
    backends = ["bm25", "supermemory,url=http://127.0.0.1:9"]
    estimate = afterfold.estimate(backends=backends, scenarios="login-fix", model=model)
    _, bm25, supermemory = estimate.rows.values()
    assert (bm25.dollars, supermemory.dollars, estimate.dollars) == (0, None, None)


def test_max_tokens_keeps_the_dollar_cap():
    options = {"backends": "mem0", "scenarios": "login-fix", "model": "gpt-6-luna"}
    estimate = afterfold.estimate(**options, max_tokens=10**9)
    assert (estimate.cap.dollars, estimate.cap.tokens) == (5, 10**9)
    assert estimate.rows["mem0"].max_dollars > estimate.rows["mem0"].dollars > 0
