"""FalkorDB as a child process. falkordblite's own launcher starts a daemon that outlives it."""

import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from afterfold_adapters.services.process import run_server

_BIN_DIRECTORY = Path(sys.prefix) / "falkordb" / "redislite" / "bin"


@contextmanager
def run_falkordb(directory: Path) -> Iterator[dict[str, str]]:
    """Start FalkorDB on a Unix socket in `directory`, and yield the client's arguments."""
    # Relative, because a socket's path may be only about 100 bytes long.
    socket, password = os.path.relpath(directory / "socket"), secrets.token_hex(16)
    config_file = directory / "redis.conf"
    config_file.write_text(
        f"port 0\nunixsocket {socket}\nunixsocketperm 700\nrequirepass {password}\n"
        'save ""\nloglevel warning\n'
    )
    command = [
        _BIN_DIRECTORY / "redis-server",
        config_file,
        "--loadmodule",
        _BIN_DIRECTORY / "falkordb.so",
    ]
    with run_server(list(map(str, command)), Path(socket).exists):
        yield {"unix_socket_path": socket, "password": password}
