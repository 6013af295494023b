"""Compaction strategies. A new one is a module in this package and an entry in `STRATEGIES`."""

from afterfold.compaction.cut import PLACEHOLDER_TOKENS, Cut, Item
from afterfold.compaction.registry import STRATEGIES, create_strategy
from afterfold.compaction.strategy import CompactionConfig, CompactionStrategy

__all__ = [
    "PLACEHOLDER_TOKENS",
    "STRATEGIES",
    "CompactionConfig",
    "CompactionStrategy",
    "Cut",
    "Item",
    "create_strategy",
]
