import re
import stat
from datetime import timedelta
from pathlib import Path

import psutil
import pytest

from afterfold.conformance.suite import AT
from afterfold_adapters import Event
from afterfold_adapters.frameworks.graphiti import SPEC
from support.frameworks import ModelSuite, VerbatimSuite, delete_recordings
from support.scripts import build_three_sessions, run_cell
from support.upstream import get_prompt

pytestmark = pytest.mark.framework

VALUE = re.compile(r"\b[A-Za-z][A-Za-z-]*-\d{2,}\b", re.ASCII)


def extract_section(request, name):
    return re.search(rf"<{name}>\n(.*?)\n</{name}>", get_prompt(request), re.S)[1].strip()


def build_reply(request):
    """Each line that holds a value like heron-2209 is a fact between the project and the value."""
    schema_name = request["response_format"]["json_schema"]["name"]
    if schema_name == "EdgeTimestamps":
        return {"valid_at": extract_section(request, "REFERENCE TIME"), "invalid_at": None}
    if schema_name == "EdgeDuplicate":
        replaces = "no longer" in extract_section(request, "NEW FACT")
        return {"duplicate_facts": [], "contradicted_facts": [0] * replaces}
    if schema_name == "NodeResolutions":
        return {"entity_resolutions": []}
    if schema_name == "SummarizedEntities":
        return {"summaries": []}
    lines = extract_section(request, "CURRENT.MESSAGE").splitlines()
    facts = {value: line[:300] for line in lines for value in VALUE.findall(line)}
    if schema_name == "ExtractedEntities":
        names = ["project", *facts] if facts else []
        return {"extracted_entities": [{"name": name, "entity_type_id": 0} for name in names]}
    edge = {"source_entity_name": "project", "relation_type": "USES"}
    return {"edges": [edge | {"target_entity_name": v, "fact": f} for v, f in facts.items()]}


def search_hits(driver, query):
    return driver.worker.search(query, 100, at=AT)


class TestVerbatim(VerbatimSuite):
    backend = "graphiti"

    def test_keeps_chinese(self, driver):
        """Kept, but found only by a spaced word, as its departures say."""
        driver.add_message("記：備份伺服器的名稱是 egret-9053，放在台北機房。")
        assert "備份伺服器的名稱是 egret-9053" in driver.retrieve_text("egret")
        assert driver.retrieve_text("備份伺服器的名稱是什麼？") == ""

    def test_stores_the_chunks_and_calls_no_model(self, driver):
        driver.add_message("The cache is on plover-3318.")
        stored = driver.worker.contents()
        assert sorted(stored) == ["Noted.", "The cache is on plover-3318."]
        assert driver.worker.caller.calls == []

    def test_limit_overrides_the_default_of_ten_hits(self, driver):
        driver.add_events(*(Event("user", f"Shard {n} is healthy.", AT) for n in range(150)))
        assert len(search_hits(driver, "Which shard is healthy?")) == 100

    @pytest.mark.parametrize(
        "query", ["a", "", "cache) | @group_id:*", 'the "cache\\', "cache _ __ _x", "cache’s — «x»"]
    )
    def test_query_syntax_is_escaped(self, driver, query):
        driver.add_message("The cache is on plover-3318.")
        assert set(search_hits(driver, query)) <= {"The cache is on plover-3318."}
        assert search_hits(driver, "cache") == ["The cache is on plover-3318."]

    def test_a_long_query_still_finds(self, driver):
        driver.add_message("The cache is on plover-3318.")
        assert search_hits(driver, "cache " + " ".join(f"word{n}" for n in range(200)))

    def test_the_database_has_a_private_socket_and_no_port(self, driver):
        children = psutil.Process().children(recursive=True)
        (server,) = [child for child in children if child.name() == "redis-server"]
        (socket,) = Path(server.cwd()).glob("*/socket")
        assert stat.S_IMODE(socket.stat().st_mode) == 0o700
        assert server.net_connections("inet") == []


class TestModel(ModelSuite):
    backend = "graphiti"
    build_reply = staticmethod(build_reply)
    hang_timeout = 3  # it would wait at least 15 s between its tries at truncated JSON

    def test_a_replaced_fact_is_shown_with_the_times_of_the_events(self, driver):
        update_time = AT + timedelta(days=2)
        driver.add_message("The queue runs on rail-1001.")
        driver.add_events(
            Event("user", "The queue no longer runs there, but on rail-2002.", update_time)
        )
        hits = search_hits(driver, "Where does the queue run?")
        assert f"user: The queue runs on rail-1001. ({AT} - {update_time})" in hits
        assert any("rail-2002" in hit and f"({update_time} - present)" in hit for hit in hits)

    def test_facts_lead_and_episodes_come_last(self, driver):
        driver.add_message("The queue runs on rail-1001.")
        first, *_, last = search_hits(driver, "Where does the queue run?")
        assert first.endswith(" - present)")
        assert last == "user: The queue runs on rail-1001.\nassistant: Noted."

    def test_a_search_asks_no_chat_model(self, driver):
        driver.add_message("The queue runs on rail-1001.")
        driver.worker.caller.take_calls()
        assert search_hits(driver, "Where does the queue run?")
        assert [call for call in driver.worker.caller.calls if call.kind == "chat"] == []

    def test_episodes_do_not_hide_that_nothing_was_extracted(self, pool, upstream, monkeypatch):
        monkeypatch.setattr(
            upstream, "generate_reply", lambda _: {"extracted_entities": [], "edges": []}
        )
        delete_recordings()
        cell = run_cell(pool, self.backend, build_three_sessions()).cell
        delete_recordings()
        assert (cell.status, "extracted nothing" in cell.reason) == ("invalid", True)

    def test_its_options_still_find_the_facts(self, pool):
        variant = "graphiti,episode_per_message=true,facts_only=true"
        files = run_cell(pool, variant, build_three_sessions())
        assert [probe.recalled for probe in files.probes] == [True] * 3


def test_old_glibc_is_named_in_the_skip_reason(monkeypatch):
    monkeypatch.setattr("sys.platform", "linux")
    monkeypatch.setattr("platform.libc_ver", lambda: ("glibc", "2.31"))
    assert "glibc 2.35" in SPEC.get_skip_reason("verbatim", SPEC.options)
