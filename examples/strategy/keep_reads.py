"""A compaction strategy that keeps the latest reads of the files that the agent has edited.

In this directory: afterfold run --compaction pi --compaction keep_reads:KeepReads,files=3
"""

from afterfold.compaction import CompactionStrategy, Cut


class KeepReads(CompactionStrategy):
    """Summarises all but the last reply, and carries over the reads of edited files."""

    files: int = 4  # each field is an option
    file_tokens: int = 4000

    def select_cut(self, items, context_tokens, config):
        replies = [index for index, item in enumerate(items) if item.role == "assistant"]
        if len(replies) < 2:
            return None
        first_kept = replies[-1]
        edited_paths = {item.path for item in items if item.tool == "edit"}
        latest_reads = {
            item.path: index
            for index, item in enumerate(items[:first_kept])
            if item.tool == "read" and item.path in edited_paths
        }
        newest_first = sorted(latest_reads.values(), reverse=True)
        return Cut(first_kept, carried=dict.fromkeys(newest_first[: self.files], self.file_tokens))
