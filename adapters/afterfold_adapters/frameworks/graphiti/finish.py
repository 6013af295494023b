"""Puts the FalkorDB of falkordblite's wheel in `falkordb/`, so that nothing is compiled.

The Linux wheel asks for glibc 2.39, but only for its copies of Redis, OpenSSL and OpenMP.
conda-forge's stand in for those, and FalkorDB itself needs 2.35.
"""

import os
import platform
import re
import subprocess
import sys
from pathlib import Path

WHEEL = "falkordblite==0.11.0"


def main() -> None:
    prefix, on_linux = Path(sys.prefix), sys.platform == "linux"
    folder = prefix / "falkordb"
    system = f"{platform.machine()}-manylinux_2_39" if on_linux else "aarch64-apple-darwin"
    install = [os.environ["UV"], "pip", "install", "--quiet", "--no-deps", "--only-binary=:all:"]
    install += [f"--python={sys.executable}", f"--python-platform={system}", f"--target={folder}"]
    variables = os.environ | {"MACOSX_DEPLOYMENT_TARGET": "26.0"}
    subprocess.run([*install, WHEEL], env=variables, check=True)
    if on_linux:
        _replace(folder / "redislite/bin/redis-server", prefix / "bin/redis-server")
        for copy in list(folder.glob("falkordblite.libs/*")):
            # libgomp-135f3c8f.so.1.0.0 is a copy of libgomp.so.1
            _replace(copy, prefix / "lib" / re.sub(r"-\w+(\.so\.\d+).*", r"\1", copy.name))


def _replace(file: Path, ours: Path) -> None:
    file.unlink()
    file.symlink_to(ours.resolve(strict=True))


if __name__ == "__main__":
    main()
