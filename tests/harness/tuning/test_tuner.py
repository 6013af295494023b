import json
import tomllib

import pytest
from click.testing import CliRunner

import afterfold
from afterfold.billing.prices import require_prices
from afterfold.cli import app
from afterfold.ledger.settings import load_settings
from afterfold.tuning.agents import format_setting
from afterfold.tuning.rereads import CORPUS_MEAN, estimate_rereads
from afterfold.tuning.sessions import load_sessions
from afterfold_scenarios.run_output import is_report
from support.transcripts import (
    Compact,
    FileEdit,
    FileRead,
    Prompt,
    encode_pi,
    make_code,
    write_records,
)

MODEL = "claude-sonnet-4-6"


def write_session(path, actions, model=MODEL, growth=1000, has_cache_hits=True):
    """Each call adds `growth` tokens to a first prompt of 10,000."""
    records, cached, prompt = list(encode_pi(actions)), 0, 10_000
    for record in records:
        if record["type"] == "compaction":
            record["tokensBefore"], cached, prompt = prompt, 10_000, 30_000
        elif (message := record.get("message", {})).get("role") == "assistant":
            read = cached if has_cache_hits else 0
            usage = {"input": 0, "output": 100, "cacheRead": read, "cacheWrite": prompt - read}
            message |= {"model": model, "provider": "anthropic", "usage": usage}
            cached, prompt = prompt, prompt + growth
    return write_records(path, records)


def list_edits(count):
    return [Prompt("SECRET request"), *(FileEdit(f"secret{n}.py", "x") for n in range(count))]


def list_rereads(reread_count):
    reads = [FileRead(f"m{n}.py", make_code(f"m{n}", 70)) for n in range(170)]
    return [Prompt("Go"), *reads, Compact(), *reads[:reread_count], *list_edits(100 - reread_count)]


@pytest.fixture(scope="module")
def long_session(tmp_path_factory):
    return write_session(tmp_path_factory.mktemp("tune") / "secret.jsonl", list_edits(170))


@pytest.fixture(scope="module")
def tuning(long_session):
    return afterfold.tune(long_session)


def test_simulated_bill_is_near_the_recorded_bill(tuning):
    prices, prompts = require_prices(MODEL), range(10_000, 180_000, 1000)
    expected = prompts[-1] * prices.cache_write + sum(prompts[:-1]) * prices.cache_read
    expected += 170 * 100 * prices.output
    assert tuning.record.recorded_dollars == pytest.approx(expected)
    assert tuning.record.simulated_dollars == pytest.approx(expected, rel=0.05)


def test_simulation_ignores_recorded_cache_hits(tuning, tmp_path):
    path = write_session(tmp_path / "s.jsonl", list_edits(170), has_cache_hits=False)
    record = afterfold.tune(path).record
    assert record.recorded_dollars > 5 * tuning.record.recorded_dollars
    assert record.simulated_dollars == pytest.approx(tuning.record.simulated_dollars)
    assert "differs from the recorded one" in record.notices[0]


def test_recommended_setting_gives_the_recommended_threshold(tuning, tmp_path):
    recommendation = tuning.recommendation
    best = recommendation.candidate
    (tmp_path / "settings.json").write_text(recommendation.setting)
    settings = load_settings(tmp_path / "settings.json", f"anthropic/{MODEL}")
    assert 200_000 - settings.reserve_tokens == best.threshold < 170_000
    assert settings.keep_recent_tokens == best.kept_tokens
    assert best.is_settable
    assert best.saving_low > 0
    assert recommendation.monthly_saving == pytest.approx(30 * best.saving)


@pytest.mark.parametrize(("window", "expected"), [(400_000, 400_000), (100_000, 200_000)])
def test_window_applies_only_if_the_session_fits(long_session, window, expected):
    result = afterfold.tune(long_session, window=window).recommendation
    (override,) = json.loads(result.setting)["compaction"]["modelOverrides"].values()
    assert override["reserveTokens"] + result.candidate.threshold == expected


