"""Other releases and broken installs, through the command line."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest

import afterfold
from afterfold.backends.environments import get_prefix, is_installed, read_installed_versions
from afterfold.backends.selection import choose_backends

pytestmark = pytest.mark.framework

EARLIER_VERSION = "1.0.11"
ONE_FACT = {
    "sample_id": "one-fact",
    "conversation": {
        "speaker_a": "Ada",
        "speaker_b": "Ben",
        "session_1_date_time": "1:56 pm on 8 May, 2023",
        "session_1": [
            {"speaker": "Ada", "dia_id": "D1:1", "text": "The payroll job runs on heron-2209."},
            {"speaker": "Ben", "dia_id": "D1:2", "text": "Good to know."},
        ],
    },
    "qa": [
        {
            "question": "Where is payroll?",
            "answer": "heron-2209",
            "evidence": ["D1:1"],
            "category": 4,
        }
    ],
}


@pytest.fixture
def start_run(tmp_path):
    (dataset := tmp_path / "locomo.json").write_text(json.dumps([ONE_FACT]))

    def start_run(*backends):
        options = [word for backend in backends for word in ("-b", backend)]
        arguments = ["run", *options, "-s", f"locomo:{dataset}", "--out", tmp_path / "run"]
        return subprocess.Popen(
            [sys.executable, "-m", "afterfold", *arguments],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            process_group=0,
            # A shell starts background jobs with SIGINT ignored, and children inherit that.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    return start_run


def wait_for_exit(process):
    messages = process.communicate()[1]
    return process.returncode, messages


def read_statuses(directory):
    """A cell is only `ok` if its backend has stored a fact and found it again."""
    return afterfold.load(directory / "run").cells.set_index("backend").status.to_dict()


def test_runs_an_earlier_release_beside_the_pinned_one(start_run, tmp_path):
    backends = choose_backends(["mem0", f"mem0=={EARLIER_VERSION}"])
    code, messages = wait_for_exit(start_run(*(backend.name for backend in backends)))
    assert code == 0, messages
    assert read_statuses(tmp_path) == {backend.name: "ok" for backend in backends}
    for backend in backends:
        assert read_installed_versions(get_prefix(backend))["mem0ai"] == backend.version


def test_refuses_a_release_that_does_not_exist(start_run):
    code, messages = wait_for_exit(start_run("mem0==99.0.0"))
    assert code == 2
    assert messages.splitlines()[-1].endswith(
        "Cannot install mem0ai 99.0.0: there is no such release."
    )
    assert "Traceback" not in messages
    assert not get_prefix(*choose_backends(["mem0==99.0.0"])).exists()


@pytest.mark.parametrize(
    ("progress_glob", "send_signal", "signal_number"),
    [
        ("lib", os.killpg, signal.SIGKILL),
        ("lib/*/site-packages/numpy", os.killpg, signal.SIGINT),
        ("lib/*/site-packages/numpy", os.kill, signal.SIGKILL),
    ],
    ids=["power cut while Python unpacks", "Ctrl-C during uv", "uv outlives the harness"],
)
def test_repairs_an_interrupted_install(
    start_run, tmp_path, monkeypatch, progress_glob, send_signal, signal_number
):
    monkeypatch.setenv("AFTERFOLD_CACHE", str(tmp_path / "cache"))
    (backend,) = choose_backends(["langmem"])
    with start_run("langmem") as first:
        while not any(get_prefix(backend).glob(progress_glob)):
            assert first.poll() is None, first.stderr.read()
            time.sleep(0.01)
        send_signal(first.pid, signal_number)
        assert "Traceback" not in wait_for_exit(first)[1]
    assert not is_installed(backend)

    code, messages = wait_for_exit(start_run("langmem"))
    assert code == 0, messages
    assert read_statuses(tmp_path) == {"langmem": "ok"}
