"""The calls and prompt tokens that each framework spends for 1,000 tokens written."""

from importlib import import_module

import pytest

from afterfold_adapters.registry import BUILT_IN
from support.frameworks import measure_model_usage


@pytest.mark.parametrize(
    "name", ["mem0", "langmem", "letta", "memos", "cognee", "graphiti", "openclaw"]
)
def test_usage_profile_matches_the_measurement(benchmark, name, tmp_path, monkeypatch):
    monkeypatch.setenv("AFTERFOLD_RECORDINGS", str(tmp_path))
    package = "baselines" if name == "openclaw" else "frameworks"
    build_reply = import_module(f"adapters.{package}.test_{name}").build_reply
    calls, prompt_tokens = benchmark.pedantic(measure_model_usage, (name, build_reply), rounds=1)
    print(f"{name}: {calls:.3f} calls, {prompt_tokens:,.0f} prompt tokens")
    recorded = BUILT_IN[name].usage_profile
    assert (calls, prompt_tokens) == pytest.approx((recorded.calls, recorded.prompt_tokens), 0.1)
