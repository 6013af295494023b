"""A temporary PostgreSQL with pgvector, from the backend's own environment."""

import os
import secrets
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from afterfold_adapters.services.process import HOST, find_free_port, wait_until

CONDA = ("postgresql=18", "pgvector=0.8")
_SUPERVISOR = Path(__file__).with_name("postgres_supervisor.py")


@dataclass(frozen=True)
class Database:
    """Connection parameters. `prefix` is the environment that holds the client programs."""

    prefix: Path
    port: int
    password: str = field(repr=False)
    host: str = HOST
    user: str = "afterfold"
    database: str = "postgres"

    @property
    def url(self) -> str:
        return f"postgresql://{self.user}:{self.password}@{self.host}:{self.port}/{self.database}"

    def run(self, client: str, *arguments: str) -> str:
        """Run `client`, such as `psql`, and return its output. The password is not in argv."""
        login = ["-h", self.host, "-p", str(self.port), "-U", self.user, "-d", self.database]
        command = [str(self.prefix / "bin" / client), *login, *arguments]
        variables = {"PGPASSWORD": self.password, "PSQLRC": os.devnull}
        return subprocess.check_output(command, env=variables, text=True)


@contextmanager
def postgres(prefix: Path = Path(sys.prefix)) -> Iterator[Database]:
    """Start an empty database from `prefix`. It is deleted however this process exits."""
    database = Database(prefix, find_free_port(), secrets.token_hex(16))
    address = ["-h", database.host, "-p", str(database.port)]

    def accepts_connections() -> bool:
        login = ["-U", database.user, "-d", database.database]
        return subprocess.call([prefix / "bin" / "pg_isready", "-q", *address, *login], env={}) == 0

    # Leaving the block closes the supervisor's stdin, which stops it, and waits for it.
    with subprocess.Popen(
        [sys.executable, "-I", _SUPERVISOR, prefix, database.user, *address],
        stdin=subprocess.PIPE,
        bufsize=0,
        start_new_session=True,
    ) as supervisor:
        assert supervisor.stdin
        supervisor.stdin.write(f"{database.password}\n".encode())
        wait_until(accepts_connections, supervisor, "PostgreSQL")
        database.run("psql", "-c", "CREATE EXTENSION vector")
        yield database
