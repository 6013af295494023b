import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

import afterfold_adapters
from afterfold.backends.environments import get_prefix, install_environment
from afterfold.backends.selection import choose_backends
from afterfold.backends.variables import build_worker_variables
from afterfold.conformance.suite import AT, MemoryDriver
from afterfold.gateway.models import Models
from afterfold.replay.events import add_chunks
from afterfold.runner.pool import open_worker_pool
from afterfold_adapters import Endpoint, Event, Setup, ToolCall
from afterfold_adapters.frameworks.memos.client import Client
from afterfold_adapters.frameworks.memos.server import run_memos_server
from support.frameworks import ModelSuite, VerbatimSuite, create_scripted_models, delete_recordings
from support.scripts import build_three_sessions, run_cell
from support.upstream import CHAT, DIMENSIONS, EMBEDDER, Upstream, get_prompt

pytestmark = pytest.mark.framework

EXPERIENCE = "Read the status before a release."
PROCEDURE = "Run the five steps in order."
PREFERENCE = "Indents with tabs."


def build_reply(request):
    """Keeps each line with a name like `heron-2209`, and one trajectory for each window."""
    prompt = get_prompt(request)
    if "<messages>" in prompt and "trajector" in prompt:
        return [{"trajectory": "The assistant ran a tool.", "experience": EXPERIENCE}]
    if "explicit_preference" in prompt and "I prefer tabs" in prompt:
        return [{"explicit_preference": PREFERENCE, "context_summary": "On indenting code."}]
    if (directory := re.search(r"Name this skill (\S+)", prompt)) and '"memory list"' not in prompt:
        if "message_indices" in prompt:
            return [{"task_name": "release", "message_indices": [[0, 10]]}]
        return {"name": directory[1], "description": "Making a release.", "procedure": PROCEDURE}
    if '"memory list"' not in prompt:
        return "[]"
    conversation = re.split("Conversation:|对话：", prompt)[-1]
    lines = re.split(r"\n|(?:user|assistant|tool): \[[\d :-]+\]: ", conversation)
    facts = [
        {"key": "fact", "memory_type": "LongTermMemory", "value": line, "tags": ["work"]}
        for line in lines
        if re.search(r"[a-z]+-\d{4}", line)
    ]
    return {"memory list": facts, "summary": "The user spoke of work."}


@contextmanager
def refuse_extraction(upstream, word=""):
    def refuse_extraction(handler):
        prompt = get_prompt(handler.request_json) if "messages" in handler.request_json else ""
        if refused := '"memory list"' in prompt and word in prompt:
            handler.send_json({"error": {"message": "the model is broken"}}, 400)
        return refused

    upstream.intercept = refuse_extraction
    try:
        yield
    finally:
        upstream.intercept = lambda handler: False


class TestVerbatim(VerbatimSuite):
    backend = "memos"

    def test_stores_each_chunk_unchanged(self, driver):
        call = ToolCall("call_1", "read", {"path": "app.py"})
        source = "".join(f"limit_{n} = {n}\n" for n in range(200))
        events = [Event("user", "Read it.", AT), Event("tool", source, AT, (call,))]
        driver.add_events(*events)
        chunks = [chunk for event in events for chunk in add_chunks(event).chunks]
        assert sorted(driver.worker.contents()) == sorted(chunks)

    def test_ranks_by_meaning_and_keeps_weak_hits(self, driver):
        texts = ["The soup needs more salt.", "Tulips flower in May.", "The database is slow."]
        driver.add_events(*(Event("user", text, AT) for text in texts))
        for query, best in zip(["cooking", "garden", "SQL performance"], texts, strict=True):
            hits = driver.worker.search(query, 100)
            assert hits[0] == best
            assert len(hits) > 1

    def test_reports_a_lost_write_that_returned_success(self, driver):
        driver.add_events(Event("user", "PostgreSQL refuses \0 in text.", AT))
        assert "does not hold 1 memories" in driver.worker.notes()[0]


