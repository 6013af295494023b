"""`report` and `compare` at the size of `standard` and at ten times it, and the error rates."""

import random
import resource
from itertools import product

import msgspec
import pytest
from msgspec.structs import replace

import afterfold
from afterfold.schema import CellFiles
from support.cli import run_afterfold
from support.simulation import simulate_gate, simulate_intervals
from support.synthetic_runs import BACKENDS, FRAMEWORKS

TRIAL_COUNT = 1000


def create_large_run(path, seeds):
    """Real `bm25` cells, copied to 13 backends and 6 scenarios.

    No two cells share a text and the outcomes are shuffled, which is the worst case for size.
    """
    real = afterfold.run(backends=["bm25"], scenarios=["login-fix"], seeds=5, out=path, quiet=True)
    planned, shuffle = list(real.manifest.planned), random.Random(0).shuffle
    for backend, scenario_index, seed in product(BACKENDS, range(6), range(seeds)):
        template = real.scored[seed % 5]
        scenario = f"story-{scenario_index}" if scenario_index else "login-fix"
        key = replace(template.cell.key, backend=backend, scenario=scenario, seed=seed)
        if key in real.manifest.planned:
            continue
        details = real.load_excerpts(template.cell.key)
        for hit in (hit for each in details.values() for hit in each.excerpts):
            hit.text = f"{len(planned)} {hit.text}"
        questions, needs = template.probes[:40], template.probes[40:]
        shuffle(questions)
        probes = [
            replace(other, probe=own.probe, kind=own.kind)
            for own, other in zip(template.probes, questions + needs, strict=True)
        ]
        cell = replace(template.cell, key=key, framework=backend in FRAMEWORKS)
        real.directory.save_cell(CellFiles(cell, probes, excerpts=msgspec.json.encode(details)))
        planned.append(key)
    real.directory.save_manifest(replace(real.manifest, planned=planned))
    afterfold.pack(afterfold.load(path), path / "packed")
    return path


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return [create_large_run(tmp_path_factory.mktemp("run"), seeds) for seeds in (5, 50)]


def measure_cpu_seconds(*arguments):
    """Of the whole command, start-up included."""

    def read_cpu_seconds():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = read_cpu_seconds()
    assert run_afterfold(*arguments).returncode == 0
    return read_cpu_seconds() - before


def test_report_takes_under_five_seconds_and_ten_megabytes_and_is_linear(benchmark, runs):
    small = min(measure_cpu_seconds("report", runs[0]) for _ in range(2))
    large = benchmark.pedantic(measure_cpu_seconds, ("report", runs[1]), rounds=1)
    sizes = [(run / "report.html").stat().st_size for run in runs]
    benchmark.extra_info.update(cpu_seconds=[small, large], bytes=sizes)
    assert small < 5 and large <= 12 * small
    assert sizes[0] < 10e6 and sizes[1] <= 12 * sizes[0]


@pytest.mark.parametrize("mode", ["--exact", "--noisy"])
def test_compare_takes_under_two_seconds_and_is_linear(benchmark, runs, mode):
    small, large = (("compare", run / "packed", run, mode) for run in runs)
    seconds = [
        measure_cpu_seconds(*small),
        benchmark.pedantic(measure_cpu_seconds, large, rounds=1),
    ]
    packed = (runs[0] / "packed" / "cells.json.gz").stat().st_size
    benchmark.extra_info.update(cpu_seconds=seconds, packed_bytes=packed)
    assert seconds[0] < 2 and seconds[1] <= 12 * seconds[0]
    assert packed < 500_000


@pytest.mark.parametrize("backend_count", [1, 13])
def test_noise_alone_fails_the_gate_at_most_one_time_in_twenty(benchmark, tmp_path, backend_count):
    rates = benchmark.pedantic(simulate_gate, (tmp_path, TRIAL_COUNT, 0, backend_count), rounds=1)
    benchmark.extra_info.update(rates)
    assert rates["pass"] >= 0.95


@pytest.mark.parametrize("backend_count", [1, 13])
def test_a_five_point_drop_is_caught_nine_times_in_ten(benchmark, tmp_path, backend_count):
    rates = benchmark.pedantic(
        simulate_gate, (tmp_path, TRIAL_COUNT, 0.05, backend_count), rounds=1
    )
    benchmark.extra_info.update(rates)
    assert rates["regression"] >= 0.9


@pytest.mark.parametrize("spread", [0, 0.1])
@pytest.mark.parametrize(
    "probe_counts",
    [
        pytest.param([[40] * 5] * 5, id="standard"),
        pytest.param([[40] * 3] * 3, id="smallest"),
        pytest.param([[5] * 5] * 5, id="one kind"),
        pytest.param([[2 + index**2 // 6] for index in range(20)], id="transcripts"),
    ],
)
def test_intervals_have_nominal_error_rates(benchmark, probe_counts, spread):
    rates = benchmark.pedantic(
        simulate_intervals, (10 * TRIAL_COUNT, probe_counts, spread), rounds=1
    )
    power = simulate_intervals(TRIAL_COUNT, probe_counts, spread, 0.05)["rejections"]
    benchmark.extra_info.update(rates, power=power)
    assert 0.03 <= rates["rejections"] <= 0.06 and 0.93 <= rates["coverage"] <= 0.97
