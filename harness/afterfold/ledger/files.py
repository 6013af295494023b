"""The lists of files read and changed that pi appends to a summary."""

from collections.abc import Iterable, Sequence
from typing import Any

from afterfold.ledger.entries import BranchSummaryEntry, CompactionEntry
from afterfold.ledger.javascript import encode_utf16
from afterfold.ledger.messages import (
    Message,
    NestedCall,
    Record,
    ToolCall,
    ToolResultMessage,
    get_tool_calls,
)


class FileLists(Record):
    read_files: list[str]
    modified_files: list[str]

    def format_text(self) -> str:
        """Return the lists as the tagged blocks that pi appends to a summary."""
        lists = {"read-files": self.read_files, "modified-files": self.modified_files}
        return "".join(
            "\n".join([f"\n\n<{tag}>", *paths, f"</{tag}>"])
            for tag, paths in lists.items()
            if paths
        )


def get_call_path(call: ToolCall | NestedCall) -> str:
    """Return the call's `path` argument, or "" if it has none."""
    path = call.arguments.get("path") if isinstance(call.arguments, dict) else None
    return path if isinstance(path, str) else ""


def collect_file_lists(
    messages: Iterable[Message], summaries: Iterable[CompactionEntry | BranchSummaryEntry]
) -> FileLists:
    """Return the files that `messages` read or modify, merged with those in `summaries`."""
    read: set[str] = set()
    modified: set[str] = set()
    for summary in summaries:
        if not summary.from_hook:
            read.update(_get_listed_paths(summary.details, "readFiles"))
            modified.update(_get_listed_paths(summary.details, "modifiedFiles"))
    paths_by_tool = {"read": read, "write": modified, "edit": modified}
    for message in messages:
        for call in _get_calls(message):
            if call.name in paths_by_tool and (path := get_call_path(call)):
                paths_by_tool[call.name].add(path)
    return FileLists(sorted(read - modified, key=encode_utf16), sorted(modified, key=encode_utf16))


def _get_calls(message: Message) -> Sequence[ToolCall | NestedCall]:
    if isinstance(message, ToolResultMessage):
        return message.nested_calls.calls if message.nested_calls else ()
    return get_tool_calls(message)


def _get_listed_paths(details: Any, key: str) -> list[str]:
    paths = details.get(key) if isinstance(details, dict) else None
    return [path for path in paths if isinstance(path, str)] if isinstance(paths, list) else []
