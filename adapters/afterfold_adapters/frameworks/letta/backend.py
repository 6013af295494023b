"""Letta's server through `letta-client`: one agent with one archive is one memory."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from letta_client import Letta

from afterfold_adapters import Event, MemoryBackend, Setup
from afterfold_adapters.frameworks.letta.agent import TOOLS, build_memory_blocks, format_transcripts
from afterfold_adapters.frameworks.letta.server import run_letta_server

_LIST_LIMIT = 1_000_000
_NORMAL_STOP_REASONS = ("end_turn", "tool_rule", "max_steps")


class LettaServer(MemoryBackend):
    client: Any
    searches_by_tool = True

    @classmethod
    @contextmanager
    def serve(cls, setup: Setup) -> Iterator[None]:
        with ExitStack() as stack:
            url, key = setup.options["url"], os.environ.get("LETTA_API_KEY")
            if not url:
                url, key = stack.enter_context(run_letta_server())
            # Messages are not idempotent, so there are no retries.
            client = Letta(base_url=url, api_key=key, max_retries=0, timeout=None)
            cls.client = stack.enter_context(client)
            yield

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        client, options, embedding = self.client, setup.options, _build_embedding_arguments(setup)
        with ExitStack() as cleanup:
            archive = client.archives.create(name=setup.namespace, **embedding)
            cleanup.callback(client.archives.delete, archive.id)
            if archive.embedding_config is None:  # Letta would search for substrings instead
                raise ValueError("this Letta server has no default embedder; add embedding=HANDLE")
            blocks = build_memory_blocks(options["block_chars"]) if setup.track == "model" else []
            agent = client.agents.create(
                name=setup.namespace,
                agent_type="sleeptime_agent" if options["sleep_time"] else "letta_v1_agent",
                memory_blocks=blocks,
                tools=TOOLS,
                **_build_model_arguments(setup),
                **embedding,
            )
            for block in agent.blocks:
                cleanup.callback(client.blocks.delete, block.id)
            cleanup.callback(client.agents.delete, agent.id)
            client.agents.archives.attach(archive.id, agent_id=agent.id)
            # An archive and blocks outlive their agent, so each is deleted separately.
            self.agent_id, self.archive_id, self.cleanup = agent.id, archive.id, cleanup.pop_all()

    def add(self, events: Sequence[Event]) -> None:
        if self.setup.track == "model":
            # As many characters as the window has tokens: about a quarter of it.
            for text in format_transcripts(events, self.setup.options["context_window"]):
                reply = self.client.agents.messages.create(self.agent_id, input=text)
                if (reason := reply.stop_reason.stop_reason) not in _NORMAL_STOP_REASONS:
                    raise RuntimeError(f"Letta's agent stopped with {reason}")
        elif passages := [
            {"text": chunk, "created_at": event.at.isoformat()}
            for event in events
            for chunk in event.chunks
        ]:
            # Raw, because the reply repeats every vector and the client is slow to parse them.
            create_many = self.client.archives.passages.with_raw_response.create_many
            create_many(self.archive_id, passages=passages)

    def search(self, query: str, limit: int) -> Sequence[str]:
        response = self.client.agents.passages.search(self.agent_id, query=query, top_k=limit)
        if self.setup.track == "verbatim":
            return [hit.content for hit in response.results]
        return [f"[{hit.timestamp[:10]}] {hit.content}" for hit in response.results]

    def standing_text(self) -> str:
        return "\n".join(self._format_blocks())

    def contents(self) -> Sequence[str]:
        reply = self.client.agents.passages.with_raw_response.list(self.agent_id, limit=_LIST_LIMIT)
        return [*self._format_blocks(), *(passage["text"] for passage in reply.json())]

    def count(self) -> int | None:
        return len(self.contents()) if self.setup.track == "model" else None

    def notes(self) -> Sequence[str]:
        options, notes = self.setup.options, []
        if options["url"]:
            notes.append("Your own server ran it, with its own version, models and clock.")
        if options["sleep_time"] and self.setup.track == "model":
            notes.append("A sleep-time agent reads every batch, with no chat agent before it.")
        return notes

    def close(self) -> None:
        self.cleanup.close()

    def _format_blocks(self) -> list[str]:
        """Omit the persona, which instructs Letta's agent and holds no memory."""
        if self.setup.track == "verbatim":
            return []
        blocks = self.client.agents.blocks.list(self.agent_id).items
        written = (b for b in blocks if b.label != "persona" and b.value.strip())
        return sorted(f"<{b.label}>\n{b.value.strip()}\n</{b.label}>" for b in written)


def _build_embedding_arguments(setup: Setup) -> dict[str, Any]:
    if setup.options["url"]:
        return {"embedding": setup.options["embedding"] or None}
    config = {
        "embedding_endpoint_type": "openai",
        "embedding_endpoint": setup.gateway.base_url,
        "embedding_model": setup.gateway.embedding_model,
        "embedding_dim": setup.gateway.embedding_dimensions,
    }
    return {"embedding_config": config}


def _build_model_arguments(setup: Setup) -> dict[str, Any]:
    window = setup.options["context_window"]
    if setup.options["url"] and setup.track == "model":
        return {"model": setup.options["model"] or None, "context_window_limit": window}
    config = {
        "model_endpoint_type": "openai",
        "model_endpoint": setup.gateway.base_url,
        # An agent must name a model, even one that is only searched.
        "model": setup.gateway.chat_model or "unused",
        "context_window": window,
    }
    return {"llm_config": config}
