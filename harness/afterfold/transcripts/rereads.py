"""The one definition of a re-read, for every agent and for both `audit` and `run`.

A re-read is the lines of a file that a compaction dropped and that a successful read, by tool or
by shell, returns before the next compaction. Each such read counts, however often it is repeated.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import compress, filterfalse
from typing import NamedTuple

from afterfold.ledger import count_message_tokens, join_text_blocks
from afterfold.transcripts.tool_calls import (
    find_file_changes,
    find_read_files,
    normalise_case,
    resolve_path,
    unescape_arguments,
)
from afterfold.transcripts.transcript import Compaction, ToolExchange, Transcript
from afterfold_scenarios.needs import MIN_LINE_LENGTH

_LINE_START = r"\n[ \t]*+(?:\d++[→\t][ \t]*+)?+"  # indentation, and the number that a tool adds
_LONG_LINE = re.compile(rf"{_LINE_START}(.{{{MIN_LINE_LENGTH},}})")
_ANY_LINE = re.compile(rf"{_LINE_START}(.+)")
_CODEX_HEADER = re.compile(r"(?:Command|Chunk ID|Wall time|Exit code|Script)(?:.*\n){1,6}?Output:")
_FILE_NAME = re.compile(r"\.?[\w\-]+(?:\.[\w\-]+)*")


class Reread(NamedTuple):
    """The dropped lines of one file in the result of one call."""

    exchange: ToolExchange
    path: str
    tokens: int


class CompactionLoss(NamedTuple):
    """What one compaction dropped, and what was read again before the next."""

    dropped_file_count: int
    named_file_count: int
    """How many dropped files have their base name in the summary."""
    rereads: list[Reread]


class _FileAccess:
    """Text of the files `paths` enters the context: a read's result, or an edit's arguments."""

    def __init__(self, exchange: ToolExchange, paths: list[str], change: str | None) -> None:
        self.exchange, self.paths, self._change = exchange, paths, change
        self.is_read = change is None

    def split_lines(self) -> list[str]:
        """Not cached: keeping every line would double the memory and be slower."""
        text = self._change
        if text is None:
            text = _strip_tool_messages(join_text_blocks(self.exchange.result.content, "\n"))
        text = f"\n{text}".replace("\r", "")
        return _LONG_LINE.findall(text) or _ANY_LINE.findall(text)

    def is_kept_by(self, compaction: Compaction) -> bool:
        if not self.is_read:
            return self.exchange.call_index >= compaction.first_kept_index
        return compaction.keeps_result(self.exchange)


class _FileHistory:
    """The lines of one file that have left the context. They are split only when needed."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.removed: list[_FileAccess] = []
        self._removed_hashes: set[int] = set()

    def get_removed_hashes(self) -> set[int]:
        """Return the lines' hashes, which take a third of the memory of their text."""
        while self.removed:
            self._removed_hashes.update(map(hash, self.removed.pop().split_lines()))
        return self._removed_hashes


class _DroppedLines:
    """The lines, by file, that the latest compaction left out of the context."""

    def __init__(self) -> None:
        self._histories: dict[str, _FileHistory] = {}
        self._keys_by_name: defaultdict[str, list[str]] = defaultdict(list)
        self._kept_hashes: defaultdict[str, set[int]] = defaultdict(set)
        self._intact_keys: set[str] = set()

    def apply_compaction(
        self, compaction: Compaction, context: list[_FileAccess]
    ) -> list[_FileAccess]:
        """Return the accesses of `context` that `compaction` keeps, and record the rest."""
        kept = []
        for access in context:
            if access.is_kept_by(compaction):
                kept.append(access)
                continue
            for path in access.paths:
                if (key := normalise_case(path)) not in self._histories:
                    self._histories[key] = _FileHistory(path)
                    self._keys_by_name[path.replace("\\", "/").rpartition("/")[2]].append(key)
                self._histories[key].removed.append(access)
        self._kept_hashes.clear()
        for access in kept:
            for key in self._histories.keys() & map(normalise_case, access.paths):
                self._kept_hashes[key].update(map(hash, access.split_lines()))
        self._intact_keys = {
            key
            for key, lines in self._kept_hashes.items()
            if self._histories[key].get_removed_hashes() <= lines
        }
        return kept

    def count_files(self) -> int:
        return len(self._histories) - len(self._intact_keys)

    def count_named_files(self, summary: str) -> int:
        words = " ".join(set(summary.split()))  # most words repeat, and the pattern is slow
        names = self._keys_by_name.keys() & _FILE_NAME.findall(words)
        return sum(k not in self._intact_keys for name in names for k in self._keys_by_name[name])

    def match_read(self, read: _FileAccess) -> Iterator[Reread]:
        """The dropped lines get their share, by length, of the result's tokens."""
        keys = [key for key in map(normalise_case, read.paths) if key in self._histories]
        lines = read.split_lines() if keys else []
        total_length = len("".join(lines))
        for key in keys:
            history = self._histories[key]
            is_removed = map(history.get_removed_hashes().__contains__, map(hash, lines))
            dropped = list(compress(lines, is_removed))
            if kept := self._kept_hashes.get(key):
                dropped = [line for line in dropped if hash(line) not in kept]
            if dropped:
                share = len("".join(dropped)) / total_length
                tokens = round(share * count_message_tokens(read.exchange.result))
                yield Reread(read.exchange, history.path, max(tokens, 1))
                if len(keys) > 1:  # a line counts for one file
                    lines = list(filterfalse(set(dropped).__contains__, lines))


def find_losses(transcript: Transcript, compactions: Sequence[Compaction]) -> list[CompactionLoss]:
    """Return one loss for each of `compactions`, which may be recorded or simulated."""
    if not compactions:
        return []
    accesses = list(_find_accesses(transcript))
    starts = [
        bisect_left(accesses, compaction.index, key=lambda access: access.exchange.result_index)
        for compaction in compactions
    ]
    dropped, context, losses = _DroppedLines(), accesses[: starts[0]], []
    for compaction, start, end in zip(compactions, starts, [*starts[1:], None], strict=True):
        following = accesses[start:end]
        context = dropped.apply_compaction(compaction, context) + following
        rereads = [r for read in following if read.is_read for r in dropped.match_read(read)]
        named_count = dropped.count_named_files(compaction.summary)
        losses.append(CompactionLoss(dropped.count_files(), named_count, rereads))
    return losses


def _find_accesses(transcript: Transcript) -> Iterator[_FileAccess]:
    for exchange in transcript.exchanges:
        if exchange.result.is_error:
            continue
        call = exchange.call
        cwd = transcript.call_directories.get(call.id, transcript.ledger.header.cwd)
        if paths := find_read_files(call, cwd):
            yield _FileAccess(exchange, paths, None)
        for path, old_text, new_text in find_file_changes(call.name, unescape_arguments(call)):
            yield _FileAccess(exchange, [resolve_path(cwd, path)], f"{old_text}\n{new_text}")


def _strip_tool_messages(output: str) -> str:
    """Remove the text that an agent adds to every read, which would always match."""
    if header := _CODEX_HEADER.match(output):
        return output[header.end() :]
    if output[-30:].rstrip().endswith("</system-reminder>"):
        return output.rpartition("<system-reminder>")[0]
    return output
