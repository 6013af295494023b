"""The environment variables of a worker."""

from types import SimpleNamespace

import pytest

from afterfold.backends.variables import build_worker_variables
from afterfold_adapters.spec import BackendSpec


@pytest.mark.parametrize("name", ["no_proxy", "NO_PROXY"])
def test_no_proxy_is_inherited_in_either_case(name, monkeypatch, tmp_path):
    monkeypatch.delenv(name.swapcase(), raising=False)
    monkeypatch.setenv(name, "memory.test")
    gateway = SimpleNamespace(base_url="", api_key="")
    variables = build_worker_variables(BackendSpec("mine", "", ""), gateway, tmp_path, tmp_path)
    assert variables["no_proxy"] == variables["NO_PROXY"] == "127.0.0.1,localhost,memory.test"
