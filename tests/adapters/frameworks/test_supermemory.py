"""The real SDKs against a fake server. Set SUPERMEMORY_LIVE_URL and its key to try a real one."""

import json
import os
import re
import shlex
import subprocess
import tarfile
from contextlib import contextmanager
from pathlib import Path
from urllib.request import Request, urlopen

import pytest
from uv import find_uv_bin

from afterfold.backends.environments import get_prefix, install_environment
from afterfold.backends.selection import choose_backends
from afterfold.conformance import Conformance
from afterfold.conformance.suite import AT, MemoryDriver
from afterfold.gateway.models import Models
from afterfold.runner.pool import open_worker_pool
from afterfold_adapters import Event
from afterfold_adapters.frameworks.supermemory import KEY_VARIABLE, PROGRAM, SPEC
from support.frameworks import VerbatimSuite, create_scripted_models
from support.scripts import build_three_sessions, run_cell
from support.upstream import Upstream

pytestmark = pytest.mark.framework

FAKE = Path(__file__).with_name("supermemory_fake.py")
KEY = "sm_fake-key_0123"


@pytest.fixture(scope="module")
def fake_command(request):
    """The OpenAPI file comes from the SDK's source distribution, and stays in pytest's cache."""
    (backend,) = choose_backends(["supermemory"])
    install_environment(backend)
    python = get_prefix(backend) / "bin" / "python"
    cache = request.config.cache.mkdir(f"supermemory-{backend.version}")
    openapi, tools = cache / "openapi.json", cache / "tools"
    if not openapi.exists():
        install = [find_uv_bin(), "pip", "install", "-q", f"--python={python}", f"--target={tools}"]
        subprocess.run([*install, "pip", "jsonschema"], check=True)
        download = [python, tools / "pip", "download", "-q", "--no-deps", "--no-binary=supermemory"]
        subprocess.run([*download, f"supermemory=={backend.version}"], cwd=cache, check=True)
        name = f"supermemory-{backend.version}"
        with tarfile.open(cache / f"{name}.tar.gz") as source:
            openapi.write_bytes(source.extractfile(f"{name}/fern/openapi.json").read())
    start = ["env", f"PYTHONPATH={tools}", str(python), str(FAKE)]
    return lambda generation, *extra: [*start, generation, str(openapi), *extra]


@contextmanager
def put_on_path(command, directory):
    (directory / PROGRAM).write_text(f"#!/bin/sh\nexec {shlex.join(command)}\n")
    (directory / PROGRAM).chmod(0o755)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(directory), prepend=os.pathsep)
        yield


@pytest.fixture(scope="module")
def scripted_track():
    with Upstream() as upstream:
        yield create_scripted_models(upstream)


class TestLocalServer(VerbatimSuite):
    backend = "supermemory"

    @pytest.fixture(scope="class")
    @classmethod
    def models(cls, fake_command, tmp_path_factory):
        with put_on_path(fake_command("v5"), tmp_path_factory.mktemp("bin")):
            yield Models()

    def test_its_embeddings_are_metered(self, driver):
        driver.add_message("The cache is on plover-3318.")
        assert [call.kind for call in driver.worker.caller.calls] == ["embedding"] * 2


class TestOlderLocalServer(Conformance):
    backend = "supermemory"
    test_leaves_no_process_or_port = None  # the same process as above

    @pytest.fixture(scope="class")
    @classmethod
    def models(cls, fake_command, scripted_track, tmp_path_factory):
        with put_on_path(fake_command("v4"), tmp_path_factory.mktemp("bin")):
            yield scripted_track


@pytest.mark.parametrize(("option", "status"), [("", "failed"), (",allow_lan=true", "ok")])
def test_server_on_another_address_needs_allow_lan(
    fake_command, scripted_track, tmp_path, option, status
):
    with (
        put_on_path(fake_command("v5", "127.0.0.2"), tmp_path),
        open_worker_pool(scripted_track) as pool,
    ):
        cell = run_cell(pool, f"supermemory{option}", build_three_sessions()).cell
    assert cell.status == status
    assert option or "listens on 127.0.0.2" in cell.reason


class FakeServerClient:
    def __init__(self, url, generation):
        self.url, self.generation = url, generation
        self.backend = f"supermemory,url={url},timeout=2"

    def update_state(self, **changes):
        with urlopen(Request(f"{self.url}/fake", json.dumps(changes).encode())) as reply:
            return json.load(reply)


