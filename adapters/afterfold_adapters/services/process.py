"""A server as a child process."""

import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

HOST = "127.0.0.1"
_POLL_INTERVAL_S = 0.1
_STOP_TIMEOUT_S = 2


def find_free_port() -> int:
    """Return a loopback TCP port that is currently unused."""
    with socket.socket() as listener:
        listener.bind((HOST, 0))
        return int(listener.getsockname()[1])


def wait_until(is_ready: Callable[[], bool], process: subprocess.Popen[bytes], name: str) -> None:
    """Poll until `is_ready` returns True, ignoring `OSError`. The harness enforces the timeout.

    Raises:
        RuntimeError: `process`, called `name` in the message, exited first.
    """
    while process.poll() is None:
        with suppress(OSError):
            if is_ready():
                return
        time.sleep(_POLL_INTERVAL_S)
    raise RuntimeError(f"{name} exited with code {process.returncode} before it was ready")


@contextmanager
def run_server(
    command: Sequence[str | Path],
    is_ready: Callable[[], bool],
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
) -> Iterator[subprocess.Popen[bytes]]:
    """Start `command`, yield its process once `is_ready` returns True, and stop it on exit.

    The server shares the worker's log and process group, which the harness kills.

    Raises:
        RuntimeError: The server exited before it was ready.
    """
    process = subprocess.Popen(command, stdin=subprocess.DEVNULL, env=env, cwd=cwd)
    try:
        wait_until(is_ready, process, "The server")
        yield process
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(_STOP_TIMEOUT_S)
        process.kill()
        process.wait()
