"""pi's strategy: summarise all but the newest `keepRecentTokens` when the reserve is reached."""

from collections.abc import Sequence

from afterfold.compaction.cut import Cut, Item
from afterfold.compaction.strategy import CompactionConfig, CompactionStrategy
from afterfold.ledger import Session


class PiCompaction(CompactionStrategy, frozen=True):
    """A ledger is cut by `afterfold.ledger`, which matches pi. `select_cut` finds the same cut."""

    def get_kept_tokens(self, config: CompactionConfig) -> int:
        return config.settings.keep_recent_tokens

    def select_cut(
        self, items: Sequence[Item], context_tokens: int, config: CompactionConfig
    ) -> Cut | None:
        first_kept, tokens = 0, 0
        for index in reversed(range(len(items))):
            if tokens >= max(config.settings.keep_recent_tokens, 1) and first_kept:
                break
            tokens += items[index].tokens
            if items[index].role != "tool":
                first_kept = index
        has_history = any(item.role != "summary" for item in items[:first_kept])
        return Cut(first_kept) if has_history else None

    def compact(
        self,
        session: Session,
        context_tokens: int,
        config: CompactionConfig,
        at_ms: int,
        focus: str,
    ) -> bool:
        return session.compact(at_ms, focus)
