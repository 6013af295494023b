"""Claude Code's strategy: summarise all but the last tool round, and name the latest files."""

from collections.abc import Sequence

from afterfold.compaction.cut import Cut, Item
from afterfold.compaction.strategy import CompactionConfig, CompactionStrategy, Count

RESERVE_TOKENS = 33_000


class ClaudeCodeCompaction(CompactionStrategy, frozen=True):
    """The defaults are what version 2.1.359 was observed to do."""

    uses_pi_settings = False
    summary_reads_cache = True

    rounds: Count = 1
    """How many of the latest replies stay, each with its tool results."""
    files: Count = 5
    """How many of the latest files are named after the summary."""
    file_tokens: Count = 0
    """The latest read of each of those files stays too, if it has at most this many tokens."""

    def get_default_threshold(self, config: CompactionConfig) -> int:
        return config.window - RESERVE_TOKENS

    def get_kept_tokens(self, config: CompactionConfig) -> int:
        return self.files * self.file_tokens

    def select_cut(
        self, items: Sequence[Item], context_tokens: int, config: CompactionConfig
    ) -> Cut | None:
        replies = [index for index, item in enumerate(items) if item.role == "assistant"]
        first_kept = min(replies[::-1][: self.rounds], default=len(items))
        if all(item.role in ("summary", "injected") for item in items[:first_kept]):
            return None
        # Claude Code orders files by modification time, so changed files precede those only read.
        latest = sorted(
            (item for item in reversed(items) if item.path), key=lambda item: item.tool == "read"
        )
        paths = list(dict.fromkeys(item.path for item in latest))[: self.files]
        reads = {item.path: index for index, item in enumerate(items) if item.tool == "read"}
        carried = {
            index: self.file_tokens
            for index in (reads.get(path, first_kept) for path in paths)
            if index < first_kept and 0 < items[index].tokens <= self.file_tokens
        }
        note = "\n".join(["\n\n<recent-files>", *paths, "</recent-files>"]) if paths else ""
        return Cut(first_kept, carried, note=note)
