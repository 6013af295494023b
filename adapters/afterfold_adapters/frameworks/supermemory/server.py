"""The user's `supermemory-server` program, with an empty store and the gateway for its models."""

import os
import re
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager

import psutil

from afterfold_adapters import Setup
from afterfold_adapters.frameworks.supermemory import KEY_VARIABLE, PROGRAM
from afterfold_adapters.services.process import HOST, find_free_port, run_server

_KEY = re.compile(r"\b(sm_[\w-]+)[^\w-]")


@contextmanager
def run_local_server(setup: Setup) -> Iterator[tuple[str, str]]:
    """Start the server, and yield its URL and the key that it prints on first start.

    Raises:
        RuntimeError: It exits, times out, or listens beyond loopback without `allow_lan`.
    """
    port, output_file = find_free_port(), setup.folder / "stdout.txt"
    timeout = setup.options["timeout"]
    deadline = time.monotonic() + timeout

    def read_key() -> str:
        match = _KEY.search(re.sub(r"\x1b\[[\d;]*m", "", output_file.read_text(errors="replace")))
        return match[1] if match else ""

    def is_ready() -> bool:
        if time.monotonic() > deadline:
            raise RuntimeError(f"{PROGRAM} printed no key or did not answer in {timeout:g} s")
        socket.create_connection((HOST, port)).close()
        return bool(read_key())

    command = ["/bin/sh", "-c", 'exec "$0" >"$1"', PROGRAM, str(output_file)]
    with run_server(command, is_ready, _build_variables(setup, port), setup.folder) as server:
        if not setup.options["allow_lan"] and (host := _find_external_address(server.pid)):
            raise RuntimeError(
                f"{PROGRAM} listens on {host}, where other machines may reach it, so it was"
                " stopped. Behind a firewall, use -b supermemory,allow_lan=true."
            )
        yield f"http://{HOST}:{port}", read_key()


def _build_variables(setup: Setup, port: int) -> dict[str, str]:
    """The gateway's address and key are already in the worker's `OPENAI_` variables."""
    gateway = setup.gateway
    return {name: value for name, value in os.environ.items() if name != KEY_VARIABLE} | {
        "HOST": HOST,
        "SUPERMEMORY_HOST": HOST,
        "PORT": str(port),
        "SUPERMEMORY_DATA_DIR": str(setup.folder / "data"),
        "OPENAI_MODEL": gateway.chat_model or "none",
        "SUPERMEMORY_EMBEDDING_PROVIDER": "openai",
        "SUPERMEMORY_EMBEDDING_BASE_URL": gateway.base_url,
        "SUPERMEMORY_EMBEDDING_MODEL": gateway.embedding_model,
        "SUPERMEMORY_EMBEDDING_DIMENSIONS": str(gateway.embedding_dimensions),
    }


def _find_external_address(pid: int) -> str | None:
    """Some releases listen on every interface, regardless of configuration."""
    server = psutil.Process(pid)
    sockets = [s for p in [server, *server.children(recursive=True)] for s in p.net_connections()]
    hosts = [str(s.laddr.ip) for s in sockets if s.status == psutil.CONN_LISTEN]
    return next((host for host in hosts if host not in (HOST, "::1")), None)
