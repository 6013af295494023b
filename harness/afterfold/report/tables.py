"""The tables of a summary, for every output format. A notebook displays each by itself."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import get_args

from afterfold.analysis import economics, metrics
from afterfold.analysis.figures import Difference
from afterfold.analysis.metrics import RECALL, TOTAL_DOLLARS, TOTAL_TOKENS, Metric, get_metric
from afterfold.analysis.summary import (
    MARKED_RECALL,
    PLAIN_SEARCH,
    UNMARKED_RECALL,
    Summary,
    compare_settings,
)
from afterfold.backends.selection import BASELINE
from afterfold.compaction.registry import create_strategy, is_built_in
from afterfold.report.table import Entry, Table
from afterfold.schema import DEFAULT_COMPACTION, CellKey, Miss

Column = Callable[[str], Entry]
"""Gives the entry of a backend."""

EMPTY = Entry("–")

_DECIMALS = {"share": 0, "tokens": 0, "count": 1, "dollars": 3, "milliseconds": 1}


def headline(summary: Summary) -> Table:
    """Return recall and total cost with 95% intervals, and differences from the baseline."""

    def format_difference(metric: Metric, reference: str, backend: str) -> Entry:
        return _format_difference(summary.differences.get((backend, metric.key, reference)))

    scores = (metrics.MEMORY_RECALL, MARKED_RECALL, UNMARKED_RECALL, *metrics.ANSWER_SCORES)
    columns: dict[str, Column] = {"Recall, %": partial(_format_figure, summary, RECALL)}
    for reference in (BASELINE, PLAIN_SEARCH):
        columns[f"Points against {reference}"] = partial(format_difference, RECALL, reference)
    for metric in (*scores, metrics.STALE, metrics.CONFLICTING, TOTAL_TOKENS):
        heading = metric.label[0].upper() + metric.label[1:]
        columns[heading] = partial(_format_figure, summary, metric)
    cost = summary.cost_metric
    columns[TOTAL_DOLLARS.label] = partial(_format_figure, summary, TOTAL_DOLLARS)
    columns[f"{cost.unit.title()} against {BASELINE}"] = partial(format_difference, cost, BASELINE)
    return build_backend_table(summary, columns)


def by_kind(summary: Summary) -> Table:
    """Return recall in percent for each kind of question, with 95% intervals."""
    columns = {
        metric.label: partial(_format_figure, summary, metric, is_shaded=True)
        for metric in summary.kind_metrics
    }
    return build_backend_table(summary, columns)


def misses(summary: Summary) -> Table:
    """Return the causes of misses, in percent of all questions."""
    counts = {backend: summary.count_misses(backend) for backend in summary.backends}

    def format_share(cause: str, backend: str) -> Entry:
        share = counts[backend][cause] / max(1, len(summary.get_questions(backend)))
        return Entry(format_value(RECALL, share), shade=share)

    causes = get_args(Miss) if any(counts.values()) else ()
    return build_backend_table(summary, {cause: partial(format_share, cause) for cause in causes})


def token_shares(summary: Summary) -> Table:
    """Return the tokens per cell by purpose. They add up to the total tokens."""
    return build_backend_table(summary, build_columns(summary, metrics.TOKEN_PARTS))


def dollar_shares(summary: Summary) -> Table:
    """Return the dollars per cell by cause, their total, and the saving against no memory."""
    shown = (*metrics.DOLLARS_BY_CAUSE, TOTAL_DOLLARS, metrics.NET_SAVING)
    return build_backend_table(summary, build_columns(summary, shown))


def bill(summary: Summary) -> Table:
    """Return the tokens and dollars per cell by how they are billed."""
    billed = (*metrics.BILLED_TOKENS, *metrics.DOLLARS_BY_RATE, TOTAL_DOLLARS)
    return build_backend_table(summary, build_columns(summary, billed))


def searching(summary: Summary) -> Table:
    """Return how often each memory avoids a re-read, and the file size from which that pays."""
    break_even = economics.compute_break_even(summary)
    hit_rates = {name: economics.compute_hit_rate(summary, name) for name in summary.backends}

    def format_hit_rate(backend: str) -> Entry:
        rate = hit_rates[backend]
        return EMPTY if rate is None else Entry(format_value(RECALL, rate))

    def format_file_size(backend: str) -> Entry:
        if not break_even or (rate := hit_rates[backend]) is None:
            return EMPTY
        if not rate:
            return Entry("never")
        tokens = break_even.compute_min_file_tokens(rate)
        return Entry(f"{tokens:,.0f} tokens" if tokens else "any size")

    columns = build_columns(
        summary,
        [metrics.REREADS, metrics.SAVED_REREADS, metrics.NET_SAVED_TOKENS, metrics.NET_SAVING],
    )
    columns |= {"hit rate, %": format_hit_rate, "pays for files above": format_file_size}
    return build_backend_table(summary, columns)


def by_settings(summaries: list[Summary]) -> Table:
    """Return each backend at each set of settings, with its paired change from the first set."""
    shows_strategy = any(
        summary.group.sample_cell.key.compaction != DEFAULT_COMPACTION for summary in summaries
    )
    cost = summaries[0].cost_metric
    recall, costs = (compare_settings(summaries, metric) for metric in (RECALL, cost))
    rows = [
        [
            Entry(summary.get_label(backend)),
            *[Entry(key.compaction)] * shows_strategy,
            *_format_sizes(key),
            _format_figure(summary, RECALL, backend, is_shaded=True),
            _format_difference(recall.get((backend, summary.group.settings))),
            _format_figure(summary, cost, backend),
            _format_difference(costs.get((backend, summary.group.settings))),
        ]
        for summary in summaries
        for key in [summary.group.sample_cell.key]
        for backend in summary.backends
    ]
    headings = ["Backend", *["Compaction"] * shows_strategy]
    headings += ["Window", "Reserve", "Keep", "Budget", "Recall, %"]
    headings += ["Points against the first", f"Total {cost.unit}"]
    headings.append(f"{cost.unit.title()} against the first")
    return Table(headings, sorted(rows, key=lambda row: row[0].text))


def _format_sizes(key: CellKey) -> list[Entry]:
    sizes = (key.window, key.reserve_tokens, key.keep_recent_tokens, key.budget)
    window, reserve, keep, budget = (Entry(f"{size:,}") for size in sizes)
    if is_built_in(key.compaction) and not create_strategy(key.compaction).uses_pi_settings:
        reserve = keep = EMPTY
    return [window, reserve, keep, budget]


def list_detail_tables(summary: Summary) -> dict[str, dict[str, Table]]:
    """Return the tables that follow the headline in a report, by topic and caption."""
    pricing = f"Dollars are at the list price of {summary.prices.model}."
    return {
        "recall": {
            "Recall by kind, %. The total depends on the mix of kinds.": by_kind(summary),
            "Causes of misses, % of all questions.": misses(summary),
        },
        "cost": {
            f"Dollars per cell, by cause. {pricing}": dollar_shares(summary),
            "Tokens per cell, by purpose.": token_shares(summary),
            "Tokens and dollars per cell, by how they are billed.": bill(summary),
            "Searching against re-reading, per cell.": searching(summary),
        },
    }


def build_columns(summary: Summary, shown_metrics: Iterable[Metric]) -> dict[str, Column]:
    """Build a column of values without intervals for each metric, by heading."""

    def format_entry(metric: Metric, backend: str) -> Entry:
        value = summary.get_value(backend, metric)
        if value is None:
            return _format_missing(summary, metric)
        return Entry(format_value(metric, value))

    return {
        metric.label + ", ms" * (metric.unit == "milliseconds"): partial(format_entry, metric)
        for metric in shown_metrics
    }


def build_backend_table(
    summary: Summary, columns: Mapping[str, Column], title: str = "Backend"
) -> Table:
    """Build a table with a row for each ranked backend. Empty columns are left out."""
    entries = {heading: list(map(column, summary.backends)) for heading, column in columns.items()}
    entries = {heading: column for heading, column in entries.items() if set(column) - {EMPTY}}
    names = [
        Entry(backend, summary.get_label(backend).removeprefix(backend).strip())
        for backend in summary.backends
    ]
    return Table([title, *entries], zip(names, *entries.values(), strict=True) if entries else [])


def format_value(metric: Metric, value: float) -> str:
    """Format `value` for the metric's unit. A share becomes a percentage, without the sign."""
    scale = 100 if metric.unit == "share" else 1
    return f"{scale * value:z,.{_DECIMALS[metric.unit]}f}"


