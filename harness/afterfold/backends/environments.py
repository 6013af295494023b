"""A framework's pinned environment, built on first use and cached."""

import asyncio
import hashlib
import os
import shutil
import subprocess
from importlib.metadata import distributions
from pathlib import Path
from typing import IO

from afterfold.backends.selection import Backend
from afterfold.errors import InputError
from afterfold_adapters.spec import Environment
from afterfold_scenarios.cache import get_cache_directory

PYTHON = "3.12"
_READY_MARKER = "afterfold-ready"


class InstallError(Exception):
    """An environment could not be built."""


def get_prefix(backend: Backend) -> Path | None:
    """Return the directory of the backend's environment, or None if it needs none."""
    environment = backend.spec.environment
    if environment is None:
        return None
    recipe = [PYTHON, environment.conda, environment.conda_data, backend.version]
    digest = hashlib.sha256(repr(recipe).encode())
    for file in filter(None, [environment.requirements, environment.finish]):
        digest.update(file.read_bytes())
    return get_cache_directory() / "environments" / f"{backend.spec.name}-{digest.hexdigest()[:12]}"


def is_installed(backend: Backend) -> bool:
    """Return whether the backend's environment is complete or not needed."""
    prefix = get_prefix(backend)
    return prefix is None or (prefix / _READY_MARKER).exists()


def read_installed_versions(prefix: Path) -> dict[str, str]:
    """Return the version of each Python package in the environment at `prefix`."""
    packages = prefix / "lib" / f"python{PYTHON}" / "site-packages"
    return dict(sorted((d.name, d.version) for d in distributions(path=[str(packages)])))


def install_environment(backend: Backend) -> None:
    """Build the backend's environment if it is missing or was interrupted.

    Raises `InputError` if the requested release cannot be resolved, and `InstallError` on any
    other failure.
    """
    import fcntl  # missing on Windows, where backends can still be listed

    prefix, environment = get_prefix(backend), backend.spec.environment
    if prefix is None or environment is None:
        return
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with Path(f"{prefix}.lock").open("w+b") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if is_installed(backend):
            return
        shutil.rmtree(prefix, ignore_errors=True)
        try:
            asyncio.run(_install_conda(environment, prefix))
        except Exception as error:  # rattler's errors share no base class
            raise InstallError(f"conda-forge: {' '.join(str(error).split())}") from None
        pins = environment.requirements
        if backend.version != environment.pinned_version:
            pins = _compile_pins(environment, backend.version, prefix, lock)
        _run_uv(prefix, lock, "pip", "install", "--no-deps", "--compile-bytecode", "-r", pins)
        if environment.finish:
            python = prefix / "bin" / "python"
            _run_command([python, "-I", environment.finish, backend.version], prefix, lock)
        (prefix / _READY_MARKER).touch()


async def _install_conda(environment: Environment, prefix: Path) -> None:
    import rattler

    channels, gateway = ["conda-forge"], rattler.Gateway()
    records = await rattler.solve(
        channels,
        [f"python={PYTHON}", *environment.conda],
        gateway=gateway,
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    for spec in environment.conda_data:
        candidates = await gateway.query(channels, ["noarch"], [spec], recursive=False)
        records.append(max((r for rs in candidates for r in rs), key=lambda record: record.version))
    await rattler.install(records, prefix, show_progress=False)


def _compile_pins(environment: Environment, version: str, prefix: Path, lock: IO[bytes]) -> Path:
    """Write pins for `version` that keep as many of the tested pins as possible."""
    pins, release_file = prefix / "requirements.txt", prefix / "release.txt"
    shutil.copyfile(environment.requirements, pins)
    inputs = environment.requirements.with_suffix(".in")
    release = f"{environment.package}=={version}"
    release_file.write_text(release)
    try:
        # uv reports a missing version clearly only if the release is the first input.
        _run_uv(prefix, lock, "pip", "compile", release_file, inputs, "-o", pins)
    except InstallError as error:
        shutil.rmtree(prefix)
        cause = "there is no such release." if f"no version of {release}" in str(error) else error
        raise InputError(f"Cannot install {environment.package} {version}: {cause}") from None
    return pins


def _run_uv(prefix: Path, lock: IO[bytes], *arguments: str | Path) -> None:
    python = prefix / "bin" / "python"
    _run_command([_find_uv(), *arguments, "--quiet", "--python", python], prefix, lock)


def _find_uv() -> str:
    from uv import find_uv_bin

    return find_uv_bin()


def _run_command(command: list[str | Path], prefix: Path, lock: IO[bytes]) -> None:
    """The command inherits `lock`, so the next run waits for it even if the harness is killed."""
    variables = os.environ | {
        "UV": _find_uv(),
        "HF_HOME": str(prefix / "huggingface"),
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "PATH": f"{prefix / 'bin'}{os.pathsep}{os.environ.get('PATH', os.defpath)}",
    }
    process = subprocess.run(
        command,
        stdin=lock,
        cwd=prefix,
        env=variables,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if process.returncode:
        raise InstallError(" ".join(process.stderr.split())[-400:])
