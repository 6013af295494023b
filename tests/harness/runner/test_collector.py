import pytest

from support.upstream import CHAT, Upstream, get_prompt

ODD = "support.odd_backends:"


def test_backend_declares_whether_it_is_metered(run_tiny):
    cells = run_tiny([f"{ODD}Unmetered", f"{ODD}Plain,url=http://localhost:1"]).cells
    assert list(cells.model_input_tokens.fillna(-1)) == [-1, 0]
    assert list(cells.total_dollars.isna()) == [True, False]


def test_backend_declares_its_tools_and_the_run_its_prices(run_tiny):
    run = run_tiny([f"{ODD}SearchedByTool", f"{ODD}Plain"], price_as="gpt-4o")
    log = run.directory.load_hits(run.scored[0].cell.key).collected
    assert (log.searches_by_tool, log.tool_tokens) == (True, 100)
    assert list(run.cells.priced_as) == ["gpt-4o"] * 2
    assert run.cells.total_dollars[0] > run.cells.total_dollars[1] > 0


@pytest.mark.parametrize(
    ("prompt", "options"),
    [
        ("my team's billing service", {}),
        ("invoice job runs", {}),
        ("Answer the question", {"reader": True}),
        ("handover notes", {"scenarios": "login-fix", "backends": "compaction-only"}),
    ],
    ids=["check", "write", "reader", "summary"],
)
def test_upstream_failure_has_no_score_and_is_resumed(
    run_tiny, tmp_path, monkeypatch, prompt, options
):
    def filter_reply(handler):
        if is_filtered := prompt in get_prompt(handler.request_json):
            choice = {"message": {"content": ""}, "finish_reason": "content_filter"}
            handler.send_json({"choices": [choice]})
        return is_filtered

    monkeypatch.setenv("AFTERFOLD_RECORDINGS", str(tmp_path / "recordings"))
    with Upstream(lambda request: get_prompt(request)[:400]) as upstream:
        model = {"model": CHAT, "base_url": upstream.url, "check_model": False}
        options = {"backends": f"{ODD}Extracts"} | model | options
        upstream.intercept = filter_reply
        (failed,) = run_tiny(**options).scored
        upstream.intercept = lambda handler: False
        (resumed,) = run_tiny(**options).scored
    assert (failed.cell.status, failed.cell.unfinished, failed.probes) == ("failed", True, [])
    assert "provider failed" in failed.cell.reason
    assert (resumed.cell.status, resumed.cell.unfinished) == ("ok", False)


def test_backend_that_hangs_times_out(run_tiny):
    cells = run_tiny([f"{ODD}Hangs", "compaction-only"], timeout=1.5).cells
    assert list(cells.status) == ["failed", "ok"]
    assert "search() hung" in cells.reason[0]


def test_worker_has_script_clock_and_no_user_keys(run_tiny, monkeypatch):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GITHUB_TOKEN", "AN_ALIAS"):
        monkeypatch.setenv(name, "sk-secret")
    monkeypatch.setenv("AFTERFOLD_BACKEND_KEY", "meant-for-it")
    values = run_tiny(f"{ODD}Snoops").cells.notes[0]
    assert ("sk-secret" in values, "meant-for-it" in values) == (False, True)
    assert values[-1] == "year 2025"
