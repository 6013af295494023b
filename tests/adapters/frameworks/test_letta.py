import json
import os
import re
import subprocess
from datetime import UTC, datetime
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import psutil
import pytest

import afterfold_adapters
from afterfold.backends.environments import get_prefix, install_environment
from afterfold.backends.selection import choose_backends
from afterfold.backends.variables import build_worker_variables
from afterfold.backends.worker import BackendError
from afterfold.conformance.suite import AT, MemoryDriver
from afterfold.runner.model_access import create_endpoint
from afterfold.runner.pool import open_worker_pool
from afterfold_adapters import Event
from support.frameworks import ModelSuite, VerbatimSuite, create_scripted_models
from support.scripts import build_three_sessions, run_cell
from support.upstream import ToolCalls, Upstream, get_prompt

pytestmark = pytest.mark.framework

SERVER_NAME = r"\b[a-z]+-\d{4}\b"


def build_reply(request):
    """Files each new message in one call: a rule in a block, anything else in the archive."""
    tools = [tool["function"]["name"] for tool in request.get("tools") or []]
    if not tools:
        return "The earlier messages have been filed."
    last_message = get_prompt({"messages": request["messages"][-1:]})
    lines = [line for line in last_message.splitlines() if re.search(f"{SERVER_NAME}|Always", line)]
    if request["messages"][-1]["role"] == "tool" or not lines:
        done = ToolCalls([("memory_finish_edits", {})])
        return done if "memory_finish_edits" in tools else "Done."
    note = "\n".join(lines)
    if rule := re.search(r"Always .*", note):
        edit = {"label": "project", "new_string": rule[0], "insert_line": -1}
        return ToolCalls([("memory_insert", edit)])
    return ToolCalls([("archival_memory_insert", {"content": note})])


def get_json(url, key=None):
    with urlopen(Request(url, headers={"Authorization": f"Bearer {key}"})) as reply:
        return json.load(reply)


class TestVerbatim(VerbatimSuite):
    backend = "letta"

    def test_searches_by_meaning_and_past_the_default_page(self, driver):
        """With no embedder Letta matches substrings, and with no `top_k` it gives five hits."""
        texts = [f"Invoice {number} was paid." for number in range(120)]
        driver.add_events(
            *(Event("user", text, AT) for text in [*texts, "The kitten sleeps all day."])
        )
        hits = driver.worker.search("a drowsy cat", 100, at=AT)
        assert len(hits) == 100
        assert "kitten" in hits[0]
        assert len(driver.worker.contents()) == 121

    def test_server_requires_a_password_that_is_not_logged(self, driver):
        sockets = psutil.Process(driver.worker._process.pid).net_connections("tcp")
        (port,) = (s.laddr.port for s in sockets if s.status == psutil.CONN_LISTEN)
        with pytest.raises(HTTPError, match="401"):
            get_json(f"http://127.0.0.1:{port}/v1/agents/")
        assert "password" not in driver.worker.log


class TestModel(ModelSuite):
    backend = "letta"
    build_reply = staticmethod(build_reply)

    def test_blocks_are_standing_text_without_the_persona(self, driver):
        assert driver.worker.standing_text() == ""
        driver.add_message("Always indent with tabs.")
        standing = driver.worker.standing_text()
        assert standing == "<project>\nAlways indent with tabs.\n</project>"

    def test_prompts_show_only_the_scripts_clock(self, driver, upstream):
        upstream.log.clear()
        driver.add_message("Remember that the mail relay runs on stilt-4408.")
        driver.add_message("Always indent with tabs.")
        prompt = get_prompt(upstream.chat_log[-1].request)
        assert "The human block" in prompt, "Letta's own description of it is lost"
        assert "recompiled: 2024-03-14 10:30" in prompt
        assert f"{datetime.now(UTC):%Y-%m-%d}" not in prompt

    def test_a_message_larger_than_its_window_is_read_to_the_end(self, driver, upstream):
        upstream.log.clear()
        log = "the worker finished a page of the queue\n" * 6000
        driver.add_message(f"{log}Remember that the archive job runs on crane-7726.")
        assert "crane-7726" in driver.retrieve_text("Which server runs the archive job?")
        assert max(entry.input_tokens for entry in upstream.chat_log) < 40_000, "no compaction"

    def test_sleep_time(self, pool, upstream):
        upstream.log.clear()
        files = run_cell(pool, "letta,sleep_time=true", build_three_sessions())
        assert [probe.recalled for probe in files.probes] == [True] * 3
        assert "memory_rethink" in json.dumps(upstream.chat_log[-1].request["tools"])


