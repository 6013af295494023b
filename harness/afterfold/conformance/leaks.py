"""Finds the processes and ports that outlive a harness."""

import os
import secrets
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Collection
from contextlib import suppress

import msgspec
import psutil

from afterfold.gateway.models import Models

MARKER_VARIABLE = "AFTERFOLD_BACKEND_MARK"
_EXIT_TIMEOUT_S = 15


def find_leaks(backend: str, models: Models, stop_signal: signal.Signals | None) -> list[str]:
    """Start a harness, stop it with `stop_signal` or normally, and describe each leak."""
    mark = secrets.token_hex(8)
    arguments = [backend, msgspec.json.encode(models).decode()]
    with subprocess.Popen(
        [sys.executable, "-m", "afterfold.conformance.harness", *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {MARKER_VARIABLE: mark},
        # A shell starts background jobs with SIGINT ignored, and children inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as harness:
        assert harness.stdout and harness.stdout.readline() == b"open\n", "harness did not start"
        # A daemon leaves the process tree, but keeps its environment.
        started = {
            *psutil.Process(harness.pid).children(recursive=True),
            *find_marked_processes(mark),
        }
        listening = _list_listening_sockets(started)
        if stop_signal:
            harness.send_signal(stop_signal)
            harness.wait()
    running = find_survivors(started)
    return [
        *(f"process {process.pid} ({process.name()})" for process in running),
        *(
            f"port {port}"
            for host, port in listening
            if not running and _accepts_connections(host, port)
        ),
        *(f"listened on {host}" for host, _ in listening if host not in ("127.0.0.1", "::1")),
    ]


def find_survivors(processes: Collection[psutil.Process]) -> list[psutil.Process]:
    """Return those of `processes` that still run after a timeout."""
    deadline = time.monotonic() + _EXIT_TIMEOUT_S
    while (running := list(filter(_is_running, processes))) and time.monotonic() < deadline:
        time.sleep(0.05)
    return running


def find_marked_processes(mark: str) -> list[psutil.Process]:
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get(MARKER_VARIABLE) == mark:
                found.append(process)
    return found


def _list_listening_sockets(processes: set[psutil.Process]) -> set[tuple[str, int]]:
    found = set()
    for process in processes:
        with suppress(psutil.Error):
            sockets = process.net_connections("tcp")
            found |= {(s.laddr.ip, s.laddr.port) for s in sockets if s.status == psutil.CONN_LISTEN}
    return found


def _is_running(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _accepts_connections(host: str, port: int) -> bool:
    loopback = "::1" if ":" in host else "127.0.0.1"
    with suppress(OSError), socket.create_connection((loopback, port), timeout=1):
        return True
    return False
