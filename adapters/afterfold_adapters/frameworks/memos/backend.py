"""The `memos` backend: one memory cube on a MemOS REST server."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import ClassVar

from afterfold_adapters import Event, MemoryBackend, Setup
from afterfold_adapters.frameworks.memos.client import Client, Json
from afterfold_adapters.frameworks.memos.server import run_memos_server

_BUCKETS = ("text_mem", "pref_mem", "tool_mem", "skill_mem")
_DETAIL_FIELDS = ("preference", "procedure", "experience")
"""Preferences, skills and tool trajectories keep their content in these fields."""


class MemOS(MemoryBackend):
    client: ClassVar[Client]

    @classmethod
    @contextmanager
    def serve(cls, setup: Setup) -> Iterator[None]:
        if url := setup.options["url"]:
            cls.client = Client(url, os.environ.get("MEMOS_KEY", ""))
            yield
        else:
            with run_memos_server(setup) as cls.client:
                yield

    def __init__(self, setup: Setup) -> None:
        self.cube, self.options = setup.namespace, setup.options
        self.extracts = setup.track == "model"
        self._has_extracted = False
        self._written_ids: set[str] = set()

    def add(self, events: Sequence[Event]) -> None:
        if self.extracts:
            self._extract_memories(
                [_build_message(event) for event in events if event.full_text.strip()]
            )
            return
        # One at a time: MemOS joins the messages of one request into windows of its own.
        for chunk in (chunk for event in events for chunk in event.chunks):
            if not self._write_messages([{"type": "text", "text": chunk}], "fast"):
                raise RuntimeError("MemOS reported success but stored nothing: no embedding?")

    def search(self, query: str, limit: int) -> Sequence[str]:
        if not query.strip():
            return []
        reply = self.client.post(
            "search",
            query=query,
            user_id=self.cube,
            readable_cube_ids=[self.cube],
            top_k=limit,
            relativity=self.options["relativity"],
            dedup=self.options["dedup"],
        )
        ranked = sorted(
            self._select_own_memories(reply), key=lambda memory: -memory["metadata"]["relativity"]
        )
        return _format_memories(ranked)[:limit]

    def contents(self) -> Sequence[str]:
        return _format_memories(self._list_memories())

    def count(self) -> int | None:
        return len(self.contents()) if self.extracts else None

    def notes(self) -> Sequence[str]:
        memories, notes = self._list_memories(), []
        if raw_count := sum(map(_is_raw_fallback, memories)):
            notes.append(f"Left out {raw_count} raw passages that it stored when its model failed.")
        if lost_count := len(self._written_ids - {memory["id"] for memory in memories}):
            notes.append(f"It does not hold {lost_count} memories that it reported as stored.")
        if self.options["url"]:
            notes.append("Your own server: its version, models and storage are as you set them.")
        return notes

    def close(self) -> None:
        # By id: deleting by user reports failure even when it works.
        if ids := [memory["id"] for memory in self._list_memories()]:
            self.client.post("delete_memory", writable_cube_ids=[self.cube], memory_ids=ids)

    def _extract_memories(self, messages: list[Json]) -> None:
        if messages and self._write_messages(messages, "fine") and not self._has_extracted:
            self._has_extracted = bool(self.count())
            if not self._has_extracted:
                raise RuntimeError("MemOS stored raw text because its model call failed")

    def _write_messages(self, messages: list[Json], mode: str) -> bool:
        stored = self.client.post(
            "add",
            user_id=self.cube,
            writable_cube_ids=[self.cube],
            messages=messages,
            async_mode="sync",
            mode=mode,
        )
        self._written_ids |= {memory["memory_id"] for memory in stored}
        return bool(stored)

    def _list_memories(self) -> list[Json]:
        return self._select_own_memories(
            self.client.post("get_memory", mem_cube_id=self.cube, user_id=self.cube)
        )

    def _select_own_memories(self, reply: Json) -> list[Json]:
        """Deduplicate, and drop other users' memories: some MemOS stores ignore the cube."""
        cubes = [cube for bucket in _BUCKETS for cube in reply.get(bucket, [])]
        memories = {memory["id"]: memory for cube in cubes for memory in cube["memories"]}
        return [m for m in memories.values() if m["metadata"].get("user_id") == self.cube]


def _build_message(event: Event) -> Json:
    # Without a time, MemOS puts the server's clock in its prompts.
    message: Json = {"role": event.role, "chat_time": f"{event.at:%Y-%m-%d %H:%M:%S}"}
    if event.role == "tool":
        return message | {"content": event.full_text, "tool_call_id": event.calls[0].id}
    calls = [
        {
            "id": call.id,
            "type": "function",
            "function": {
                "name": call.name,
                "arguments": json.dumps(call.arguments, ensure_ascii=False),
            },
        }
        for call in event.calls
    ]
    return message | {"content": event.text} | ({"tool_calls": calls} if calls else {})


def _is_raw_fallback(memory: Json) -> bool:
    """When its model call fails, MemOS stores the input as if the model had extracted it."""
    text, metadata = memory["memory"], memory["metadata"]
    return (
        metadata.get("background") == text
        and metadata.get("key") == text[:10]
        and not metadata["tags"]
    )


def _format_memories(memories: list[Json]) -> list[str]:
    return [_format_memory(memory) for memory in memories if not _is_raw_fallback(memory)]


def _format_memory(memory: Json) -> str:
    lines = [memory["memory"]]
    for detail in filter(None, map(memory["metadata"].get, _DETAIL_FIELDS)):
        lines += detail if isinstance(detail, list) else [detail]
    return "\n".join(map(str, lines))
