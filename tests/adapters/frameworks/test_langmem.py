import re

import pytest

from afterfold.backends.selection import choose_backends
from afterfold.conformance.suite import AT, MemoryDriver
from afterfold.replay.memory import MeteredMemory
from afterfold.runner.pool import open_worker_pool
from afterfold_adapters import Event, ToolCall
from support.frameworks import ModelSuite, VerbatimSuite
from support.upstream import ToolCalls, get_prompt

pytestmark = pytest.mark.framework


def extract_facts(session):
    """The lines that say "remember" or hold something like a server's name."""
    return re.findall(r"^.*(?:[Rr]emember|[a-z]-\d{4}\b(?!-)).*$", session, re.M)


def build_reply(request):
    """Plays the background manager, which patches on "Correction:", or the agent with the tools."""
    prompt, tools = get_prompt(request), [tool["function"]["name"] for tool in request["tools"]]
    if "manage_memory" in tools:
        facts = extract_facts(prompt) if request["messages"][-1]["role"] == "user" else []
        return ToolCalls(("manage_memory", {"content": fact}) for fact in facts) or "Done."
    session = re.search(r"<session_\S+>(.*)</session_", prompt, re.S)[1]
    if correction := re.search(r"Correction: (.*)", session):
        patch = {
            "json_doc_id": re.search(r"<instance id=(\w+)", prompt)[1],
            "planned_edits": "Replace it.",
            "patches": [{"op": "replace", "path": "/content", "value": correction[1]}],
        }
        return ToolCalls([("PatchDoc", patch)])
    return (
        ToolCalls(("Memory", {"content": fact}) for fact in extract_facts(session))
        or "Nothing new."
    )


class TestVerbatim(VerbatimSuite):
    backend = "langmem"

    def test_stores_chunks_and_overrides_the_default_limit(self, driver):
        texts = [f'Queue "{n}" of the mail relay\nhas {n * 7} workers.' for n in range(15)]
        driver.add_events(*(Event("user", text, AT) for text in texts))
        assert driver.worker.contents() == texts
        assert len(driver.worker.search("mail relay queue", 100)) == 15
        assert len(driver.worker.search("mail relay queue", 7)) == 7


class TestModel(ModelSuite):
    backend = "langmem"
    build_reply = staticmethod(build_reply)

    def test_shows_the_model_the_date_and_what_a_tool_was_given(self, driver, upstream):
        content = "The cache runs on the server plover-8120."
        call = ToolCall("call_1", "write", {"path": "notes.md", "content": content})
        driver.add_events(
            Event("assistant", "", AT, (call,)), Event("tool", "Written.", AT, (call,))
        )
        assert "plover-8120" in driver.retrieve_text("Which server runs the cache?")
        assert f"{AT:%Y-%m-%d}" in get_prompt(upstream.chat_log[-1].request)

    def test_replays_a_patch_to_a_memory_that_has_another_id(self, pool, upstream):
        corrected, call_counts = "The proxy runs on lark-9917.", []
        for _ in range(2):
            with (
                open_worker_pool(pool.access.models) as run,
                run.lease_worker(*choose_backends(["langmem"])) as worker,
            ):
                driver = MemoryDriver(worker)
                driver.add_message("The proxy runs on wren-6034.")
                driver.add_message(f"Correction: {corrected}")
                assert worker.contents() == [corrected]
            call_counts.append(len(upstream.chat_log))
        assert call_counts[0] == call_counts[1]

    def test_raises_when_a_new_memory_cannot_be_embedded(self, worker, upstream):
        def refuse_memories(handler):
            if '"kind"' in "".join(handler.request_json.get("input", [])):
                handler.send_json({"error": {"message": "the embedder is broken"}}, 400)
                return True
            return False

        memory = MeteredMemory(worker, AT, lambda: None)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(upstream, "intercept", refuse_memories)
            memory.add([Event("user", "The queue is on rook-5527.", AT)])
        assert "the embedder is broken" in memory.operations[-1].raised

    def test_passes_its_options_on(self, pool, upstream):
        with pool.lease_worker(
            *choose_backends(["langmem,enable_deletes=true,query_limit=4"])
        ) as worker:
            driver = MemoryDriver(worker)
            driver.add_message("\n".join(f"Job {n} runs on finch-100{n}." for n in range(6)))
            driver.add_message("Which jobs are there?")
        request = upstream.chat_log[-1].request
        assert "RemoveDoc" in [tool["function"]["name"] for tool in request["tools"]]
        assert get_prompt(request).count("<instance id=") == 4


class TestHotPath(ModelSuite):
    backend = "langmem,hot_path=true"
    build_reply = staticmethod(build_reply)

    def test_stops_an_agent_that_never_finishes(self, worker, upstream):
        endless = ToolCalls([("search_memory", {"query": "more"})])
        memory = MeteredMemory(worker, AT, lambda: None)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(upstream, "generate_reply", lambda request: endless)
            memory.add([Event("user", "Keep looking.", AT)])
        assert "GraphRecursionError" in memory.operations[-1].raised
        assert sum(call.kind == "chat" for call in memory.calls) == 12
