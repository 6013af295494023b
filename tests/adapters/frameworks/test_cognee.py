"""The real Cognee, on both tracks."""

import re
import socket
import tempfile
from datetime import timedelta

import pytest

from afterfold.conformance.suite import AT, MemoryDriver
from afterfold.replay.events import add_chunks
from afterfold_adapters import Event
from afterfold_adapters.frameworks.cognee import SPEC
from support.frameworks import ModelSuite, VerbatimSuite, delete_recordings
from support.scripts import build_three_sessions, run_cell

pytestmark = pytest.mark.framework

FACTS_PER_CHUNK = 5
VALUE = re.compile(r"\b[a-z]+-\d{4}\b")
SPEAKER = re.compile(r"^\[[-\d :]+\] \w+: ", re.MULTILINE)


def build_reply(request):
    instructions, text = (message["content"] for message in request["messages"])
    if '"title": "KnowledgeGraph"' in instructions:
        return extract_graph(text)
    assert '"title": "ReviewResponse"' in instructions, instructions
    return review_conflicts(text)


def extract_graph(text):
    """A fact joins a line's first words to its value, or to its last word."""
    lines = [line for line in SPEAKER.sub("", text).splitlines() if len(line.split()) > 2]
    lines = sorted(dict.fromkeys(lines), key=lambda line: not VALUE.search(line))
    nodes, edges = {}, []
    for line in lines[:FACTS_PER_CHUNK]:
        words = line.removeprefix("Remember that ").split()
        subject, value = " ".join(words[:3]), [words[-1], *VALUE.findall(line)][-1]
        for name in subject, value:
            nodes[name] = {"id": name, "name": name, "type": "Thing", "description": name}
        ends = {"source_node_id": subject, "target_node_id": value}
        edges.append(ends | {"relationship_name": "has_value", "description": line[:200]})
    return {"nodes": list(nodes.values()), "edges": edges}


def review_conflicts(text):
    """Of competing facts, the one with the latest date is current."""
    conflicts = []
    for section in text.split("\n\n"):
        if competing := re.search(r"^Competing relationships: (.*)", section, re.MULTILINE):
            facts = re.findall(r"^\[(r\d+)\] .* \| (.*) \| .*?([-\d]{10})?\)?$", section, re.M)
            facts = [fact for fact in facts if fact[0] in competing[1].split(", ")]
            *older, latest = sorted(facts, key=lambda fact: fact[2])
            conflicts.append(
                {
                    "about": re.match(r"Subject \[(\w+)", section)[1],
                    "attribute": "value",
                    "kind": "time_varying",
                    "text": f"Since {latest[2]}: {latest[1]}",
                    "current": [latest[0]],
                    "superseded": [fact[0] for fact in older],
                }
            )
    return {"reviewed": re.findall(r"^Subject \[(\w+)", text, re.M), "conflicts": conflicts}


@pytest.fixture(scope="module", autouse=True)
def dotenv_and_proxy(tmp_path_factory):
    """Workers run below a `.env` that would break them, with a proxy that must stay unused."""
    directory = tmp_path_factory.mktemp("cognee")
    (directory / ".env").write_text("VECTOR_DB_PROVIDER=absent\n")
    with socket.create_server(("127.0.0.1", 0)) as proxy, pytest.MonkeyPatch.context() as patch:
        patch.setattr(tempfile, "tempdir", str(directory))
        for name in "http_proxy", "https_proxy":
            patch.setitem(SPEC.variables, name, f"http://127.0.0.1:{proxy.getsockname()[1]}")
        yield
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()


def search_hits(driver, query):
    driver.worker.settle(at=AT)
    return driver.worker.search(query, 100, at=AT)


class BothTracks:
    backend = "cognee"

    def test_never_fetches_a_url_or_path(self, driver, tmp_path):
        file = tmp_path / "notes.txt"
        file.write_text("The vault is on the server shrike-8120.")
        with socket.create_server(("127.0.0.1", 0)) as site:
            texts = [f"http://127.0.0.1:{site.getsockname()[1]}/notes", str(file)]
            for text in texts:
                driver.add_events(Event("user", text, AT))
            result = driver.retrieve_text("Which server holds the vault?")
            site.setblocking(False)
            with pytest.raises(BlockingIOError):
                site.accept()
        assert all(text in result for text in texts)
        assert "shrike-8120" not in result


class TestVerbatim(BothTracks, VerbatimSuite):
    def test_holds_each_chunk_once_and_unchanged(self, driver):
        texts = [f"Step {number}:\r\n\tthe queue\u00a0is  empty" for number in range(30)]
        events = [Event("user", text, AT) for text in [*texts, "%PDF-1.7", "a line\n" * 400]]
        chunks = sorted({chunk for event in events for chunk in add_chunks(event).chunks})
        for _ in range(2):
            driver.add_events(*events)
            assert sorted(search_hits(driver, "Is the queue empty?")) == chunks
        assert sorted(driver.worker.contents()) == chunks


class TestModel(BothTracks, ModelSuite):
    build_reply = staticmethod(build_reply)

    def test_hits_hold_no_question_or_instruction_and_cost_no_chat_call(self, driver, upstream):
        driver.add_message("Remember that the mail relay runs on stilt-4408.")
        upstream.log.clear()
        driver.retrieve_text("Is there a zeppelin?")
        result = driver.retrieve_text("Where does the mail relay run?")
        assert "stilt-4408" in result
        assert not re.search("zeppelin|Where does|(?i:answer)", result)
        assert upstream.chat_log == []

    def test_a_long_passage_does_not_push_the_graph_out_of_the_budget(self, driver):
        log = "the mail relay sent a page\n" * 350
        driver.add_message(f"{log}Remember that the mail relay runs on stilt-4408.")
        result = driver.retrieve_text("Where does the mail relay run?")
        assert len(result) > 8000 > result.index("stilt-4408")

    def test_reviews_conflicts_by_event_date_with_the_same_prompts_each_time(self, worker):
        runs = []
        for _ in range(2):
            driver = MemoryDriver(worker)
            for day, server in enumerate(["heron-2209", "ibis-6617", "tern-5140"]):
                at = AT + timedelta(day)
                lines = [f"The {job} job runs on {server}" for job in ("payroll", "invoice")]
                worker.add([add_chunks(Event("user", "\n".join(lines), at))])
            runs.append(search_hits(driver, "Where does the payroll job run?"))
            worker.close()
        assert "Since 2024-03-16: The payroll job runs on tern-5140" in runs[0][:2]
        assert runs[0] == runs[1]
        assert all(call.replayed for call in worker.caller.calls)

    def test_names_the_model_when_it_retries_well_formed_json(self, pool, upstream, monkeypatch):
        """A node without its required keys is asked for again and again, for 240 s."""
        delete_recordings()
        monkeypatch.setattr(
            upstream, "generate_reply", lambda request: {"nodes": [{"id": "billing"}]}
        )
        cell = run_cell(pool, self.backend, build_three_sessions(), self.hang_timeout).cell
        assert cell.status == "invalid", cell.reason
        assert "wrong keys" in cell.reason
