"""Cosine search over the gateway's embeddings."""

from base64 import b64decode
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from afterfold_adapters import Endpoint


class VectorIndex:
    def __init__(self, gateway: Endpoint) -> None:
        self._gateway = gateway
        self._vectors = bytearray()

    def add_texts(self, texts: Sequence[str]) -> None:
        if texts:
            self._vectors += self._embed_texts(texts).tobytes()

    def compute_scores(self, query: str) -> NDArray[np.float32]:
        """Return the cosine similarity of `query` to each text, in insertion order."""
        vectors = np.frombuffer(self._vectors, "<f4")
        similarity: NDArray[np.float32] = (
            vectors.reshape(-1, self._gateway.embedding_dimensions) @ self._embed_texts([query])[0]
        )
        return similarity

    def _embed_texts(self, texts: Sequence[str]) -> NDArray[np.float32]:
        request = {"input": list(texts), "encoding_format": "base64"}
        rows = self._gateway.post("embeddings", request)["data"]
        vectors = np.array([np.frombuffer(b64decode(row["embedding"]), "<f4") for row in rows])
        norms = np.linalg.norm(vectors, axis=1, keepdims=True)
        return np.asarray(vectors / np.maximum(norms, 1e-12), "<f4")
