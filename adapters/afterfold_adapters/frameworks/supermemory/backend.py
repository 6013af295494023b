"""Supermemory: documents go in, and memories, chunks and a profile come out."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from itertools import islice
from typing import Any, ClassVar

from afterfold_adapters import Event, MemoryBackend, Setup
from afterfold_adapters.frameworks.supermemory import KEY_VARIABLE
from afterfold_adapters.frameworks.supermemory.apis import MAX_PAGE_SIZE, V4, V5, choose_api
from afterfold_adapters.frameworks.supermemory.server import run_local_server

_MAX_BATCH_SIZE = 600
"""Documents per request."""
_POLL_INTERVAL_S = 0.25
_URL = re.compile(r"\s*[a-z][a-z0-9+.-]*://", re.IGNORECASE)


class Supermemory(MemoryBackend):
    _server: ClassVar[tuple[str, str]]
    _api_class: ClassVar[type[V5]]

    @classmethod
    @contextmanager
    def serve(cls, setup: Setup) -> Iterator[None]:
        url = setup.options["url"]
        server = nullcontext((url, os.environ[KEY_VARIABLE])) if url else run_local_server(setup)
        with server as cls._server:
            cls._api_class = choose_api(*cls._server, setup.namespace)
            yield

    def __init__(self, setup: Setup) -> None:
        self._api = self._api_class(*self._server, setup.namespace)
        self._extracts, self._timeout = setup.track == "model", setup.options["timeout"]
        self._searches_chunks = not (self._extracts and setup.options["memories_only"])
        self._pending_ids: list[str] = []
        self._sent_count = self._failed_count = 0

    def add(self, events: Sequence[Event]) -> None:
        documents = iter(
            self._build_documents([event for event in events if event.full_text.strip()])
        )
        while batch := list(islice(documents, _MAX_BATCH_SIZE)):
            results = _require_results(
                self._api.add_documents(batch, "memory" if self._extracts else "superrag")
            )
            accepted = [result.id for result in results if result.status not in ("error", "failed")]
            self._pending_ids += accepted
            self._sent_count += len(batch)
            self._failed_count += len(batch) - len(accepted)

    def settle(self) -> None:
        pending, self._pending_ids = self._pending_ids, []
        self._failed_count += sum(not self._wait_for_document(document) for document in pending)
        if self._sent_count and self._failed_count == self._sent_count:
            raise RuntimeError("Supermemory failed to process every document")

    def search(self, query: str, limit: int) -> Sequence[str]:
        mode = "hybrid" if self._searches_chunks else "memories"
        results = _require_results(self._api.search(query, mode, min(limit, MAX_PAGE_SIZE)))
        return [text for result in results if (text := result.memory or result.chunk)]

    def standing_text(self) -> str:
        return "\n".join(f"- {line}" for line in self._api.get_profile()) if self._extracts else ""

    def contents(self) -> Sequence[str] | None:
        memories = self._api.list_memories() if self._extracts else []
        chunks = self._api.list_chunks() if self._searches_chunks else []
        return None if memories is None or chunks is None else [*memories, *chunks]

    def count(self) -> int | None:
        """A document can finish with no memories, and its chunks are still found."""
        memories = self._api.list_memories() if self._extracts else None
        return None if memories is None else len(memories)

    def notes(self) -> Sequence[str]:
        sdk_note = "The server has only the /v3 and /v4 API, so SDK 3 was used."
        failure_note = f"It failed to process {self._failed_count} of {self._sent_count} documents."
        return [sdk_note] * (self._api_class is V4) + [failure_note] * bool(self._failed_count)

    def close(self) -> None:
        self._api.delete_namespace()

    def _build_documents(self, events: Sequence[Event]) -> list[tuple[str, str]]:
        if not self._extracts:
            return [(_escape_url(chunk), e.at.isoformat()) for e in events for chunk in e.chunks]
        transcript = "\n".join(f"{event.role}: {event.full_text}" for event in events)
        return [(transcript, events[-1].at.isoformat())] if events else []

    def _wait_for_document(self, document: str) -> bool:
        """Return whether processing succeeded. Extraction ("dreaming") has its own status."""
        deadline = time.monotonic() + self._timeout
        while True:
            status, dreaming = self._api.get_status(document)
            if status == "failed":
                return False
            if status == "done" and (dreaming == "done" or not self._extracts):
                return True
            if time.monotonic() > deadline:
                state = "dreaming" if status == "done" else status
                raise TimeoutError(
                    f"a document was still {state} after {self._timeout:g} s (option timeout)"
                )
            time.sleep(_POLL_INTERVAL_S)


def _escape_url(chunk: str) -> str:
    """The server would fetch a document that is a URL."""
    return f"Link: {chunk}" if _URL.match(chunk) else chunk


def _require_results(results: Any) -> Any:
    """The SDK accepts any JSON object as a reply."""
    if results is None:
        raise ValueError("Supermemory's reply holds no results")
    return results