_OWN_SERVER = """
import sys
from afterfold_adapters.frameworks.letta.server import run_letta_server
with run_letta_server() as (url, password):
    print(url, password, file=open(sys.argv[1], "w"), flush=True)
    sys.stdin.read()
"""


class TestTheUsersOwnServer:
    @pytest.fixture(scope="class")
    @classmethod
    def pool(cls):
        with (
            Upstream(build_reply) as upstream,
            open_worker_pool(create_scripted_models(upstream)) as pool,
        ):
            yield pool

    @pytest.fixture(scope="class")
    @classmethod
    def server(cls, pool, tmp_path_factory):
        """A Letta with models of its own, which no worker started."""
        (backend,) = choose_backends(["letta"])
        install_environment(backend)
        prefix, home = get_prefix(backend), tmp_path_factory.mktemp("home")
        endpoint = create_endpoint(pool.access.gateway, pool.access.gateway.register_caller())
        variables = build_worker_variables(backend.spec, endpoint, prefix, home)
        variables["PYTHONPATH"] = str(Path(afterfold_adapters.__file__).parents[1])
        read_end, write_end = os.pipe()
        with (
            subprocess.Popen(
                [prefix / "bin" / "python", "-c", _OWN_SERVER, f"/dev/fd/{write_end}"],
                stdin=subprocess.PIPE,
                pass_fds=[write_end],
                env=variables,
                cwd=home,
            ),
            os.fdopen(read_end) as lines,
            pytest.MonkeyPatch.context() as patch,
        ):
            os.close(write_end)
            url, key = lines.readline().split()
            patch.setenv("LETTA_API_KEY", key)
            yield url, key

    @staticmethod
    def list_resources(url, key):
        kinds = ("agents", "archives", "blocks")
        return {kind: {item["id"] for item in get_json(f"{url}/v1/{kind}/", key)} for kind in kinds}

    @pytest.mark.parametrize("sleep_time", ["false", "true"])
    def test_deletes_only_what_it_created(self, pool, server, sleep_time):
        url, key = server
        handles = "model=openai-proxy/scripted,embedding=openai/text-embedding-3-small"
        (another,) = choose_backends([f"letta,url={url},{handles},name=another"])
        with pool.lease_worker(another) as worker:
            external_driver = MemoryDriver(worker)
            external_driver.add_message("Remember that the mail relay runs on stilt-4408.")
            assert psutil.Process(worker._process.pid).children() == [], "it started PostgreSQL"
            before = self.list_resources(url, key)
            backend = f"letta,url={url},{handles},sleep_time={sleep_time}"
            files = run_cell(pool, backend, build_three_sessions())
            assert [probe.recalled for probe in files.probes] == [True] * 3, files.cell.reason
            assert self.list_resources(url, key) == before
            assert "stilt-4408" in external_driver.retrieve_text(
                "Which server runs the mail relay?"
            )
            worker.close()
        assert not any(self.list_resources(url, key).values())

    def test_refuses_to_run_with_no_embedder(self, pool, server):
        url, key = server
        (backend,) = choose_backends([f"letta,url={url}"])
        with (
            pool.lease_worker(backend) as worker,
            pytest.raises(BackendError, match="embedding=HANDLE"),
        ):
            MemoryDriver(worker)
        assert not any(self.list_resources(url, key).values())
