import os
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest
from distributed import Client
from pandas.testing import assert_frame_equal

import afterfold
from afterfold.conformance.leaks import MARKER_VARIABLE, find_marked_processes, find_survivors
from afterfold_adapters.services.process import find_free_port
from support.cli import TESTS
from support.upstream import get_prompt

pytestmark = pytest.mark.faults


class Cluster:
    """A real scheduler and two workers on loopback, each with directories of its own and no key."""

    def __init__(self, stack, directory):
        self.stack, self.directory, self.mark = stack, directory, f"cluster-{os.getpid()}"
        port = find_free_port()
        self.address = f"tcp://127.0.0.1:{port}"
        self.start_process("scheduler", "scheduler", "--port", str(port))
        options = (self.address, "--nthreads", "1", "--no-nanny")
        self.workers = [self.start_process(name, "worker", *options) for name in ("one", "two")]
        with Client(self.address, timeout=60) as client:
            client.wait_for_workers(2, timeout=60)

    def start_process(self, name, *arguments):
        (home := self.directory / name).mkdir()
        variables = {
            "AFTERFOLD_RECORDINGS": str(home),
            "DASK_CONFIG": str(home),
            "DASK_TEMPORARY_DIRECTORY": str(home),
            "PYTHONPATH": str(TESTS),
            MARKER_VARIABLE: self.mark,
        }
        local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        process = subprocess.Popen(
            [sys.executable, "-m", "dask", *arguments, *local], cwd=home, env=os.environ | variables
        )
        self.stack.enter_context(process)
        self.stack.callback(process.kill)
        return process


@pytest.fixture
def cluster(tmp_path):
    with ExitStack() as stack:
        cluster = Cluster(stack, tmp_path)
        yield cluster
    assert find_survivors(find_marked_processes(cluster.mark)) == []


def test_cluster_enforces_cap_survives_worker_loss_and_matches_local_scores(
    runs, reference, cluster, tmp_path
):
    log = runs.upstream.log
    with pytest.raises(afterfold.RunStopped, match="--max-tokens"):
        runs.run(tmp_path / "out", scheduler=cluster.address, max_tokens=150_000)
    assert 0 < sum(entry.input_tokens + entry.output_tokens for entry in log) <= 150_000

    def kill_busy_worker(handler):
        if len(log) == 100 and all(worker.poll() is None for worker in cluster.workers):
            with Client(cluster.address, set_as_default=False) as client:
                busy = next(address for address, tasks in client.processing().items() if tasks)
                pid = client.run(os.getpid, workers=[busy])[busy]
            next(worker for worker in cluster.workers if worker.pid == pid).kill()
            time.sleep(0.2)

    runs.upstream.intercept = kill_busy_worker
    cluster_run = runs.run(tmp_path / "out", scheduler=cluster.address)
    assert sorted(worker.poll() or 0 for worker in cluster.workers) == [-9, 0]
    assert_frame_equal(cluster_run.probes, reference.probes)
    assert list(cluster_run.cells.model_input_tokens) == list(reference.cells.model_input_tokens)
    prompts = [get_prompt(entry.request) for entry in log]
    assert len(prompts) - len(set(prompts)) == 1  # each command's preflight request


def test_nodes_play_each_compaction_strategy(cluster, tmp_path):
    options = {"backends": ["bm25"], "scenarios": [TESTS.parent / "examples/scenario/bakery.yaml"]}
    options["compaction"] = ["codex", "masking,results=1"]
    remote = afterfold.run(out=tmp_path / "remote", scheduler=cluster.address, **options)
    local = afterfold.run(out=tmp_path / "local", **options)
    assert_frame_equal(remote.probes, local.probes)
    assert list(remote.cells.total_dollars) == list(local.cells.total_dollars)
    assert remote.cells.total_dollars.nunique() == 2