def test_every_range_holds_its_estimate(tuning):
    frame = tuning.candidates
    assert frame.dollars.between(frame.dollars_low, frame.dollars_high).all()
    assert set(frame.compaction) == {"pi", "claude-code", "codex", "masking"}
    assert set(frame[frame.is_settable].compaction) == {"pi"}


def test_settings_of_other_agents():
    claude = json.loads(format_setting("claude-code", 117_000, None, {}))
    assert claude == {"env": {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "150000"}}
    codex = tomllib.loads(format_setting("codex", 117_000, None, {}))
    assert codex == {"model_auto_compact_token_limit": 117_000}


def test_short_session_keeps_the_defaults(tmp_path):
    result = afterfold.tune(write_session(tmp_path / "s.jsonl", list_edits(20)))
    assert result.recommendation.text.startswith("Keep your defaults")
    assert result.recommendation.setting is None
    assert (result.candidates.saving == 0).all()


def test_copied_session_counts_once(tuning, long_session, tmp_path):
    (tmp_path / "copy.jsonl").write_bytes(long_session.read_bytes())
    record = afterfold.tune([long_session, tmp_path]).record
    assert record.recorded_dollars == pytest.approx(tuning.record.recorded_dollars)
    assert record.candidates == tuning.record.candidates


def test_own_rereads_lower_the_saving(tmp_path):
    shares, savings = [], []
    for count in (0, 60):
        path = write_session(tmp_path / f"{count}.jsonl", list_rereads(count))
        shares.append(estimate_rereads(load_sessions([path])[0]).share)
        frame = afterfold.tune(path).candidates
        savings.append(frame.query("threshold == 82000 and kept_tokens == 20000").saving.item())
    assert estimate_rereads([]).share == CORPUS_MEAN.share
    assert shares[0] < CORPUS_MEAN.share < shares[1]
    assert savings[0] > savings[1]


def test_unknown_price_is_an_error_unless_priced_as_another_model(tuning, tmp_path):
    path = write_session(tmp_path / "s.jsonl", list_edits(170), model="my-own")
    with pytest.raises(afterfold.InputError, match="'my-own' has no known price"):
        afterfold.tune(path)
    record = afterfold.tune(path, price_as=MODEL).record
    assert record.recorded_dollars == pytest.approx(tuning.record.recorded_dollars)


def test_session_without_usage_is_an_error(tmp_path):
    with pytest.raises(afterfold.InputError, match="record no token usage"):
        afterfold.tune(write_records(tmp_path / "s.jsonl", encode_pi(list_edits(2))))


def test_memory_is_replayed_but_not_recommended(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = make_code("cart", 70)
    read, edit = FileRead("cart.py", code), FileEdit("cart.py", make_code("cart"))
    actions = [Prompt("Go"), read, *list_edits(90), Compact(), Prompt("Fix cart"), read, edit]
    result = afterfold.tune(write_session(tmp_path / "s.jsonl", actions), "bm25")
    rows = result.candidates.query("backend == 'bm25'")
    assert len(rows) > 1
    assert not rows.is_settable.any()
    assert [path.name for path in tmp_path.iterdir()] == ["s.jsonl"]


def test_command_prints_json_and_writes_a_page_without_transcript_text(long_session, tmp_path):
    page = tmp_path / "tune.html"
    result = CliRunner().invoke(app, ["tune", str(long_session), "--json", "--html", str(page)])
    record = json.loads(result.stdout)
    assert {"recorded_dollars", "simulated_dollars", "recommendation"} <= record.keys()
    assert record["recommendation"]["text"][:40] in page.read_text()
    assert "secret" not in page.read_text().lower()
    text = CliRunner().invoke(app, ["tune", str(long_session)]).stdout
    assert text.endswith(record["recommendation"]["setting"] + "\n")
    assert "cannot see a change in the quality" in text


def test_page_replaces_an_earlier_page(long_session, tmp_path):
    page = tmp_path / "tune.html"
    arguments = ["tune", str(long_session), "--html", str(page)]
    assert [CliRunner().invoke(app, arguments).exit_code for _ in range(2)] == [0, 0]
    assert is_report(page.read_text())
