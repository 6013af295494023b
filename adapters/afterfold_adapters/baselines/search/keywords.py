"""BM25 over an incremental index, so that a search between writes never rebuilds it."""

import re
from array import array
from collections import Counter, defaultdict
from functools import lru_cache, partial
from itertools import chain, pairwise, repeat
from math import log
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

K1, B = 1.5, 0.75
_DENSE_SHARE = 0.2
"""A term in more than this share of the documents is scored over all of them, without indexing."""

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0002ffff"
_WORD = re.compile(rf"[{_UNSPACED}]+|[^\W{_UNSPACED}]+")
_UNSPACED_RUN = re.compile(rf"[{_UNSPACED}]+")
_SEPARATORS_TO_SPACES = re.sub(rb"[^\w\x80-\xff]", b" ", bytes(range(256)))
_PART_BOUNDARY = re.compile(r"_+|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")

_Documents = NDArray[np.int32] | slice


def extract_terms(text: str) -> list[str]:
    """Return the lower-case search terms of `text`, with repeats."""
    # Splitting bytes is several times faster than `_WORD`, which then runs once for each token.
    tokens = text.encode(errors="replace").translate(_SEPARATORS_TO_SPACES).split()
    return list(chain.from_iterable(map(_split_token, tokens)))


@lru_cache(2**17)
def _split_token(token: bytes) -> tuple[str, ...]:
    words = _WORD.findall(normalize("NFKC", token.decode()))
    return tuple(chain.from_iterable(map(_split_word, words)))


def _split_word(word: str) -> tuple[str, ...]:
    """Return an identifier and its parts, or the characters and bigrams of unspaced script."""
    if _UNSPACED_RUN.match(word):
        return (*word, *map("".join, pairwise(word)))
    parts = [part.lower() for part in _PART_BOUNDARY.split(word) if part]
    return (word.lower(), *parts) if len(parts) > 1 else tuple(parts)


class KeywordIndex:
    """Documents are identified by their index, in the order in which they were added."""

    def __init__(self) -> None:
        self._postings = defaultdict[str, "array[int]"](partial(array, "i"))
        """For each term, a flat array of (document index, term count) pairs."""
        self._lengths = array("i")
        self._dense_counts = defaultdict[str, "array[int]"](partial(array, "i"))
        """For each common term that was searched for, its count in every document up to then."""
        self._weights: dict[str, tuple[_Documents, NDArray[np.float64]]] = {}
        self._length_norms: NDArray[np.float64] | None = None

    def add(self, text: str) -> None:
        document_index, counts = len(self._lengths), Counter(extract_terms(text))
        self._lengths.append(counts.total())
        for term, count in counts.items():
            postings = self._postings[term]
            postings.append(document_index)
            postings.append(count)
        self._weights, self._length_norms = {}, None

    def compute_scores(self, query: str) -> NDArray[np.float64]:
        """Return the BM25 score of every document for `query`."""
        scores = np.zeros(len(self._lengths))
        for term in extract_terms(query):
            if term in self._postings:
                documents, weights = self._weights.get(term) or self._compute_weights(term)
                scores[documents] += weights
        return scores

    def search(self, query: str, limit: int) -> list[int]:
        """Return the indexes of at most `limit` documents that match `query`, best first."""
        scores = self.compute_scores(query)
        return select_top_indexes(scores, min(limit, int(np.count_nonzero(scores))))

    def _compute_weights(self, term: str) -> tuple[_Documents, NDArray[np.float64]]:
        if self._length_norms is None:
            lengths = np.array(self._lengths)
            self._length_norms = K1 * (1 - B + B * lengths / lengths.mean())
        total_count, match_count = len(self._lengths), len(self._postings[term]) // 2
        documents: _Documents = slice(None)
        if match_count > _DENSE_SHARE * total_count:
            counts = self._update_dense_counts(term)
        else:
            documents, counts = np.array(self._postings[term]).reshape(-1, 2).T
        idf = log(1 + (total_count - match_count + 0.5) / (match_count + 0.5))
        self._weights[term] = documents, idf * counts / (counts + self._length_norms[documents])
        return self._weights[term]

    def _update_dense_counts(self, term: str) -> NDArray[np.float64]:
        counts, postings = self._dense_counts[term], self._postings[term]
        known_count, index = len(counts), len(postings) - 2
        counts.extend(repeat(0, len(self._lengths) - known_count))
        while index >= 0 and postings[index] >= known_count:
            counts[postings[index]] = postings[index + 1]
            index -= 2
        return np.array(counts, np.float64)


def select_top_indexes(scores: NDArray[np.floating], limit: int) -> list[int]:
    """Return the indexes of the `limit` highest `scores`. Ties go to the higher index."""
    candidates = np.arange(len(scores))
    if 0 < limit < len(scores):
        candidates = np.flatnonzero(~(scores < np.partition(scores, -limit)[-limit]))
    order = np.argsort(scores[candidates], kind="stable")[::-1][:limit]
    ranked: list[int] = candidates[order].tolist()
    return ranked
