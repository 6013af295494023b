"""Run once, at install time: applies Letta's migrations and keeps the result as one SQL file."""

import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path


def main(version: str) -> None:
    sys.path.append(str(Path(__file__).parents[3]))
    from afterfold_adapters.services.postgres import postgres

    python, prefix = [sys.executable, "-I", "-m"], Path(sys.prefix)
    with tempfile.TemporaryDirectory() as folder, postgres() as database:
        download = ["pip", "download", "--no-deps", "--no-binary=letta", f"letta=={version}"]
        subprocess.run([*python, *download], cwd=folder, check=True)
        with tarfile.open(Path(folder, f"letta-{version}.tar.gz")) as release:
            release.extractall(folder, filter="data")
        subprocess.run(
            [*python, "alembic", "upgrade", "head"],
            cwd=Path(folder, f"letta-{version}"),
            env={"HOME": folder, "PATH": os.defpath, "LETTA_PG_URI": database.url},
            check=True,
        )
        database.run("pg_dump", "--no-owner", "--file", str(prefix / "letta-schema.sql"))


if __name__ == "__main__":
    main(sys.argv[1])