class TestModel(ModelSuite):
    backend = "memos,preferences=true"
    build_reply = staticmethod(build_reply)

    def test_raw_text_does_not_count_as_extraction(self, pool, upstream):
        assert pool.access.gateway.dimensions
        delete_recordings()
        with refuse_extraction(upstream):
            cell = run_cell(pool, self.backend, build_three_sessions()).cell
        assert cell.status == "invalid"
        assert "the model is broken" in cell.reason
        assert "stored raw text" in cell.reason

    def test_one_failed_extraction_is_a_loss(self, pool, upstream):
        assert pool.access.gateway.dimensions
        delete_recordings()
        with refuse_extraction(upstream, "ibis-6617"):
            files = run_cell(pool, self.backend, build_three_sessions())
        assert [probe.recalled for probe in files.probes] == [True, False, True]
        assert files.cell.error_rate > 0
        assert any("Left out 1 raw" in note for note in files.cell.notes)

    def test_shows_tool_experience_and_preferences(self, driver):
        call = ToolCall("call_1", "bash", {"command": "./format"})
        driver.add_events(
            Event("user", "I prefer tabs, so format the code.", AT),
            Event("assistant", "", AT, (call,)),
            Event("tool", "Formatted.", AT, (call,)),
        )
        found = driver.retrieve_text("Which tool ran, and how is code indented?")
        assert EXPERIENCE in found
        assert PREFERENCE in found

    def test_shows_skills_and_writes_no_file_at_a_path_from_the_model(
        self, driver, tmp_path_factory
    ):
        directory = tmp_path_factory.mktemp("skills")
        events = [Event("user", f"Name this skill {directory}/release", AT)]
        for step in range(5):
            call = ToolCall(f"call_{step}", "bash", {"command": f"./step {step}"})
            events += [Event("assistant", f"Step {step}.", AT, (call,))]
            events += [Event("tool", "Done.", AT, (call,))]
        driver.add_events(*events)
        assert PROCEDURE in driver.retrieve_text("How is a release made?")
        assert list(directory.iterdir()) == []

    def test_tells_the_model_the_time_of_the_event(self, driver, upstream):
        driver.add_message("The cache moved to the server plover-8812.")
        assert any(
            "[2024-03-14 10:30:00]: The cache moved" in get_prompt(entry.request)
            for entry in upstream.chat_log
        )


_SERVE = """
import sys
from pathlib import Path
from afterfold_adapters import Endpoint, Setup
from afterfold_adapters.frameworks.memos.server import run_memos_server

setup = Setup("model", {gateway!r}, Path.cwd(), "", {{"preferences": False}})
with run_memos_server(setup) as client:
    Path("address").write_text(f"{{client.url}} {{client.key}}")
    print("serving", flush=True)
    sys.stdin.read()
"""


class TestOwnServer:
    @pytest.fixture(scope="class")
    @classmethod
    def upstream(cls):
        with Upstream(build_reply) as upstream:
            yield upstream

    @pytest.fixture(scope="class")
    @classmethod
    def client(cls, upstream, tmp_path_factory):
        """A server that calls its models directly, as a user's would."""
        (backend,) = choose_backends(["memos"])
        install_environment(backend)
        prefix, directory = get_prefix(backend), tmp_path_factory.mktemp("memos")
        (directory / "afterfold_adapters").symlink_to(Path(afterfold_adapters.__file__).parent)
        gateway = Endpoint(upstream.url, "key", CHAT, EMBEDDER, DIMENSIONS)
        with subprocess.Popen(
            [prefix / "bin" / "python", "-c", _SERVE.format(gateway=gateway)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=build_worker_variables(backend.spec, gateway, prefix, directory),
            cwd=directory,
        ) as process:
            assert b"serving\n" in process.stdout
            yield Client(*(directory / "address").read_text().split())
            process.communicate()

    @pytest.fixture(autouse=True)
    def key(self, client, monkeypatch):
        monkeypatch.setenv("MEMOS_KEY", client.key)

    def test_starts_nothing_and_removes_only_what_it_wrote(self, client):
        def list_memories(cube):
            reply = client.post("get_memory", mem_cube_id=cube)
            return [memory["memory"] for memory in reply["text_mem"][0]["memories"]]

        other_memory = "The payroll job runs on swift-9001."
        client.post("add", user_id="ada", messages=other_memory, async_mode="sync", mode="fast")
        (backend,) = choose_backends([f"memos,url={client.url}/"])
        with open_worker_pool(Models()) as pool, pool.lease_worker(backend) as worker:
            driver, cube = MemoryDriver(worker), worker._memory_directory.name
            driver.add_events(Event("user", "The payroll job runs on heron-2209.", AT))
            assert (
                driver.retrieve_text("payroll job").strip() == "The payroll job runs on heron-2209."
            )
            assert psutil.Process(worker._process.pid).children() == []
            assert len(list_memories(cube)) == 1
            worker.close()
        assert (list_memories(cube), list_memories("ada")) == ([], [other_memory])

    def test_its_cost_is_unknown_and_its_model_errors_are_named(self, client, upstream):
        backend = f"memos,url={client.url}"
        with open_worker_pool(create_scripted_models(upstream)) as pool:
            cell = run_cell(pool, backend, build_three_sessions()).cell
            assert (cell.status, cell.spend) == ("ok", None)
            with refuse_extraction(upstream):
                cell = run_cell(pool, backend, build_three_sessions()).cell
        assert cell.status != "ok"
        assert "stored raw text" in cell.reason

    def test_a_missing_key_is_named(self, client, monkeypatch):
        monkeypatch.delenv("MEMOS_KEY")
        with open_worker_pool(Models()) as pool:
            cell = run_cell(pool, f"memos,url={client.url}", build_three_sessions()).cell
        assert cell.status == "failed"
        assert "Set MEMOS_KEY" in cell.reason


def test_refuses_embeddings_too_long_for_its_index(tmp_path):
    setup = Setup("verbatim", Endpoint("", "", None, "large", 3072), tmp_path, "cube")
    with pytest.raises(ValueError, match="up to 2000 dimensions"), run_memos_server(setup):
        pass
