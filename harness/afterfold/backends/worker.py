"""The typed client of a worker: a child process that runs one backend."""

import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from multiprocessing.connection import Pipe
from pathlib import Path
from typing import TypeVar, cast

import afterfold_adapters
from afterfold.backends.child import Host
from afterfold.backends.selection import Backend
from afterfold.backends.variables import build_worker_variables
from afterfold.gateway.calls import Caller
from afterfold_adapters import Endpoint, Event, Setup, Signal, Track

T = TypeVar("T")

START_TIMEOUT_S = 240
LOG_BYTES = 32_768
_CHILD = Path(__file__).with_name("child.py")
_ADAPTERS = Path(afterfold_adapters.__file__).parent
_GRACE_S = 5
_POLL_S = 0.25

# Leads the worker's process group, and kills it when the harness exits, even by `kill -9`.
_GUARD = f"""
trap '' TERM HUP INT
read worker; read _
kill -TERM "$worker"; n=0
while [ $n -lt {_GRACE_S * 10} ] && kill -0 "$worker"; do sleep 0.1; n=$((n+1)); done
kill -TERM 0; sleep 1; rm -rf -- "$1"; kill -KILL 0
"""


class BackendError(Exception):
    """A backend method raised an exception. The worker is still running."""


class WorkerLostError(Exception):
    """The worker exited or timed out."""


class Worker:
    """Starts a process for `backend`, in the environment at `prefix` or else in this one.

    The methods named after those of `MemoryBackend` call them on the open memory, with the
    backend's clock set to `at`. Each raises `BackendError` if the backend raises, and
    `WorkerLostError` if the process exits or exceeds the backend's timeout.
    """

    def __init__(
        self, backend: Backend, prefix: Path | None, track: Track, gateway: Endpoint, caller: Caller
    ) -> None:
        self.backend, self.caller = backend, caller
        self.last_interval = (0.0, 0.0)
        """The monotonic start and end of the latest call, measured inside the process."""
        self._track, self._gateway = track, gateway
        self._scratch = Path(tempfile.mkdtemp(prefix="afterfold-"))
        self._log = b""
        self._started = False
        self._memory_directory: Path | None = None
        self._stop_lock = threading.Lock()
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", _GUARD, "afterfold-guard", self._scratch],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={"PATH": os.environ.get("PATH", os.defpath)},
            process_group=0,
        )
        self._connection, child_connection = Pipe()
        python = prefix / "bin" / "python" if prefix else Path(sys.executable)
        with child_connection:
            self._process = subprocess.Popen(
                [
                    python,
                    "-P",
                    _CHILD,
                    str(child_connection.fileno()),
                    _ADAPTERS,
                    *backend.search_path,
                ],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[child_connection.fileno()],
                env=build_worker_variables(backend.spec, gateway, prefix, self._scratch),
                # Frameworks read a `.env` that they find in the working directory.
                cwd=self._scratch if prefix else None,
                process_group=self._guard.pid,
            )
        assert self._guard.stdin
        os.write(self._guard.stdin.fileno(), b"%d\n" % self._process.pid)
        self._reader = threading.Thread(target=self._read_log_tail, daemon=True)
        self._reader.start()

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    @property
    def log(self) -> str:
        return self._log.decode(errors="replace")

    def open(self, at: datetime) -> None:
        """Create an empty memory. The first call also imports and serves the backend."""
        spec = self.backend.spec
        if not self._started:
            timeout = max(self.backend.timeout_s, START_TIMEOUT_S if spec.environment else 30)
            arguments = (spec.target, self._create_setup(), spec.calls_models)
            try:
                self._call_host(Host.start, *arguments, timeout=timeout)
            except BackendError:
                self.stop()
                raise
            self._started = True
        setup = self._create_setup()
        self._memory_directory = setup.folder
        self._call_host(Host.open, setup, at=at)

    def close(self) -> None:
        """Close the open memory, if there is one, and delete its directory."""
        if self._memory_directory:
            directory, self._memory_directory = self._memory_directory, None
            self._call_host(Host.close)
            shutil.rmtree(directory, ignore_errors=True)

    def add(self, events: Sequence[Event]) -> None:
        self._call_host(Host.add, events, at=events[-1].at if events else None)

    def signal(self, signal: Signal) -> None:
        self._call_host(Host.signal, signal, at=signal.at)

    def settle(self, at: datetime | None = None) -> None:
        self._call_host(Host.settle, at=at)

    def search(self, query: str, limit: int, at: datetime | None = None) -> list[str]:
        return self._call_host(Host.search, query, limit, at=at)

    def standing_text(self, at: datetime | None = None) -> str:
        return self._call_host(Host.standing_text, at=at)

    def contents(self) -> list[str] | None:
        return self._call_host(Host.contents)

    def count(self) -> int | None:
        return self._call_host(Host.count)

    def notes(self) -> list[str]:
        return self._call_host(Host.notes)

    def is_metered(self) -> bool:
        return self._call_host(Host.is_metered)

    def describe_tools(self) -> tuple[bool, str]:
        """Return whether a search is a tool call, and the backend's tool definitions."""
        return self._call_host(Host.describe_tools)

    def get_source_hashes(self) -> dict[str, str]:
        """Return the SHA-256 of each of the backend's own modules, as it was loaded."""
        return self._call_host(Host.get_source_hashes)

    def _call_host(
        self,
        method: Callable[..., T],
        *arguments: object,
        at: datetime | None = None,
        timeout: float = 0,
    ) -> T:
        name = method.__name__
        timeout, idle_seconds = timeout or self.backend.timeout_s, 0.0
        try:
            self._connection.send((name, arguments, at))
            while not self._connection.poll(_POLL_S):
                if not self.alive:
                    raise EOFError
                # Time spent waiting for a model does not count towards the timeout.
                idle_seconds += 0 if self.caller.in_flight else _POLL_S
                if idle_seconds >= timeout:
                    self.stop(grace=0.5)
                    raise WorkerLostError(f"{name}() hung: no answer in {timeout:g} s (--timeout)")
            result, error, self.last_interval = self._connection.recv()
        except (EOFError, OSError):
            self.stop()
            last_line = self.log.strip().rpartition("\n")[2][-200:]
            cause = f"exit code {self._process.returncode}. {last_line}".strip()
            raise WorkerLostError(f"the worker died in {name}() with {cause}") from None
        if error:
            raise BackendError(f"{name}() raised {' '.join(error.split())[:400]}")
        return cast(T, result)

    def stop(self, grace: float = _GRACE_S) -> None:
        """Give the backend `grace` seconds to clean up, then kill its process group."""
        with self._stop_lock:
            if self._guard.returncode is not None:
                return
            self._process.terminate()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(grace)
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._guard.pid, signal.SIGKILL)
            self._process.wait()
            self._guard.communicate()
            self._reader.join(1)
            shutil.rmtree(self._scratch, ignore_errors=True)

    def _create_setup(self) -> Setup:
        namespace = f"afterfold{secrets.token_hex(6)}"
        directory = self._scratch / namespace
        directory.mkdir(parents=True)
        return Setup(self._track, self._gateway, directory, namespace, self.backend.options)

    def _read_log_tail(self) -> None:
        assert self._process.stdout
        with self._process.stdout as output:
            while chunk := os.read(output.fileno(), 65_536):
                self._log = (self._log + chunk)[-LOG_BYTES:]
