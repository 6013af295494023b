"""Codex CLI's strategy: summarise everything, and keep only the newest user messages."""

from collections.abc import Sequence

from afterfold.compaction.cut import Cut, Item
from afterfold.compaction.strategy import CompactionConfig, CompactionStrategy, Count

THRESHOLD_PERCENT = 90


class CodexCompaction(CompactionStrategy, frozen=True):
    """The defaults are those of Codex's local compaction."""

    uses_pi_settings = False
    summary_reads_cache = True

    user_tokens: Count = 20_000
    """The newest user messages stay up to this total. The oldest of them is truncated to fit."""

    def get_default_threshold(self, config: CompactionConfig) -> int:
        return config.window * THRESHOLD_PERCENT // 100

    def get_kept_tokens(self, config: CompactionConfig) -> int:
        return self.user_tokens

    def select_cut(
        self, items: Sequence[Item], context_tokens: int, config: CompactionConfig
    ) -> Cut | None:
        carried, remaining = dict[int, int](), self.user_tokens
        for index in reversed(range(len(items))):
            if items[index].role == "user" and remaining > 0:
                carried[index] = remaining
                remaining -= items[index].tokens
        removed = (item for index, item in enumerate(items) if index not in carried)
        return Cut(len(items), carried) if any(item.role != "summary" for item in removed) else None
