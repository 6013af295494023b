"""OpenClaw's `memory_search`, with the constants of release 2026.9.6."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple

import numpy as np

from afterfold_adapters import Endpoint
from afterfold_adapters.baselines.search.keywords import (
    K1,
    KeywordIndex,
    extract_terms,
    select_top_indexes,
)
from afterfold_adapters.baselines.search.vectors import VectorIndex

CHUNK_CHARACTERS, OVERLAP_CHARACTERS = 1600, 320
"""400 and 80 tokens."""
VECTOR_WEIGHT, KEYWORD_WEIGHT = 0.7, 0.3
CANDIDATE_COUNT = 200
HALF_LIFE = timedelta(days=30)
MMR_LAMBDA = 0.7


class Chunk(NamedTuple):
    text: str
    day: date | None
    """None for MEMORY.md, which has no recency decay."""

    def compute_recency(self, now: datetime) -> float:
        age = now - datetime.combine(self.day, time(), UTC) if self.day else timedelta()
        return float(0.5 ** max(0.0, age / HALF_LIFE))


def split_text(text: str) -> list[str]:
    """Split `text` into overlapping chunks of whole lines."""
    size, chunks, lines = CHUNK_CHARACTERS, list[str](), list[str]()
    for piece in (row[i : i + size] for row in text.splitlines() for i in range(0, len(row), size)):
        if lines and _count_characters([*lines, piece]) > size:
            chunks.append("\n".join(lines))
            while lines and _count_characters(lines) > min(
                OVERLAP_CHARACTERS, size - len(piece) - 1
            ):
                del lines[0]
        lines.append(piece)
    return [*chunks, "\n".join(lines)] if lines else chunks


def _count_characters(lines: Sequence[str]) -> int:
    return sum(len(line) + 1 for line in lines)


class Index:
    def __init__(self, gateway: Endpoint) -> None:
        self.chunks: Sequence[Chunk] = []
        self._keywords, self._vectors = KeywordIndex(), VectorIndex(gateway)
        self._rows: dict[str, int] = {}

    def replace_chunks(self, chunks: Sequence[Chunk]) -> None:
        """Make `chunks` the indexed set. Only new texts are embedded."""
        new = [text for text in dict.fromkeys(c.text for c in chunks) if text not in self._rows]
        self._vectors.add_texts(new)
        self._rows |= {text: row for row, text in enumerate(new, len(self._rows))}
        self.chunks, self._keywords = chunks, KeywordIndex()
        for chunk in chunks:
            self._keywords.add(chunk.text)

    def search_chunks(self, query: str, now: datetime, min_score: float) -> list[Chunk]:
        """Return the chunks for `query`, best first, with scores decayed to the time `now`."""
        if not self.chunks:
            return []
        similarity = self._vectors.compute_scores(query)[[self._rows[c.text] for c in self.chunks]]
        bm25 = (K1 + 1) * self._keywords.compute_scores(query)  # on SQLite's scale
        nearest, matching = (
            select_top_indexes(similarity, CANDIDATE_COUNT),
            self._keywords.search(query, CANDIDATE_COUNT),
        )
        scores = np.zeros(len(self.chunks))
        scores[nearest] += VECTOR_WEIGHT * similarity[nearest]
        scores[matching] += KEYWORD_WEIGHT * (bm25 / (1 + bm25))[matching]
        scores *= [chunk.compute_recency(now) for chunk in self.chunks]

        ranked = self._rerank_by_mmr({n: float(scores[n]) for n in [*nearest, *matching]})
        above_minimum = [n for n in ranked if scores[n] >= min_score]
        # Below the minimum, keyword matches stay if nothing else is left or no vector led to them.
        exempt = set(matching).difference(nearest if above_minimum else (), above_minimum)
        return [self.chunks[n] for n in [*above_minimum, *(n for n in ranked if n in exempt)]]

    def _rerank_by_mmr(self, scores: dict[int, float]) -> list[int]:
        """Order the keys of `scores` by maximal marginal relevance, with Jaccard similarity."""
        lowest, spread = min(scores.values()), max(scores.values()) - min(scores.values())
        relevance = {n: (score - lowest) / (spread or 1) for n, score in scores.items()}
        words = {n: set(extract_terms(self.chunks[n].text)) for n in scores}
        overlap, ranked = dict.fromkeys(scores, 0.0), []
        while overlap:
            selected = max(
                overlap, key=lambda n: MMR_LAMBDA * relevance[n] - (1 - MMR_LAMBDA) * overlap[n]
            )
            ranked.append(selected)
            del overlap[selected]
            for n in overlap:
                shared = len(words[n] & words[selected])
                jaccard = shared / (len(words[n]) + len(words[selected]) - shared or 1)
                overlap[n] = max(overlap[n], jaccard)
        return ranked
