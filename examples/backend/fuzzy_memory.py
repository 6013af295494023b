"""A whole backend: it keeps every chunk, and ranks them by the words they share with the query."""

from collections.abc import Sequence

from rapidfuzz import fuzz, process, utils

from afterfold_adapters import Event, MemoryBackend, Setup


class FuzzyMemory(MemoryBackend):
    def __init__(self, setup: Setup) -> None:
        self.chunks: list[str] = []

    def add(self, events: Sequence[Event]) -> None:
        self.chunks += [chunk for event in events for chunk in event.chunks]

    def search(self, query: str, limit: int) -> Sequence[str]:
        matches = process.extract(
            query,
            self.chunks,
            scorer=fuzz.token_set_ratio,
            processor=utils.default_process,
            limit=limit,
        )
        return [chunk for chunk, _, _ in matches]
