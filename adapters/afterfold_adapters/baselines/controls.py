"""Controls that exploit a workload instead of remembering it. A valid scenario defeats them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from afterfold_adapters import Event, MemoryBackend, Setup
from afterfold_adapters.baselines.search.hybrid import Hybrid

_TOKEN = re.compile(r"[\w.-]*\w")
# Numbers, dates, versions, hashes and hyphenated names.
_VALUE = re.compile(r"\d{3}|\d\.\d|\b(?=[a-f]*\d)[0-9a-f]{7}|[a-z]-[a-z]+-\w")


class NewestText(MemoryBackend):
    """Ignores the query, and returns the newest chunks."""

    def __init__(self, setup: Setup) -> None:
        self.chunks: list[str] = []

    def add(self, events: Sequence[Event]) -> None:
        self.chunks += [chunk for event in events for chunk in event.chunks]

    def search(self, query: str, limit: int) -> Sequence[str]:
        return self.chunks[::-1][:limit]


class UserMessages(NewestText):
    """Ignores the query, and returns what the user wrote, oldest first."""

    def add(self, events: Sequence[Event]) -> None:
        super().add([event for event in events if event.role == "user"])

    def search(self, query: str, limit: int) -> Sequence[str]:
        return self.chunks[:limit]


class RareLines(MemoryBackend):
    """Ignores the query, and returns the lines that are densest in rare tokens."""

    def __init__(self, setup: Setup) -> None:
        self._tokens_by_line: dict[str, set[str]] = {}
        self._line_counts = Counter[str]()
        self._ranking: list[str] = []

    def add(self, events: Sequence[Event]) -> None:
        for line in (line for event in events for line in event.full_text.splitlines()):
            if line not in self._tokens_by_line:
                self._tokens_by_line[line] = tokens = set(_TOKEN.findall(line))
                self._line_counts.update(tokens)
        self._ranking = []

    def search(self, query: str, limit: int) -> Sequence[str]:
        self._ranking = self._ranking or sorted(self._tokens_by_line, key=self._rate_line)
        return self._ranking[:limit]

    def _rate_line(self, line: str) -> tuple[bool, float]:
        """Lines with a rare value-shaped token come first, and short ones before long ones."""
        rare = [token for token in self._tokens_by_line[line] if self._line_counts[token] <= 2]
        return not any(map(_VALUE.search, rare)), -len(rare) / (len(line) + 40)


class ValueFilter(Hybrid):
    """`hybrid` over only the lines that have a value-shaped token."""

    def index_chunks(self, chunks: Iterable[str]) -> None:
        lines = (line for chunk in chunks for line in chunk.splitlines())
        super().index_chunks(line for line in lines if _VALUE.search(line))
