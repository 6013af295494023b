"""Estimates how much an agent reads again after a compaction.

The estimate is a share of the file reads that the compaction drops. The constants come from
`benchmarks/tuning_accuracy.py`, which fails if the corpus contradicts them.
"""

from collections.abc import Iterable

from msgspec import Struct

from afterfold.tuning.sessions import Session

ERROR_FACTORS = (0.25, 3.4)
"""Bounds of recorded over estimated re-reads, for a repository that the estimate has not seen."""


class RereadSample(Struct, frozen=True):
    """Totals over `compaction_count` compactions."""

    compaction_count: int
    read_tokens: float
    reread_tokens: float
    reread_calls: float

    @property
    def share(self) -> float:
        """Re-read tokens for each dropped token of a file read."""
        return self.reread_tokens / self.read_tokens

    @property
    def calls_per_token(self) -> float:
        return self.reread_calls / self.reread_tokens


CORPUS_MEAN = RereadSample(0, 37_000, 9200, 5.6)
"""The corpus's mean compaction."""


def measure_rereads(sessions: Iterable[Session]) -> RereadSample:
    """Return the totals of the recorded compactions of `sessions`."""
    boundaries = [boundary for session in sessions for boundary in session.boundaries]
    owned = [each for each in boundaries if not each.compaction.is_copy]
    rereads = [read for each in boundaries for read in each.compaction.rereads if not read.is_copy]
    return RereadSample(
        len(owned),
        sum(each.read_tokens for each in owned),
        sum(read.tokens for read in rereads),
        sum(read.turn_share for read in rereads),
    )


def estimate_rereads(sessions: Iterable[Session]) -> RereadSample:
    """Pool the compactions of `sessions` with the corpus's mean, which has the weight of one."""
    own = measure_rereads(sessions)
    return RereadSample(
        own.compaction_count,
        own.read_tokens + CORPUS_MEAN.read_tokens,
        own.reread_tokens + CORPUS_MEAN.reread_tokens,
        own.reread_calls + CORPUS_MEAN.reread_calls,
    )
