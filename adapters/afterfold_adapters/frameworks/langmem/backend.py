"""LangMem on LangGraph's in-memory store."""

import asyncio
import sys
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_openai import ChatOpenAI, OpenAIEmbeddings
from langgraph.store.memory import InMemoryStore
from langmem import (
    create_manage_memory_tool,
    create_memory_store_manager,
    create_search_memory_tool,
)
from langmem.utils import get_conversation

from afterfold_adapters import Event, MemoryBackend, Setup

NAMESPACE = ("memories",)
"""Every instance has a store of its own."""

AGENT_PROMPT = (
    "You are the assistant in the coding session below, and will soon lose sight of it. "
    "Use your memory tools to keep what later work will need, then say that you are done."
)
MAX_AGENT_STEPS = 24
"""Twelve rounds of tool calls. LangGraph's own limit would allow thousands."""

# One loop for all instances, because LangChain shares its connections among them.
_LOOP = asyncio.new_event_loop()


class LangMem(MemoryBackend):
    def __init__(self, setup: Setup) -> None:
        gateway, options = setup.gateway, setup.options
        openai = {"base_url": gateway.base_url, "api_key": gateway.api_key}
        # With the length check on, it downloads a vocabulary and sends token ids.
        embeddings = OpenAIEmbeddings(
            model=gateway.embedding_model, check_embedding_ctx_length=False, **openai
        )
        # By default the store embeds a memory's JSON, with its quotes and line breaks escaped.
        fields = ["content"] if setup.track == "verbatim" else None
        self.store = InMemoryStore(
            index={"dims": gateway.embedding_dimensions, "embed": embeddings, "fields": fields}
        )
        self.manage_memory = create_manage_memory_tool(NAMESPACE, store=self.store)
        self.manager = self.agent = None
        if setup.track == "verbatim":
            return
        model = ChatOpenAI(model=gateway.chat_model, **openai)
        if options["hot_path"]:
            from langchain.agents import create_agent

            tools = [self.manage_memory, create_search_memory_tool(NAMESPACE, store=self.store)]
            self.agent = create_agent(model, tools, system_prompt=AGENT_PROMPT)
        else:
            self.manager = create_memory_store_manager(
                model,
                namespace=NAMESPACE,
                store=self.store,
                enable_deletes=options["enable_deletes"],
                query_limit=options["query_limit"],
            )

    def add(self, events: Sequence[Event]) -> None:
        if self.manager:
            # `invoke` searches twice, and reports memories that it failed to store.
            _LOOP.run_until_complete(self.manager.ainvoke({"messages": _build_messages(events)}))
        elif self.agent:
            session = HumanMessage(get_conversation(_build_messages(events)))
            self.agent.invoke({"messages": [session]}, {"recursion_limit": MAX_AGENT_STEPS})
        else:
            for event in events:
                for chunk in event.chunks:
                    self.manage_memory.invoke({"content": chunk})

    def search(self, query: str, limit: int) -> Sequence[str]:
        return _extract_texts(self.store.search(NAMESPACE, query=query, limit=limit))

    def contents(self) -> Sequence[str]:
        return _extract_texts(self.store.search(NAMESPACE, limit=sys.maxsize))

    def notes(self) -> Sequence[str]:
        if self.agent:
            return ["The agent with the memory tools reads each batch afterwards, with our prompt."]
        return []


def _build_messages(events: Sequence[Event]) -> list[Any]:
    """LangMem takes no event time, and its prompt holds no date."""
    return [SystemMessage(f"Today is {events[0].at:%Y-%m-%d}."), *map(_build_message, events)]


def _build_message(event: Event) -> Any:
    if event.role == "user":
        return HumanMessage(event.text)
    if event.role == "tool":
        return ToolMessage(event.text, tool_call_id=event.calls[0].id, name=event.calls[0].name)
    calls = [{"id": c.id, "name": c.name, "args": dict(c.arguments)} for c in event.calls]
    return AIMessage(event.text, tool_calls=calls)


def _extract_texts(items: Sequence[Any]) -> list[str]:
    return [text for item in items if (text := _extract_text(item.value))]


def _extract_text(value: Any) -> str:
    """The tool stores `{"content": text}`, even with no text. The manager wraps that in another."""
    return _extract_text(value.get("content")) if isinstance(value, dict) else str(value or "")
