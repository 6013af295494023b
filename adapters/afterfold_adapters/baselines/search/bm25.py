"""The `bm25` control."""

from collections.abc import Iterable, Sequence

from afterfold_adapters import Event, MemoryBackend, Setup
from afterfold_adapters.baselines.search.keywords import KeywordIndex


class Bm25(MemoryBackend):
    def __init__(self, setup: Setup) -> None:
        self.keywords = KeywordIndex()
        self.chunks: list[str] = []
        self._seen: set[str] = set()

    def add(self, events: Sequence[Event]) -> None:
        self.index_chunks(chunk for event in events for chunk in event.chunks)

    def index_chunks(self, chunks: Iterable[str]) -> None:
        """Index each of `chunks` once, even if a file is read twice."""
        for chunk in chunks:
            if chunk not in self._seen:
                self._seen.add(chunk)
                self.chunks.append(chunk)
                self.keywords.add(chunk)

    def search(self, query: str, limit: int) -> Sequence[str]:
        return [self.chunks[index] for index in self.keywords.search(query, limit)]

    def contents(self) -> Sequence[str]:
        return self.chunks
