"""Runs PostgreSQL until standard input closes, then deletes its files.

Run by path, outside the worker's process group: a PostgreSQL that was killed with that group
would leave its shared memory behind. The first line of input is the password.
"""

import json
import os
import pwd
import select
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

_SETTINGS = {
    "unix_socket_directories": "",
    "dynamic_shared_memory_type": "mmap",
    "fsync": "off",
    "synchronous_commit": "off",
    "full_page_writes": "off",
    "wal_level": "minimal",
    "max_wal_senders": "0",
    "max_wal_size": "128MB",
    "log_checkpoints": "off",
    "io_method": "sync",
    # Statistics gathered at an arbitrary time change query plans, and with them the order of ties.
    "autovacuum": "off",
}
_INITDB = (
    *("--auth=scram-sha-256", "--pwfile=password", "--no-sync", "--encoding=UTF8"),
    *("--locale=C", "--locale-provider=builtin", "--builtin-locale=C.UTF-8"),
)


def _list_postgres_files(prefix: Path) -> set[str]:
    """Return the server's programs, libraries and data, from conda's package records."""
    records = (json.loads(file.read_bytes()) for file in prefix.glob("conda-meta/*.json"))
    packages = {record["name"]: record for record in records}
    files, required = {"bin/initdb", "bin/postgres"}, ["postgresql", "pgvector"]
    for name in required:
        if package := packages.pop(name, None):
            required += [dependency.split()[0] for dependency in package["depends"]]
            has_data = name in ("postgresql", "libpq", "pgvector", "tzdata")
            for file in package["files"]:
                is_library = file.startswith("lib/") and (".so" in file or ".dylib" in file)
                if is_library or (has_data and file.startswith("share/")):
                    files.add(file)
    return files


def _copy_for_nobody(prefix: Path, directory: Path) -> dict[str, Any]:
    """PostgreSQL refuses root, and `nobody` cannot enter root's cache, so it gets a copy."""
    nobody = pwd.getpwnam("nobody")
    # conda writes the prefix into the programs. Padding with slashes keeps their layout.
    old = bytes(prefix)
    new = bytes(directory).ljust(len(old), b"/")
    if len(new) > len(old):
        sys.exit(f"As root, PostgreSQL must be installed in a longer path than {prefix}")
    for file in _list_postgres_files(prefix):
        source, copy = prefix / file, directory / file
        copy.parent.mkdir(parents=True, exist_ok=True)
        if source.is_symlink():
            copy.symlink_to(source.readlink())
        else:
            copy.write_bytes(source.read_bytes().replace(old, new))
            copy.chmod(0o700)
    for path in [*directory.rglob("*"), directory]:  # the top last, so only root has access
        os.chown(path, nobody.pw_uid, nobody.pw_gid, follow_symlinks=False)
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def main() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    # A shell's background jobs ignore this, and so would a server that is still starting.
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)
    prefix, user, address = Path(sys.argv[1]), sys.argv[2], sys.argv[3:]
    password = input()
    is_root = os.geteuid() == 0
    # Not under TMPDIR: it is private to the worker, and removed with the worker.
    with tempfile.TemporaryDirectory(prefix="afterfold-pg-", dir="/tmp") as name:
        directory = Path(name)
        (directory / "password").write_text(password)
        account = _copy_for_nobody(prefix, directory) if is_root else {}
        programs = (directory if is_root else prefix) / "bin"
        process_options = {
            "cwd": directory,
            "env": {"TZ": "UTC"},
            "stdin": subprocess.DEVNULL,
            **account,
        }
        initdb = [str(programs / "initdb"), "-D", "data", "-U", user, *_INITDB]
        subprocess.run(initdb, check=True, stdout=subprocess.DEVNULL, **process_options)
        settings = [f"--{key}={value}" for key, value in _SETTINGS.items()]
        command = [str(programs / "postgres"), "-D", "data", *address, *settings]
        with subprocess.Popen(command, **process_options) as server:
            try:
                while server.poll() is None:
                    if select.select([sys.stdin], [], [], 0.5)[0]:
                        return
            finally:
                server.send_signal(signal.SIGQUIT)  # immediate shutdown, with no checkpoint
        sys.exit(server.returncode)


if __name__ == "__main__":
    main()
