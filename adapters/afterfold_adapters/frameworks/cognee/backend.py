"""The `cognee` backend: its chunk pipeline on `verbatim`, and `remember` on `model`."""

import asyncio
import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import ClassVar
from uuid import NAMESPACE_OID, uuid5

import cognee
from cognee.modules.retrieval.exceptions.exceptions import NoDataError
from cognee.tasks.ingestion.data_item import DataItem

from afterfold_adapters import Event, MemoryBackend, Setup
from afterfold_adapters.frameworks.cognee import store
from afterfold_adapters.frameworks.cognee.chunks import index_chunks
from afterfold_adapters.frameworks.cognee.hits import format_hybrid_hits
from afterfold_adapters.frameworks.cognee.store import DATASET

_MAX_PENDING_EVENTS = 500
"""Indexing more at once could exceed the timeout."""

# Its clients and locks belong to the loop that first used them, so every instance shares one.
_run_coroutine = asyncio.Runner().run


class Cognee(MemoryBackend):
    template: ClassVar[Path]

    @classmethod
    @contextmanager
    def serve(cls, setup: Setup) -> Iterator[None]:
        store.configure_models(setup.gateway)
        _run_coroutine(store.create_template(setup.folder))
        cls.template = setup.folder
        gc.freeze()  # or every full collection scans every object that its imports created
        yield

    def __init__(self, setup: Setup) -> None:
        self.is_verbatim, self.options = setup.track == "verbatim", setup.options
        self.pending_events: list[Event] = []
        store.open_copy(self.template, setup.folder)

    def add(self, events: Sequence[Event]) -> None:
        if self.is_verbatim:
            self.pending_events += [event for event in events if event.chunks]
            if len(self.pending_events) >= _MAX_PENDING_EVENTS:
                self.settle()
        elif text_events := [event for event in events if event.full_text]:
            _run_coroutine(
                cognee.remember(
                    _build_document(_format_transcript(text_events), text_events[-1].at),
                    DATASET,
                    chunk_size=self.options["chunk_size"] or None,
                    self_improvement=self.options["self_improvement"],
                )
            )

    def settle(self) -> None:
        """A pipeline run has a high fixed cost, so one run indexes all pending events."""
        if self.pending_events:
            events, self.pending_events = self.pending_events, []
            _run_coroutine(index_chunks(events))

    def search(self, query: str, limit: int) -> Sequence[str]:
        """`recall` wraps this call, but gives its context only as one finished prompt."""
        search_type = (
            cognee.SearchType.CHUNKS if self.is_verbatim else cognee.SearchType.HYBRID_COMPLETION
        )
        try:
            (result,) = _run_coroutine(
                cognee.search(
                    query,
                    search_type,
                    datasets=[DATASET],
                    top_k=limit,
                    only_context=True,
                    verbose=True,
                )
            )
        except NoDataError:
            return []
        objects = result["objects_result"]
        if self.is_verbatim:
            return [chunk.payload["text"] for chunk in objects]
        return format_hybrid_hits(objects)[:limit]

    def contents(self) -> Sequence[str]:
        graph = _run_coroutine(cognee.export(DATASET))
        texts = [node.text for node in graph.nodes if node.type == "DocumentChunk"]
        if not self.is_verbatim:
            texts += filter(None, (edge.properties.get("edge_text") for edge in graph.edges))
        return texts

    def count(self) -> int | None:
        """Chunks stay searchable when extraction fails, so only entities show that it worked."""
        if self.is_verbatim:
            return None
        return sum(node.type == "Entity" for node in _run_coroutine(cognee.export(DATASET)).nodes)

    def close(self) -> None:
        _run_coroutine(cognee.forget(dataset=DATASET))


def _format_transcript(events: Sequence[Event]) -> str:
    """Extraction sees no metadata, so the time is in the text."""
    return "\n\n".join(f"[{e.at:%Y-%m-%d %H:%M}] {e.role}: {e.full_text}" for e in events)


def _build_document(text: str, at: datetime) -> DataItem:
    return DataItem(
        text,
        # Otherwise text that looks like a URL or a path is fetched.
        literal_text=True,
        external_metadata=store.build_date_metadata(at),
        # Ids break ties in rankings and order prompts, and would be random.
        data_id=uuid5(NAMESPACE_OID, text),
    )