def abbreviate_count(count: float) -> str:
    """Format with three significant digits and a suffix, such as 9.81M."""
    rounded = float(f"{count:.3g}")
    suffixes = ((1e9, "B"), (1e6, "M"), (1e3, "K"))
    size, suffix = next((each for each in suffixes if rounded >= each[0]), (1, ""))
    return f"{rounded / size:g}{suffix}"


def _format_missing(summary: Summary, metric: Metric) -> Entry:
    is_unpriced = metric.unit == "dollars" and summary.cost_metric is not TOTAL_DOLLARS
    is_unknown = metric.needs_metering and metric.applies_to(summary.traits) and not is_unpriced
    return Entry("unknown") if is_unknown else EMPTY


def _format_figure(
    summary: Summary, metric: Metric, backend: str, is_shaded: bool = False
) -> Entry:
    if not (figure := summary.get_figure(backend, metric)):
        return _format_missing(summary, metric)
    format_number = abbreviate_count if metric.unit == "tokens" else partial(format_value, metric)
    interval = _format_interval(figure.low, figure.high, format_number, "–")
    return Entry(format_number(figure.value), interval, shade=figure.value if is_shaded else None)


def _format_difference(difference: Difference | None) -> Entry:
    if not difference:
        return EMPTY
    metric = get_metric(difference.measure)
    is_relative = metric.unit != "share"

    def format_number(share: float) -> str:
        return f"{100 * share:+z.{int(is_relative)}f}"

    interval = _format_interval(difference.low, difference.high, format_number, " to ")
    text = format_number(difference.value) + "%" * is_relative
    if difference.verdict in ("tie", "too few"):
        return Entry(text, f"{difference.verdict} {interval}".strip())
    is_better = (difference.verdict == "higher") == metric.higher_is_better
    return Entry(text, interval, "good" if is_better else "bad")


def _format_interval(
    low: float | None, high: float | None, format_number: Callable[[float], str], separator: str
) -> str:
    if low is None or high is None:
        return ""
    return f"({format_number(low)}{separator}{format_number(high)})"
