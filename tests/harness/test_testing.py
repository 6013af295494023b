import pytest

import afterfold
from afterfold.testing import assert_no_regression
from support.cli import TESTS


def test_damaged_backend_fails_against_its_baseline(tmp_path, monkeypatch):
    monkeypatch.chdir(TESTS)
    baseline = tmp_path / "baseline"
    options = {"backends": ["support.damaged:Search"], "scenarios": ["login-fix"]}
    with pytest.raises(afterfold.InputError, match="not a run directory"):
        assert_no_regression(baseline, **options)
    with pytest.raises(afterfold.InputError, match="--latency-tolerance"):
        assert_no_regression(baseline, update=True, latency_tolerance=-1, **options)
    assert_no_regression(baseline, update=True, **options)
    assert assert_no_regression(baseline, strict=True, **options).flips == []

    monkeypatch.setenv("DAMAGED", "1")
    with pytest.raises(AssertionError, match=r"(?s)lost probes.*\(output\), now never stored"):
        assert_no_regression(baseline, strict=True, **options)
