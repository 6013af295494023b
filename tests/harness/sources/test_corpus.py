"""Every download in this file goes to a loopback server."""

import hashlib
import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

import afterfold
from afterfold import InputError
from afterfold.analysis.groups import get_cluster
from afterfold.sources import corpus
from afterfold.sources.corpus_files import BASE_URL_VARIABLE, CorpusFile, list_corpus_files
from afterfold.sources.protocol import SourceOptions
from afterfold.sources.registry import load_sources
from support.transcripts import (
    Compact,
    FileEdit,
    FileRead,
    Prompt,
    encode_pi,
    make_code,
    write_records,
)


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """Three compacted transcripts of two repositories, and one that was never compacted."""
    root, requests, files, paths = tmp_path / "mirror", [], [], []
    for index, repository in enumerate(["team/shop", "team/shop", "solo/tool", "solo/tool"]):
        text, name = make_code(f"item{index}"), f"logs/session #{index}.jsonl"
        actions = [
            Prompt("Go"),
            FileRead("a", text),
            Compact(f"Summary {index}"),
            FileEdit("a", text),
        ]
        paths.append(write_records(root / repository / "c0ffee" / name, encode_pi(actions)))
        content = paths[-1].read_bytes()
        digest = hashlib.sha256(content).hexdigest()
        files.append(CorpusFile(repository, "c0ffee", name, digest, len(content), int(index < 3)))

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requests.append(self.path)

        def log_error(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=root)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv(BASE_URL_VARIABLE, f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("AFTERFOLD_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(corpus, "list_corpus_files", lambda: files)
        yield SimpleNamespace(files=files, paths=paths, requests=requests)
        server.shutdown()


def load_corpus():
    return load_sources(["real"], SourceOptions(65_536))


def test_shipped_list_pins_each_file():
    files = list_corpus_files()
    assert len({file.name for file in files}) == len(files) == 66
    assert sum(file.compactions > 0 for file in files) == 59
    assert all(re.fullmatch("[0-9a-f]{104}", file.commit + file.sha256) for file in files)


def test_suite_is_clustered_by_repository(mirror, tmp_path):
    run = afterfold.run("real", backends=["compaction-only"], out=tmp_path / "out", quiet=True)
    clusters = {scored.cell.key.scenario: get_cluster(scored.cell) for scored in run.scored}
    assert clusters == {file.name: file.repository for file in mirror.files[:3]}
    assert set(run.cells.status) == {"ok"}


def test_file_is_downloaded_again_only_if_its_cached_copy_is_damaged(mirror):
    versions = [source.version for source in load_corpus()]
    assert len(mirror.requests) == 3
    mirror.files[0].cache_path.write_text("damaged")
    assert [source.version for source in load_corpus()] == versions
    assert mirror.requests[3:] == ["/team/shop/c0ffee/logs/session%20%230.jsonl"]


def test_missing_or_changed_file_is_skipped_and_not_cached(mirror):
    missing, changed, intact, _ = mirror.files
    mirror.paths[0].unlink()
    mirror.paths[1].write_bytes(mirror.paths[1].read_bytes() + b"\n")
    (source,) = load_corpus()
    assert source.notices == [
        "Transcripts with probes: 1 of 3. Probes: 1.",
        f"Skipped {missing.name}: the download failed (HTTP status 404).",
        f"Skipped {changed.name}: the download failed (its SHA-256 differs from the listed one).",
    ]
    assert list(intact.cache_path.parent.iterdir()) == [intact.cache_path]


def test_no_available_file_is_an_input_error(mirror):
    for path in mirror.paths:
        path.unlink()
    with pytest.raises(InputError, match=f"404.*set {BASE_URL_VARIABLE} to a mirror"):
        load_corpus()


@pytest.mark.parametrize("url", ["file:///tmp", "127.0.0.1", "http://127.0.0.1:port", "http://["])
def test_invalid_base_url_is_an_input_error(mirror, monkeypatch, url):
    monkeypatch.setenv(BASE_URL_VARIABLE, url)
    with pytest.raises(InputError, match=f"{BASE_URL_VARIABLE} must be"):
        load_corpus()
