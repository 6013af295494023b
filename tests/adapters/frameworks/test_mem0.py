import re
from dataclasses import replace
from datetime import timedelta

import pytest

from afterfold.backends.environments import get_prefix
from afterfold.backends.selection import choose_backends
from afterfold.conformance.suite import AT, MemoryDriver
from afterfold_adapters import Event, ToolCall
from afterfold_adapters.frameworks.mem0 import SPEC
from support.frameworks import ModelSuite, VerbatimSuite
from support.upstream import get_prompt

pytestmark = pytest.mark.framework

NO_BM25 = "No keyword search: Qdrant/bm25 could not be fetched at install time."


def build_reply(request):
    """Extracts the new lines that say "remember" or hold something like a server's name."""
    new = get_prompt(request).rpartition("## New Messages")[2].partition("\n## ")[0]
    lines = re.findall(r"^(?:user: |assistant: )?(.*(?:[Rr]emember|[a-z]-\d{4}).*)$", new, re.M)
    return {"memory": [{"id": str(n), "text": line} for n, line in enumerate(lines)]}


def build_backend_with_bm25_cache(directory):
    (backend,) = choose_backends(["mem0"])
    variables = {**SPEC.variables, "FASTEMBED_CACHE_PATH": str(directory)}
    return replace(backend, name=directory.name, spec=replace(SPEC, variables=variables))


def write_bm25_stub(directory):
    """The model is only lists of stop words. These are empty."""
    source = next(get_prefix(choose_backends(["mem0"])[0]).glob("lib/*/*/fastembed/sparse/bm25.py"))
    languages = re.search(r"supported_languages = \[(.*?)\]", source.read_text(), re.S)[1]
    model, revision = directory / "models--Qdrant--bm25", "0" * 40
    (model / "refs").mkdir(parents=True)
    (model / "refs" / "main").write_text(revision)
    (snapshot := model / "snapshots" / revision).mkdir(parents=True)
    for name in ["config.json", *(f"{name}.txt" for name in re.findall(r"\w+", languages))]:
        (snapshot / name).touch()


class TestVerbatim(VerbatimSuite):
    backend = "mem0"

    def test_stores_chunks_and_overrides_the_default_limit(self, driver):
        texts = [f"Queue {n} of the mail relay\nhas {n * 7} workers." for n in range(30)]
        driver.add_events(*(Event("user", text, AT) for text in texts))
        assert sorted(driver.worker.contents()) == sorted(texts)
        assert len(driver.worker.search("mail relay queue", 100)) == 30
        assert len(driver.worker.search("mail relay queue", 7)) == 7

    def test_tie_order_is_independent_of_random_ids(self, worker):
        """The embedding model ignores case, so these texts all score the same."""
        text = "the mail relay is slow"
        spellings = [text[:n].upper() + text[n:] for n in (0, 1, 2, 3, 5, 6, 7, 8)]
        orders = []
        for _ in range(2):
            driver = MemoryDriver(worker)
            driver.add_events(*(Event("user", spelling, AT) for spelling in spellings))
            orders.append(driver.retrieve_text("mail relay"))
            worker.close()
        assert orders[0] == orders[1]

    @pytest.mark.parametrize("fetched", [False, True])
    def test_searches_by_keyword_or_reports_the_missing_model(self, pool, tmp_path, fetched):
        near = "The mail service is down."
        named = "Lunch is at noon. Bring plates, chairs, bread and soup to the zorbl outage party."
        others = [f"The garden has {n} apple trees." for n in range(40)]
        if fetched:
            write_bm25_stub(tmp_path)
        with pool.lease_worker(build_backend_with_bm25_cache(tmp_path)) as worker:
            driver = MemoryDriver(worker)
            driver.add_events(*(Event("user", text, AT) for text in [near, named, *others]))
            hits = worker.search("email zorbl outage", 1)
            assert worker.notes() == ([] if fetched else [NO_BM25])
            assert hits == [named if fetched else near]


class TestModel(ModelSuite):
    backend = "mem0"
    build_reply = staticmethod(build_reply)

    def test_shows_the_model_what_a_tool_was_given(self, driver):
        content = "The cache runs on the server plover-8120."
        call = ToolCall("call_1", "write", {"path": "notes.md", "content": content})
        driver.add_events(
            Event("assistant", "", AT, (call,)), Event("tool", "Written.", AT, (call,))
        )
        assert "plover-8120" in driver.retrieve_text("Which server runs the cache?")

    def test_tells_the_model_the_date_of_the_events(self, driver, upstream):
        at = AT + timedelta(days=3)
        driver.worker.add([Event("user", "We moved to snipe-3391 yesterday.", at)])
        prompt = get_prompt(upstream.chat_log[-1].request)
        assert re.search(rf"## Observation Date\s+{at:%Y-%m-%d}", prompt)

    def test_carries_no_recent_message_into_another_cell(self, worker, upstream):
        MemoryDriver(worker).add_message("The first cell speaks of quince.")
        worker.close()
        MemoryDriver(worker).add_message("The second cell speaks of medlars.")
        prompt = get_prompt(upstream.chat_log[-1].request)
        assert "medlars" in prompt
        assert "quince" not in prompt

    def test_links_entities_with_spacy(self, driver, upstream):
        driver.add_message("Remember that Marta Lindqvist owns the server rook-5527.")
        embedded = [entry.request["input"] for entry in upstream.log if entry.path == "embeddings"]
        assert any("Marta Lindqvist" in texts for texts in embedded)

    def test_passes_its_options_on(self, pool, upstream):
        variant = "mem0,instructions=Keep every port.,max_tokens=777,threshold=0.99"
        with pool.lease_worker(choose_backends([variant])[0]) as worker:
            driver = MemoryDriver(worker)
            driver.add_message("Remember that the proxy runs on the server wren-6034.")
            assert "wren-6034" not in driver.retrieve_text("Which server runs the proxy?")
            assert len(worker.contents()) == 1
        request = upstream.chat_log[-1].request
        assert "Keep every port." in get_prompt(request)
        assert request["max_tokens"] == 777