class TestTheUsersServer:
    @pytest.fixture(scope="class", params=["v5", "v4"])
    @classmethod
    def server(cls, request, fake_command):
        with subprocess.Popen(fake_command(request.param), stdout=subprocess.PIPE) as process:
            try:
                url = re.search(r"http\S+", process.stdout.readline().decode())[0]
                yield FakeServerClient(url, request.param)
            finally:
                process.terminate()

    @pytest.fixture
    def fake(self, server, monkeypatch):
        """Whatever a test does, the contract is kept and nothing is left on the server."""
        monkeypatch.setenv(KEY_VARIABLE, KEY)
        server.update_state(mode=None, requests=[], violations=[])
        yield server
        assert (server.update_state()["violations"], server.update_state()["documents"]) == ([], {})

    @pytest.fixture(scope="class")
    @classmethod
    def pools(cls, scripted_track):
        with open_worker_pool(Models()) as verbatim, open_worker_pool(scripted_track) as model:
            yield {"verbatim": verbatim, "model": model}

    @pytest.fixture
    def driver(self, fake, pools):
        with pools["verbatim"].lease_worker(choose_backends([fake.backend])[0]) as worker:
            yield MemoryDriver(worker)

    @pytest.mark.parametrize("track", ["verbatim", "model"])
    def test_waits_for_slow_processing(self, fake, pools, track):
        fake.update_state(mode="slow")
        files = run_cell(pools[track], f"{fake.backend},memories_only=true", build_three_sessions())
        assert [probe.recalled for probe in files.probes] == [True] * 3, files.cell.reason
        assert files.cell.spend is None
        assert any("SDK 3" in note for note in files.cell.notes) == (fake.generation == "v4")

    @pytest.mark.parametrize(
        ("mode", "status", "cause"),
        [
            ("failed", "failed", "failed to process every document"),
            ("stuck", "failed", "still queued after 2 s"),
            ("stuck dreaming", "failed", "still dreaming after 2 s"),
            ("malformed", "failed", "holds no results"),
            ("broken", "failed", "the disk is full"),
            ("no memories", "invalid", "extracted nothing"),
        ],
    )
    def test_a_fault_gives_its_cause_and_no_score(self, fake, pools, mode, status, cause):
        fake.update_state(mode=mode)
        cell = run_cell(pools["model"], fake.backend, build_three_sessions()).cell
        assert cell.status == status
        assert cause in cell.reason
        assert sum(line.endswith("/batch") for line in fake.update_state()["requests"]) == 1

    def test_a_wrong_key_is_named(self, fake, pools, monkeypatch):
        monkeypatch.setenv(KEY_VARIABLE, "sm_wrong")
        cell = run_cell(pools["model"], f"{fake.backend},name=wrong", build_three_sessions()).cell
        assert f"refused the key. Check {KEY_VARIABLE}" in cell.reason

    def test_the_profile_is_its_standing_text(self, fake, pools):
        with pools["model"].lease_worker(choose_backends([fake.backend])[0]) as worker:
            MemoryDriver(worker).add_message("Remember that tabs are banned.")
            assert worker.standing_text() == "- tabs are banned."

    def test_partial_loss_is_counted(self, driver):
        driver.add_events(*(Event("user", text, AT) for text in ["kept", "UNREADABLE", "REFUSED"]))
        assert "kept" in driver.retrieve_text("kept")
        assert "It failed to process 2 of 3 documents." in driver.worker.notes()

    def test_sends_event_times_and_nothing_that_would_be_fetched(self, fake, driver):
        driver.add_events(Event("user", f"{fake.url}/page", AT))
        (document,) = fake.update_state()["documents"].values()
        assert (document["content"], document["date"]) == (f"Link: {fake.url}/page", AT.isoformat())

    def test_keeps_within_the_limits_of_a_request(self, fake, driver):
        driver.add_events(*(Event("user", f"shard {n}", AT) for n in range(650)))
        assert len(driver.worker.search("shard", 500)) == 100
        contents = driver.worker.contents()
        assert len(contents) == 650 if fake.generation == "v5" else contents is None


@pytest.mark.parametrize(
    ("url", "key", "step"),
    [("", "", PROGRAM), ("", KEY, "url=URL"), ("http://127.0.0.1:6767", "", f"Set {KEY_VARIABLE}")],
)
def test_is_skipped_with_the_step_to_take(monkeypatch, tmp_path, url, key, step):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv(KEY_VARIABLE, key)
    assert step in SPEC.get_skip_reason("verbatim", SPEC.options | {"url": url})


@pytest.mark.skipif(
    "SUPERMEMORY_LIVE_URL" not in os.environ, reason="SUPERMEMORY_LIVE_URL is unset"
)
class TestLive(Conformance):
    backend = f"supermemory,url={os.environ.get('SUPERMEMORY_LIVE_URL')}"
    test_leaves_no_process_or_port = None


class TestLiveWithExtraction(TestLive):
    @pytest.fixture(scope="class")
    @classmethod
    def models(cls, scripted_track):
        """The server uses its own model."""
        return scripted_track
