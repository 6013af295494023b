"""The bill of many transcripts, on one screen of 80 columns.

The columns are aligned here because importing rich's tables takes a tenth of a whole audit.
"""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.cells import cell_len

from afterfold.analysis.billing import DAYS_PER_MONTH, SessionBill, find_period, sum_costs
from afterfold.analysis.text import format_count
from afterfold.report.table import TERMINAL_WIDTH

_MAX_LISTED = 4
_KINDS = {
    "cache_read": "Cache reads",
    "cache_write": "Cache writes",
    "input": "Uncached input",
    "output": "Output",
}


class FileCost(NamedTuple):
    """The re-reads of one file. `reread_dollars` is None if a price is unknown."""

    path: str
    rereads: int
    reread_tokens: int
    reread_dollars: float | None


def rank_files(bills: Sequence[SessionBill]) -> list[FileCost]:
    """Return each file that was re-read, in descending order of tokens."""
    counts, tokens, dollars = Counter[str](), Counter[str](), defaultdict[str, float](float)
    unpriced_paths: set[str] = set()
    for bill in bills:
        for compaction in bill.session.compactions:
            for read in compaction.rereads:
                if not read.is_copy:
                    counts[read.path] += 1
                    tokens[read.path] += read.tokens
        for path, amount in bill.reread_dollars_by_path.items():
            dollars[path] += amount
            if not bill.is_complete:
                unpriced_paths.add(path)
    return [
        FileCost(path, counts[path], total, None if path in unpriced_paths else dollars[path])
        for path, total in tokens.most_common()
    ]


def format_dollars(dollars: float | None) -> str:
    """Format as "$1,200.50", "<$0.01" or "unknown"."""
    if dollars is None:
        return "unknown"
    return "<$0.01" if 0 < dollars < 0.005 else f"${dollars:,.2f}"


def format_bills(bills: Sequence[SessionBill], notices: Sequence[str]) -> str:
    """Return the totals, the costliest sessions and files, and then the `notices`."""
    files = rank_files(bills)
    parts = [
        _wrap_lines(_format_headline(bills)),
        _format_kinds(bills, files),
        _format_sessions(bills),
        _format_files(files),
        "\n".join(filter(None, [_wrap_lines(_format_gaps(bills)), *notices])),
    ]
    return "\n\n".join(filter(None, parts))


def _count_compactions(bill: SessionBill) -> int:
    return sum(not compaction.is_copy for compaction in bill.session.compactions)


def _format_headline(bills: Sequence[SessionBill]) -> Iterator[str]:
    period = find_period(bill.session for bill in bills)
    dates = f", {period.start} to {period.end}" if period else ""
    compactions = format_count(sum(map(_count_compactions, bills)), "compaction")
    yield f"{format_count(len(bills), 'transcript')} with {compactions}{dates}."
    total, is_complete = sum(b.cost.total for b in bills), all(b.is_complete for b in bills)
    if not total and not is_complete:
        yield "The cost is unknown."
        return
    text = f"Cost at API prices: {'' if is_complete else 'at least '}{format_dollars(total)}"
    if period:
        monthly = format_dollars(total * DAYS_PER_MONTH / period.day_count)
        text += f" in {format_count(period.day_count, 'day')}, or {monthly} a month"
    yield f"{text}."


def _format_kinds(bills: Sequence[SessionBill], files: list[FileCost]) -> str:
    cost = sum_costs(bill.cost for bill in bills)
    is_known = cost.total > 0 or all(bill.is_complete for bill in bills)

    def build_row(dollars: float, tokens: int | None, label: str) -> list[str]:
        share = f"{dollars / cost.total:.0%}" if cost.total else ""
        count = "" if tokens is None else f"{tokens:,}"
        return [format_dollars(dollars if is_known else None), share, count, label]

    rows = [["Cost", "Share", "Tokens", "Billed for"]]
    for kind, label in _KINDS.items():
        tokens = sum(getattr(bill.usage, f"{kind}_tokens") for bill in bills)
        rows.append(build_row(getattr(cost, kind), tokens, label))
    rereads = format_count(sum(file.rereads for file in files), "re-read")
    rows += [
        build_row(
            sum(bill.reread_dollars for bill in bills),
            sum(file.reread_tokens for file in files),
            f"Of the total: {rereads} after compaction",
        ),
        build_row(
            sum(bill.expired_cache_dollars for bill in bills), None, "Of the total: expired caches"
        ),
    ]
    return _align_rows(rows)


def _format_sessions(bills: Sequence[SessionBill]) -> str:
    if len(bills) == 1:
        return ""
    rows = [["Cost", "Compactions", "Costliest sessions"]]
    for bill in sorted(bills, key=lambda bill: -bill.cost.total)[:_MAX_LISTED]:
        dollars = format_dollars(bill.cost.total)
        if not bill.is_complete:
            dollars = f">{dollars}" if bill.cost.total >= 0.005 else format_dollars(None)
        rows.append([dollars, f"{_count_compactions(bill):,}", bill.session.path])
    return _align_rows(rows)


def _format_files(files: list[FileCost]) -> str:
    rows = [
        [format_dollars(dollars), f"{count:,}", f"{tokens:,}", path]
        for path, count, tokens, dollars in sorted(files, key=lambda f: -(f.reread_dollars or 0))
    ]
    header = ["Cost", "Re-reads", "Tokens", "Costliest files"]
    return _align_rows([header, *rows[:_MAX_LISTED]]) if rows else ""


def _format_gaps(bills: Sequence[SessionBill]) -> Iterator[str]:
    unpriced = sum((bill.unpriced_tokens for bill in bills), Counter[str]())
    if unpriced:
        names = [model[:40] or "(unnamed)" for model, _ in unpriced.most_common()]
        if len(names) > _MAX_LISTED:
            names[_MAX_LISTED:] = [f"{len(names) - _MAX_LISTED} more"]
        yield f"Unknown price for {format_count(unpriced.total(), 'token')}: {', '.join(names)}."
    if count := sum(bill.session.lacks_usage for bill in bills):
        yield f"Transcripts that record no usage, so their cost is unknown: {count:,}."
    if count := sum(bill.session.broken_line_count for bill in bills):
        yield f"Broken lines skipped: {count:,}."


def _wrap_lines(lines: Iterator[str]) -> str:
    return "\n".join(textwrap.fill(line, TERMINAL_WIDTH, break_on_hyphens=False) for line in lines)


def _align_rows(rows: list[list[str]]) -> str:
    """Align the columns right, except the last, which loses its start if it is too wide."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for *numbers, text in rows:
        start = "".join(f"{n:>{width}}  " for n, width in zip(numbers, widths, strict=False))
        text_width = max(1, TERMINAL_WIDTH - len(start))
        if cell_len(text) > text_width:
            text = text[-text_width:]
            while cell_len(text) >= text_width:
                text = text[1:]
            text = f"…{text}"
        lines.append(start + text)
    return "\n".join(lines)
