"""Observation masking: old tool results become placeholders, and no summary is written."""

from collections.abc import Sequence

from afterfold.compaction.cut import PLACEHOLDER_TOKENS, Cut, Item, list_items
from afterfold.compaction.pi import PiCompaction
from afterfold.compaction.strategy import CompactionConfig, CompactionStrategy, Count
from afterfold.ledger import Session


class MaskingCompaction(CompactionStrategy, frozen=True):
    """Falls back to pi's compaction when masking cannot bring the context under pi's threshold."""

    results: Count = 10
    """How many of the latest tool results are never masked."""
    min_tokens: Count = 5000
    """Nothing is masked until this many tokens can go, since each edit invalidates the cache."""

    def validate(self, config: CompactionConfig) -> None:
        if self.threshold != 0:  # which masks at every turn
            super().validate(config)

    def select_cut(
        self, items: Sequence[Item], context_tokens: int, config: CompactionConfig
    ) -> Cut | None:
        results = [index for index, item in enumerate(items) if item.role == "tool"]
        old_results = results[: max(0, len(results) - self.results)]
        masked = [index for index in old_results if items[index].tokens > PLACEHOLDER_TOKENS]
        freed_tokens = sum(items[index].tokens - PLACEHOLDER_TOKENS for index in masked)
        if freed_tokens < self.min_tokens:
            masked, freed_tokens = [], 0
        limit = max(self.get_threshold(config), self.get_default_threshold(config))
        overflows = context_tokens - freed_tokens > limit
        if overflows and (cut := PiCompaction().select_cut(items, context_tokens, config)):
            return cut
        return Cut(masked=masked) if masked else None

    def compact(
        self,
        session: Session,
        context_tokens: int,
        config: CompactionConfig,
        at_ms: int,
        focus: str,
    ) -> bool:
        cut = self.select_cut(list_items(session.context()), context_tokens, config)
        if cut and cut.first_kept:
            return session.compact(at_ms, focus)
        return bool(cut) and super().compact(session, context_tokens, config, at_ms, focus)
