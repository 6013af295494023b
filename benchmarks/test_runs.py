"""Whole commands, as a user runs them."""

import os
import sys

import pytest

import afterfold
from afterfold.backends.environments import install_environment
from afterfold.backends.selection import choose_backends
from afterfold.backends.worker import Worker
from afterfold.runner.job import JobRunner, build_shared_timeline
from afterfold.runner.plan import make_plan
from afterfold.runner.pool import open_worker_pool
from afterfold.runner.request import Request
from support.measure import AFTERFOLD, measure_command

LONG_RUN = """
import sys
from afterfold.gateway.models import Models
from afterfold.runner.pool import open_worker_pool
from afterfold_scenarios.catalog import SCENARIOS
from support.scripts import run_cell
with open_worker_pool(Models()) as pool:
    script = SCENARIOS["login-fix"].generate(0, length=float(sys.argv[1]))
    cell = run_cell(pool, "bm25", script).cell
assert cell.status == "ok" and cell.written_tokens > int(sys.argv[2]), cell
"""


def measure_once(benchmark, *command, **options):
    seconds, megabytes = benchmark.pedantic(measure_command, command, options, rounds=1)
    benchmark.extra_info["peak MB"] = round(megabytes)
    print(f"{seconds:.1f} s, {megabytes:.0f} MB")


@pytest.mark.parametrize("arguments", ["--help", "list", "run --dry-run"])
def test_short_command(benchmark, arguments):
    benchmark.pedantic(measure_command, [AFTERFOLD, *arguments.split()], rounds=5)


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    for backend in choose_backends(["mem0", "langmem"]):
        install_environment(backend)
    return os.environ | {"AFTERFOLD_RECORDINGS": str(tmp_path_factory.mktemp("recordings"))}


@pytest.mark.parametrize("cache", ["empty", "full"])
def test_quick_suite(benchmark, recordings, cache, tmp_path):
    measure_once(benchmark, AFTERFOLD, "run", "--out", tmp_path, env=recordings)
    assert afterfold.load(tmp_path).calls.replayed.all() == (cache == "full")


@pytest.mark.parametrize(("length", "tokens"), [(7.8, 1_000_000), (78, 10_000_000)])
def test_long_scenario(benchmark, length, tokens):
    variables = os.environ | {"PYTHONPATH": "tests"}
    measure_once(benchmark, sys.executable, "-c", LONG_RUN, str(length), str(tokens), env=variables)


@pytest.mark.parametrize("backend", ["mem0", "langmem"])
def test_harness_overhead_in_cell(benchmark, backend, tmp_path, monkeypatch):
    """The fraction of time spent outside the backend's methods."""
    monkeypatch.setenv("AFTERFOLD_RECORDINGS", str(tmp_path))
    intervals, call = [], Worker._call_host

    def record_call(worker, *arguments, **options):
        result = call(worker, *arguments, **options)
        intervals.append(worker.last_interval)
        return result

    monkeypatch.setattr(Worker, "_call_host", record_call)
    plan = make_plan(Request(backends=[backend], scenarios=["login-fix"]))
    (job,) = plan.jobs
    install_environment(job.backend)
    with open_worker_pool(plan.models) as pool:
        timeline = build_shared_timeline(job.source.build_script(0), job.compaction, pool.access)
        assert pool.access.gateway
        (files,) = benchmark.pedantic(JobRunner(pool).run_job, (job, timeline), rounds=1)
    backend_seconds = sum(end - start for start, end in intervals)
    benchmark.extra_info["share"] = round(1 - backend_seconds / files.cell.seconds, 3)
    print(benchmark.extra_info)
