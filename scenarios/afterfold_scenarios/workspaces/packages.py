"""Pinned npm releases: downloaded once, verified by hash and cached."""

import os
import shutil
import subprocess
import tarfile
from functools import lru_cache
from hashlib import sha256
from http.client import HTTPException
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import urlopen

from afterfold_scenarios.cache import get_cache_directory
from afterfold_scenarios.errors import ScenarioError
from afterfold_scenarios.format.fields import Package, Release
from afterfold_scenarios.workspaces.snapshot import FileChange, Snapshot

DEFAULT_REGISTRY = "https://registry.npmjs.org"
TIMEOUT_SECONDS = 120
MAX_FILE_BYTES = 2**17
_SOURCE_SUFFIXES = (".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs")
# npm's own defaults would send an update check and an audit request, and write log files.
_NPM_OPTIONS = (
    *("--ignore-scripts", "--no-update-notifier", "--no-audit", "--no-fund"),
    *("--logs-max=0", "--fetch-retries=0", "--loglevel=error"),
)


@lru_cache(8)
def load_package(package: Package) -> Snapshot:
    """Return the source files of the first release, and the changes that lead to the second.

    Raises:
        ScenarioError: A release is not cached and cannot be downloaded, or has the wrong hash.
    """
    before, after = (_read_sources(package, each) for each in (package.before, package.after))
    changes = [FileChange(path, text) for path, text in after.items() if before.get(path) != text]
    return Snapshot(before, changes)


def _read_sources(package: Package, release: Release) -> dict[str, str]:
    """The archive is read in memory: none of its paths reaches the file system."""
    sources = {}
    try:
        with tarfile.open(fileobj=BytesIO(fetch_archive(package.name, release))) as archive:
            for member in archive:
                path = member.name.partition("/")[2]
                is_source = path.startswith(f"{package.source_directory.rstrip('/')}/")
                is_source &= path.endswith(_SOURCE_SUFFIXES) and member.size <= MAX_FILE_BYTES
                if is_source and member.isfile() and (file := archive.extractfile(member)):
                    sources[path] = file.read().decode(errors="replace").replace("\r\n", "\n")
    except (tarfile.TarError, EOFError):
        raise ScenarioError(f"{package.name}@{release.version} is not a tar archive.") from None
    if not sources:
        raise ScenarioError(
            f"{package.name}@{release.version} has no JavaScript or TypeScript files in "
            f"'{package.source_directory}'. Set `source_directory`."
        )
    return dict(sorted(sources.items()))


def fetch_archive(name: str, release: Release) -> bytes:
    """Return the verified archive of a release, from the cache or else from the registry."""
    file_name = f"{name.removeprefix('@').replace('/', '-')}-{release.version}.tgz"
    path = get_cache_directory() / "workspaces" / file_name
    try:
        if path.is_file() and sha256(content := path.read_bytes()).hexdigest() == release.sha256:
            return content
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=path.parent) as directory:
            download = Path(directory, file_name)
            _download_archive(name, release.version, download)
            content = download.read_bytes()
            if (digest := sha256(content).hexdigest()) != release.sha256:
                raise ValueError(f"its SHA-256 is {digest}, expected {release.sha256}")
            download.replace(path)
    except (OSError, ValueError, HTTPException, subprocess.TimeoutExpired) as error:
        raise ScenarioError(
            f"Cannot download the workspace {name}@{release.version}: {str(error).rstrip('.')}. "
            f"Check the network and the npm registry setting, or copy the archive to {path}."
        ) from None
    return content


def _download_archive(name: str, version: str, destination: Path) -> None:
    """npm applies the user's registry, proxy and login settings. Node is not required, though."""
    if npm := shutil.which("npm"):
        command = [npm, "pack", f"{name}@{version}", f"--pack-destination={destination.parent}"]
        result = subprocess.run(
            [*command, *_NPM_OPTIONS],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=TIMEOUT_SECONDS,
        )
        if result.returncode:
            raise OSError(" ".join(result.stderr.splitlines()[:3]) or "npm pack failed")
        return
    url = f"{_get_registry().rstrip('/')}/{name}/-/{name.rpartition('/')[2]}-{version}.tgz"
    with urlopen(url, timeout=TIMEOUT_SECONDS) as response:
        destination.write_bytes(response.read())


def _get_registry() -> str:
    variables = {name.lower(): value for name, value in os.environ.items()}
    if registry := variables.get("npm_config_registry"):
        return registry
    config = Path(variables.get("npm_config_userconfig") or Path.home() / ".npmrc")
    for line in config.read_text(encoding="utf-8").splitlines() if config.is_file() else ():
        key, _, value = line.partition("=")
        if key.strip() == "registry":
            return value.strip(" \t\"'")
    return DEFAULT_REGISTRY
