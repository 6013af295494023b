import gzip
import os
import random
import resource
import shutil
import sqlite3
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from pandas.testing import assert_frame_equal

import afterfold
from afterfold.conformance.leaks import MARKER_VARIABLE, find_marked_processes, find_survivors
from afterfold.gateway import upstream as upstream_module
from afterfold.paths import get_recordings_directory
from support.cli import TESTS, run_afterfold

pytestmark = pytest.mark.faults

KILL_COUNT = int(os.environ.get("AFTERFOLD_TEST_KILLS", "3"))


def list_recordings():
    """A reply that is recorded again gets a new row number."""
    file = get_recordings_directory() / "recordings.sqlite"
    with closing(sqlite3.connect(file)) as database:
        try:
            return set(database.execute("SELECT rowid, key FROM replies"))
        except sqlite3.OperationalError:  # killed before the table was made
            return set()


def read_finished_cells(out):
    return {file: file.read_bytes() for file in out.glob("cells/[!.]*/cell.json")}


def test_killed_run_resumes_to_same_scores(runs, reference, tmp_path):
    started = time.monotonic()
    assert run_afterfold(*runs.build_arguments(tmp_path / "timed")).returncode == 0
    duration, rng = time.monotonic() - started, random.Random(0)
    for index in range(KILL_COUNT):
        shutil.rmtree(get_recordings_directory())
        get_recordings_directory().mkdir()
        out, mark = tmp_path / str(index), f"{os.getpid()}-{index}"
        command = [sys.executable, "-m", "afterfold", *runs.build_arguments(out)]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(
            command, cwd=TESTS, env=os.environ | {MARKER_VARIABLE: mark}, **quiet
        ) as run:
            time.sleep(rng.uniform(0.1, 0.95) * duration)
            run.kill()
        assert find_survivors(find_marked_processes(mark)) == []
        recordings_before, cells_before = list_recordings(), read_finished_cells(out)
        assert_frame_equal(runs.run(out).probes, reference.probes)
        assert recordings_before <= list_recordings()
        assert cells_before.items() <= read_finished_cells(out).items()


def test_transient_upstream_errors_change_no_score(runs, reference, tmp_path, monkeypatch):
    def stall_reply(handler):
        time.sleep(3)
        handler.close_connection = True

    def truncate_reply(handler):
        handler.wfile.write(b'HTTP/1.1 200 OK\r\nContent-Length: 999\r\n\r\n{"choices": [')
        handler.close_connection = True

    faults = {
        "429": lambda handler: handler.send_json({}, 429, [("Retry-After", "0.02")]),
        "500": lambda handler: handler.send_json({}, 500),
        "stall": stall_reply,
        "truncated": truncate_reply,
    }
    rng, fault_counts = random.Random(1), Counter()

    def intercept(handler):
        if should_fail := bool(runs.upstream.log) and rng.random() < 0.2:
            name = list(faults)[fault_counts.total() % 4]
            fault_counts[name] += 1
            faults[name](handler)
        return should_fail

    monkeypatch.setattr(upstream_module, "INITIAL_DELAY_S", 0.01)
    runs.upstream.intercept = intercept
    faulty_run = runs.run(tmp_path / "faulty_run", timeout=2)
    runs.upstream.stop()
    print(fault_counts, len(runs.upstream.log))
    assert len(fault_counts) == 4
    assert_frame_equal(faulty_run.probes, reference.probes)
    assert_frame_equal(runs.run(tmp_path / "replayed").probes, reference.probes)


def test_retry_after_is_honoured(runs, tmp_path):
    request_times = []

    def rate_limit_once(handler):
        request_times.append(time.monotonic())
        return len(request_times) == 1 and not handler.send_json({}, 429, [("Retry-After", "1")])

    runs.upstream.intercept = rate_limit_once
    runs.run(tmp_path / "out", backends="compaction-only", seeds=1)
    assert request_times[1] - request_times[0] >= 1


@pytest.mark.parametrize("size_limit", [50_000, 400_000])
def test_full_disk_stops_run_and_it_resumes(runs, reference, tmp_path, size_limit):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size_limit, size_limit))

    process = run_afterfold(*runs.build_arguments(tmp_path / "out"), preexec_fn=limit_file_size)
    assert (process.returncode, "Traceback" in process.stderr) == (1, False)
    assert "To resume" in process.stderr.splitlines()[-1]
    assert_frame_equal(runs.run(tmp_path / "out").probes, reference.probes)


def test_two_runs_share_one_cache(runs, reference, tmp_path):
    output_directories = [tmp_path / "one", tmp_path / "two"]
    with ThreadPoolExecutor(2) as threads:
        processes = list(
            threads.map(lambda out: run_afterfold(*runs.build_arguments(out)), output_directories)
        )
    assert [each.returncode for each in processes] == [0, 0]
    for out in output_directories:
        assert_frame_equal(afterfold.load(out).probes, reference.probes)


def write_sparse_file(file):
    with file.open("wb") as stream:
        stream.truncate(2**33)


def write_gzip_bomb(file):
    file.write_bytes(gzip.compress(b" " * 2**24, 9) * 64)


def write_deep_nesting(file):
    file.write_text("window = " * (file.suffix == ".toml") + "[" * 200_000)


@pytest.mark.parametrize(
    ("usage", "name", "write_input"),
    [
        ("run {}", "suite.toml", write_sparse_file),
        ("run {}", "suite.toml", write_deep_nesting),
        ("run -s {}", "scenario.yaml", write_sparse_file),
        ("run -s {}", "scenario.yaml", write_deep_nesting),
        ("run -s locomo:{}", "data.json", write_sparse_file),
        ("run -s locomo:{}", "data.json", write_deep_nesting),
        ("run -s longmemeval:{}", "data.json.gz", write_gzip_bomb),
        ("run --pi-settings {}", "settings.json", write_sparse_file),
        ("run --pi-settings {}", "settings.json", write_deep_nesting),
        ("audit {}", "session.jsonl", write_sparse_file),
        ("audit {}", "session.jsonl", write_deep_nesting),
        ("report .", "run.json", write_sparse_file),
    ],
)
def test_oversized_input_is_refused_within_1_gb(usage, name, write_input, tmp_path):
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))

    write_input(tmp_path / name)
    process = run_afterfold(*usage.format(name).split(), cwd=tmp_path, preexec_fn=limit_memory)
    assert (process.returncode, process.stderr.count("\n")) == (2, 1), process.stderr[-500:]
    assert name in process.stderr
