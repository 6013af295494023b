"""Mem0's open-source library on a local Qdrant."""

import os
import sys
from collections.abc import Sequence
from functools import cache
from typing import Any

import mem0
from fastembed import SparseTextEmbedding

from afterfold_adapters import Event, MemoryBackend, Setup
from afterfold_adapters.frameworks.mem0 import fetch_bm25

# Version 2 renamed the arguments of `search`, and brought keyword search.
IS_V2 = int(mem0.__version__.partition(".")[0]) >= 2

os.environ.setdefault("FASTEMBED_CACHE_PATH", str(fetch_bm25.FOLDER))


class Mem0(MemoryBackend):
    def __init__(self, setup: Setup) -> None:
        self.infer, self.user = setup.track == "model", setup.namespace
        gateway = setup.gateway
        openai = {"openai_base_url": gateway.base_url, "api_key": gateway.api_key}
        llm = openai | {"model": gateway.chat_model, "max_tokens": setup.options["max_tokens"]}
        embedder = openai | {"model": gateway.embedding_model}
        qdrant = {
            "path": str(setup.folder / "qdrant"),
            "embedding_model_dims": gateway.embedding_dimensions,
        }
        self.memory = mem0.Memory.from_config(
            {
                "llm": {"provider": "openai", "config": llm},
                "embedder": {"provider": "openai", "config": embedder},
                "vector_store": {"provider": "qdrant", "config": qdrant},
                "history_db_path": str(setup.folder / "history.db"),
            }
        )
        self.instructions = setup.options["instructions"] or None
        self.threshold = setup.options["threshold"]

    def add(self, events: Sequence[Event]) -> None:
        # Extraction drops `tool` messages and call arguments, so they go in as the assistant's.
        messages = [
            {"role": "user" if event.role == "user" else "assistant", "content": text}
            for event in events
            for text in ([event.full_text] if self.infer else event.chunks)
            if text
        ]
        if messages:
            self.memory.add(messages, user_id=self.user, infer=self.infer, prompt=self.instructions)

    def search(self, query: str, limit: int) -> Sequence[str]:
        if not query.strip():
            return []
        return _extract_texts(
            self.memory.search(query, threshold=self.threshold, **self._build_scope(limit))
        )

    def contents(self) -> Sequence[str]:
        return _extract_texts(self.memory.get_all(**self._build_scope(sys.maxsize)))

    def notes(self) -> Sequence[str]:
        if not IS_V2:
            return ["Mem0 before version 2 ignores `instructions`."] if self.instructions else []
        if not _has_bm25():
            return [f"No keyword search: {fetch_bm25.MODEL} could not be fetched at install time."]
        return []

    def close(self) -> None:
        self.memory.vector_store.client.close()
        self.memory.db.close()

    def _build_scope(self, limit: int) -> dict[str, Any]:
        user = {"user_id": self.user}
        return {"filters": user, "top_k": limit} if IS_V2 else {**user, "limit": limit}


def _extract_texts(response: dict[str, Any]) -> list[str]:
    return [result["memory"] for result in response["results"]]


@cache
def _has_bm25() -> bool:
    """Without the model, Mem0 only logs a warning and searches by vector."""
    try:
        SparseTextEmbedding(fetch_bm25.MODEL)
    except ValueError:
        return False
    return True
