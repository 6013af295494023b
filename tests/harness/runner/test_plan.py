import re

import pytest

import afterfold
from afterfold.runner.plan import make_plan
from afterfold.runner.request import Request
from support.transcripts import (
    Compact,
    FileEdit,
    FileRead,
    Prompt,
    encode_pi,
    make_code,
    write_records,
)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"backends": "mem-0"}, "Did you mean 'mem0'"),
        ({"backends": "bm25,hybrid"}, "its own -b"),
        ({"backends": "bm25==1.0"}, "no other releases"),
        ({"backends": "mem0==latest"}, "not a version"),
        ({"backends": "pi-markdown,marker=x"}, "Did you mean 'markers'"),
        ({"backends": "nowhere:Memory"}, "no module 'nowhere'"),
        ({"backends": "support.odd_backends:Plian"}, "Did you mean 'Plain'"),
        ({"backends": ["bm25,name=a", "hybrid,name=a"]}, "Two different backends"),
        ({"scenarios": "login_fix"}, "Did you mean 'login-fix'"),
        ({"scenarios": "missing.jsonl"}, "No such file"),
        ({"scenarios": "locomo"}, "locomo:PATH"),
        ({"scenarios": "locomoo:x.json"}, "Did you mean 'locomo'"),
        ({"suite": "quik"}, "Did you mean 'quick'"),
        ({"window": 30_000}, "too small"),
        ({"seeds": 0}, "--seeds must be above 0"),
        ({"backends": ["bm25,name=\udcff"]}, "not valid UTF-8"),
        ({"seeds": 10**9}, "at most 100,000"),
        ({"seeds": 10**30}, "at most 100,000"),
        ({"seeds": "3"}, "--seeds must be an integer, not '3'"),
        ({"first_seed": -1}, "--first-seed must be at least 0"),
        ({"window": 10_000_000}, "the limit is 6,000,000"),
        ({"window": 10_000_001}, "at most 10,000,000"),
        ({"sedes": 2}, "Unknown keyword 'sedes'. Did you mean 'seeds'"),
        ({"pi_model": "a/b"}, "--pi-model needs --pi-settings"),
        ({"budget": -1}, "--budget"),
        ({"reader": True}, "--reader needs --model"),
        ({"base_url": "http://localhost:1/v1"}, "needs --model"),
        ({"model": "m", "base_url": "localhost:11434"}, "not a URL"),
        ({"model": "m", "base_url": "http://me:secret@localhost/v1"}, "contains a password"),
    ],
)
def test_invalid_option_is_reported_before_any_work(options, message, tmp_path):
    with pytest.raises(afterfold.InputError, match=re.escape(message)):
        afterfold.run(out=tmp_path / "out", **options)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed = 3", "unknown field 'seed'. Use seeds"),
        ("window = ['64K']", "field 'window[0]'"),
        ("backends = []", "field 'backends'"),
        ("scenarios = ['login-fx']", "field 'scenarios': Unknown scenario 'login-fx'"),
        ("backends = ['bm-25']", "field 'backends': Unknown backend 'bm-25'"),
        ("keepRecentTokens = 60000", "keepRecentTokens (60,000)"),
        ("seeds = ", "line 1|end of document"),
    ],
)
def test_suite_error_names_file_and_field(text, message, tmp_path):
    (tmp_path / "mine.toml").write_text(text)
    pattern = "|".join(map(re.escape, message.split("|")))
    with pytest.raises(afterfold.InputError, match=rf"mine\.toml.*({pattern})"):
        afterfold.run(tmp_path / "mine.toml", out=tmp_path / "out")


def test_oversized_sweep_is_refused_before_it_is_built(tmp_path, monkeypatch):
    values = list(range(1, 301))
    suite = tmp_path / "sweep.toml"
    suite.write_text(f"window = {values}\nreserveTokens = {values}\nkeepRecentTokens = {values}")
    monkeypatch.delattr("afterfold.runner.plan.CompactionConfig")
    with pytest.raises(afterfold.InputError, match=r"27,000,000 cells.*at most 100,000"):
        make_plan(Request(suite, backends=["bm25"]))


def test_first_seed_applies_to_generated_scenarios_only(tmp_path):
    actions = [
        Prompt("Start"),
        FileRead("a.py", make_code("a")),
        Compact(),
        FileEdit("a.py", make_code("a")),
    ]
    transcript = write_records(tmp_path / "session.jsonl", encode_pi(actions))
    options = {"backends": ["bm25"], "seeds": 2, "first_seed": 7}
    plan = make_plan(Request(scenarios=["login-fix", transcript], **options))
    assert [job.script_key for job in plan.jobs] == [
        *(("session", 0), ("login-fix", 7), ("login-fix", 8))
    ]
    with pytest.raises(afterfold.InputError, match="--first-seed applies to generated"):
        make_plan(Request(scenarios=[transcript], **options))


def test_estimate_samples_from_first_seed():
    estimate = afterfold.estimate(backends="hybrid", scenarios="login-fix", first_seed=50)
    assert estimate.rows["hybrid"].embedding_tokens > 100_000
