"""Indexes file copies and conversation, and ranks them for a query."""

import re
from array import array
from collections.abc import Iterator, Sequence

import numpy as np

from afterfold_adapters import Event, MemoryBackend, Setup, Signal
from afterfold_adapters.baselines.ledger_search.calls import apply_call
from afterfold_adapters.baselines.ledger_search.files import FileCopy, FileStore
from afterfold_adapters.baselines.search.keywords import KeywordIndex, select_top_indexes

_PASSAGE = re.compile(r".{1,400}\Z|.{1,400}\n|.{1,400}(?:[.?!] |。)|.{1,400} |.{1,400}", re.DOTALL)
_ROLE_WEIGHTS = {"user": 1.3, "assistant": 1.0, "tool": 0.8}
_FILE_WEIGHT = 0.8
_VISIBLE_WEIGHT = 0.2
"""For text added since the last compaction, which the agent still has in its context."""
_RECENCY_WEIGHT = 0.1
_PATH = re.compile(r"[\w@~./\\:-]*[\w]\.\w+|[\w@~.-]*(?:/[\w@.-]+)+", re.ASCII)


class LedgerSearch(MemoryBackend):
    def __init__(self, setup: Setup) -> None:
        self._store = FileStore()
        self._index = KeywordIndex()
        self._document_ids: dict[tuple[FileCopy | None, str], int] = {}
        self._documents: list[str] = []
        self._weights = array("d")
        """For each document. Zero once it is superseded."""
        self._shown_at = array("q")
        """For each document: the number of the last event that showed it."""
        self._file_documents: dict[FileCopy, list[int]] = {}
        self._event_count = 0
        self._context_start = 0

    def add(self, events: Sequence[Event]) -> None:
        for event in events:
            self._event_count += 1
            if event.role != "tool":
                self._add_passages("", event.text, _ROLE_WEIGHTS[event.role])
                continue
            call = event.calls[0]
            if not apply_call(self._store, call, event.text):
                self._add_passages(call.line, f"{call.body}\n{event.text}", _ROLE_WEIGHTS["tool"])
            for file in self._store.changed:
                self._index_file(file, f"{call.body}\n{event.text}")
            self._store.changed.clear()

    def signal(self, signal: Signal) -> None:
        self._context_start = self._event_count

    def search(self, query: str, limit: int) -> Sequence[str]:
        if not self._documents:
            return []
        shown_at = np.array(self._shown_at)
        recency = shown_at / self._event_count
        scores = self._index.compute_scores(query) * np.array(self._weights)
        scores *= 1 + _RECENCY_WEIGHT * recency
        scores /= scores.max() or 1
        for rank, file in enumerate(self._find_named_files(query), 1):
            if ids := self._file_documents.get(file):
                relevance = scores[ids] / (scores[ids].max() or 1)
                scores[ids] = (1 + relevance) / rank
        scores[shown_at > self._context_start] *= _VISIBLE_WEIGHT
        ranked = select_top_indexes(scores, min(limit, int(np.count_nonzero(scores))))
        return [self._documents[document_id] for document_id in ranked]

    def contents(self) -> Sequence[str]:
        return [text for text, weight in zip(self._documents, self._weights, strict=True) if weight]

    def _find_named_files(self, query: str) -> list[FileCopy]:
        matches = (self._store.find_files(path)[:1] for path in _PATH.findall(query))
        return list(dict.fromkeys(file for files in matches for file in files))

    def _add_passages(self, header: str, text: str, weight: float) -> None:
        for passage in _split_passages(text):
            document_id = self._add_document(f"{header}\n{passage}".lstrip(), weight)
            self._shown_at[document_id] = self._event_count

    def _index_file(self, file: FileCopy, shown_text: str) -> None:
        for document_id in self._file_documents.get(file, ()):
            self._weights[document_id] = 0
        header = f"[file {'/'.join(file.path.split('/')[-2:])}]"
        ids = self._file_documents[file] = []
        for chunk in file.split_chunks():
            ids.append(self._add_document(f"{header}\n{chunk}", _FILE_WEIGHT, file))
            lines = chunk.split("\n")
            if lines[0] in shown_text and all(line in shown_text for line in lines):
                self._shown_at[ids[-1]] = self._event_count

    def _add_document(self, text: str, weight: float, file: FileCopy | None = None) -> int:
        document_id = self._document_ids.setdefault((file, text), len(self._documents))
        if document_id == len(self._documents):
            self._documents.append(text)
            self._index.add(text)
            self._weights.append(0)
            self._shown_at.append(0)
        self._weights[document_id] = weight
        return document_id


def _split_passages(text: str) -> Iterator[str]:
    """Cut at line ends where possible, then between sentences, then between words."""
    return (passage for found in _PASSAGE.finditer(text) if (passage := found[0].strip()))
