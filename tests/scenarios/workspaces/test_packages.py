"""Downloads from a registry on loopback."""

import shutil
import tarfile
import threading
from functools import partial
from hashlib import sha256
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from json import dumps

import pytest

from afterfold_scenarios.errors import ScenarioError
from afterfold_scenarios.format.fields import Package, Release
from afterfold_scenarios.workspaces import packages
from afterfold_scenarios.workspaces.snapshot import FileChange


@pytest.fixture
def registry(tmp_path, monkeypatch):
    """Return the registry's directory and URL. The URL is set in a scratch `~/.npmrc`."""
    (directory := tmp_path / "registry").mkdir()
    handler = partial(SimpleHTTPRequestHandler, directory=directory)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{server.server_port}"
        (tmp_path / ".npmrc").write_text(f"registry = {url}/\n")
        for name in ("registry", "userconfig"):
            monkeypatch.delenv(f"npm_config_{name}", raising=False)
            monkeypatch.delenv(f"npm_config_{name}".upper(), raising=False)
        monkeypatch.setenv("HOME", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("AFTERFOLD_CACHE", str(tmp_path / "cache"))
        monkeypatch.chdir(tmp_path)
        yield directory, url
        server.shutdown()


@pytest.fixture
def without_npm(monkeypatch):
    monkeypatch.setenv("PATH", "")


def publish_release(directory, version, files):
    path = directory / f"demo/-/demo-{version}.tgz"
    path.parent.mkdir(parents=True, exist_ok=True)
    files = files | {"package.json": dumps({"name": "demo", "version": version})}
    with tarfile.open(path, "w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(f"package/{name}")
            member.size = len(text)
            archive.addfile(member, BytesIO(text.encode()))
    return Release(version, sha256(path.read_bytes()).hexdigest())


def test_two_releases_give_files_and_changes(registry, without_npm):
    files = {"src/a.ts": "one\n", "src/b.ts": "same\n", "dist/a.js": "built\n"}
    before = publish_release(registry[0], "1.0.0", files)
    after = publish_release(registry[0], "2.0.0", files | {"src/a.ts": "two\r\n"})
    snapshot = packages.load_package(Package("demo", before, after))
    assert snapshot.files == {"src/a.ts": "one\n", "src/b.ts": "same\n"}
    assert snapshot.changes == [FileChange("src/a.ts", "two\n")]


def test_the_cache_works_offline_and_a_damaged_entry_is_replaced(registry, without_npm, tmp_path):
    release = publish_release(registry[0], "1.0.0", {})
    content = packages.fetch_archive("demo", release)
    (tmp_path / "cache/workspaces/demo-1.0.0.tgz").write_bytes(b"damaged")
    assert packages.fetch_archive("demo", release) == content
    shutil.rmtree(registry[0] / "demo")
    assert packages.fetch_archive("demo", release) == content


@pytest.mark.parametrize(("version", "cause"), [("1.0.0", "SHA-256"), ("9.0.0", "404")])
def test_a_failed_download_names_its_cause_and_caches_nothing(
    registry, without_npm, tmp_path, version, cause
):
    publish_release(registry[0], "1.0.0", {})
    with pytest.raises(ScenarioError, match=f"demo@{version}: .*{cause}.*copy the archive to"):
        packages.fetch_archive("demo", Release(version, "0" * 64))
    assert list((tmp_path / "cache/workspaces").iterdir()) == []


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
def test_npm_downloads_from_the_configured_registry(registry):
    directory, url = registry
    release = publish_release(directory, "1.0.0", {})
    manifest = {
        "name": "demo",
        "version": "1.0.0",
        "dist": {"tarball": f"{url}/demo/-/demo-1.0.0.tgz"},
    }
    (directory / "demo/index.html").write_text(
        dumps({"name": "demo", "versions": {"1.0.0": manifest}})
    )
    assert sha256(packages.fetch_archive("demo", release)).hexdigest() == release.sha256
