"""The `hybrid` control: keyword and embedding ranks, joined by reciprocal rank fusion."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from afterfold_adapters import Setup
from afterfold_adapters.baselines.search.bm25 import Bm25
from afterfold_adapters.baselines.search.keywords import select_top_indexes
from afterfold_adapters.baselines.search.vectors import VectorIndex

FUSION_K = 60
"""The customary constant."""


class Hybrid(Bm25):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.vectors = VectorIndex(setup.gateway)

    def index_chunks(self, chunks: Iterable[str]) -> None:
        new = [chunk for chunk in dict.fromkeys(chunks) if chunk not in self._seen]
        self.vectors.add_texts(new)  # first: if it fails, neither index has them
        super().index_chunks(new)

    def search(self, query: str, limit: int) -> Sequence[str]:
        fused: defaultdict[int, float] = defaultdict(float)
        nearest = select_top_indexes(self.vectors.compute_scores(query), limit)
        for ranking in self.keywords.search(query, limit), nearest:
            for rank, index in enumerate(ranking, 1):
                fused[index] += 1 / (FUSION_K + rank)
        return [self.chunks[index] for index in sorted(fused, key=lambda i: -fused[i])[:limit]]
