"""Every run under `results/` opens whole."""

from pathlib import Path

import pytest

import afterfold

RESULTS = Path(__file__).parents[3] / "results"


@pytest.mark.parametrize(
    ("name", "ok_count", "probe_count"),
    [
        ("baseline", 150, 150 * 40),
        ("standard", 162, 162 * 40),
        ("sweep", 360, 360 * 40),
        ("real", 200, 5 * 215),
    ],
)
def test_published_run_loads_completely(name, ok_count, probe_count):
    run = afterfold.load(RESULTS / name)
    assert (run.cells.status == "ok").sum() == ok_count
    assert (run.probes.kind != "need").sum() >= probe_count
