"""`afterfold run --dry-run`."""

from collections.abc import Iterator
from textwrap import fill
from typing import Any

from afterfold.gateway.models import DEFAULT_REASONING_EFFORT
from afterfold.report.table import Table
from afterfold.runner.estimate import Estimate, Row, estimate

_HEADINGS = ("model calls", "input tokens", "output tokens", "embedded tokens", "dollars")


def print_estimate(options: dict[str, Any]) -> None:
    """Print the estimate for a run with the keyword arguments `options`."""
    result = estimate(**options)
    rows = [[name, *_format_row(row)] for name, row in result.rows.items()]
    print(Table(["Estimate", *_HEADINGS], rows), "", *_describe_totals(result), sep="\n")
    if options.get("reasoning_effort", DEFAULT_REASONING_EFFORT) != DEFAULT_REASONING_EFFORT:
        print("Reasoning tokens are not included.")
    for name, reason in result.skipped.items():
        print(fill(f"Skipped {name}: {reason}", 80, break_on_hyphens=False))


def _describe_totals(result: Estimate) -> Iterator[str]:
    rows, cap = result.rows.values(), result.cap
    dollars = sum(row.dollars or 0 for row in rows)
    max_dollars = sum(row.max_dollars or 0 for row in rows)
    price = f"${dollars:,.2f}"
    if result.dollars is None:
        price = f"{price} plus an unknown price" if dollars else "an unknown price"
    minutes = max(1, round(result.seconds / 60))
    yield f"{result.cells:,} cells: about {minutes:,} min and {price}, before any recordings."
    if max_dollars >= dollars + 0.01:
        yield f"If every prompt is written to the cache and none is reused: ${max_dollars:,.2f}."
    if cap.dollars and dollars > cap.dollars:
        yield f"The run would stop at its cap of ${cap.dollars:g} (--max-cost)."
    elif cap.tokens and sum(row.input_tokens + row.output_tokens for row in rows) > cap.tokens:
        yield f"The run would stop at its cap of {cap.tokens:,} tokens (--max-tokens)."


def _format_row(row: Row) -> list[str]:
    counts = (row.calls, row.input_tokens, row.output_tokens, row.embedding_tokens)
    price = "unknown" if row.dollars is None else f"{row.dollars:,.2f}"
    return [*(f"{count:,.0f}" if row.known else "unknown" for count in counts), price]
