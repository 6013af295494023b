"""What `afterfold run` prints when it ends. It must not import pandas or Matplotlib."""

from collections.abc import Iterable
from functools import partial
from textwrap import fill

from afterfold.analysis import metrics
from afterfold.analysis.descriptions import TRACK_DESCRIPTIONS, list_departures, list_problems
from afterfold.analysis.economics import compute_perfect_value
from afterfold.analysis.findings import findings
from afterfold.analysis.metrics import Metric
from afterfold.analysis.run import Run
from afterfold.analysis.summary import Summary, group_by_workload, summarise
from afterfold.analysis.text import sanitize_line
from afterfold.report.table import TERMINAL_WIDTH, Entry, Table
from afterfold.report.tables import EMPTY, Column, build_backend_table, build_columns, format_value

_SESSION_COSTS = (
    *(metrics.REREADS, metrics.REREAD_TOKENS, metrics.COMPACTIONS),
    *(metrics.INPUT_TOKENS, metrics.RECOVERY_TOKENS),
)
_BACKEND_COSTS = (
    *(metrics.RETRIEVED_TOKENS, metrics.BACKEND_TOKENS),
    *metrics.LATENCIES,
)
_DOLLARS = (
    *(metrics.TOTAL_DOLLARS, metrics.RETRIEVAL_DOLLARS, metrics.REREAD_DOLLARS),
    *(metrics.BACKEND_DOLLARS, metrics.NET_SAVING),
)
_RECOVERY_CAPTION = "Recovery tokens are the input tokens spent on memory text and re-read files."


def render_run(run: Run) -> str:
    """Render each group's tables and findings, then departures and problems, in 80 columns."""
    sections = [_wrap_lines([TRACK_DESCRIPTIONS[run.track]])]
    summaries = summarise(run)
    for summary in summaries:
        sections.append(_wrap_lines([summary.group.title]))
        if summary.backends:
            build_scores = _build_edits_table if summary.traits.is_recorded else _build_recall_table
            sections.append(str(build_scores(summary)))
            if not summary.traits.has_answers:
                tokens = _build_cost_table(summary, "Session cost, per cell", _SESSION_COSTS)
                sections.append(f"{tokens}\n{_RECOVERY_CAPTION}")
            if (dollars := _build_cost_table(summary, "Dollars, per cell", _DOLLARS)).rows:
                caption = f"Priced as {summary.prices.model}. The saving is against no memory."
                sections.append(f"{dollars}\n{_wrap_lines([caption])}")
            sections.append(str(_build_table(summary, "Backend cost, per cell", _BACKEND_COSTS)))
        sections.append(_wrap_lines(findings(summary)))
    sections += [str(_build_sweep_table(each)) for each in _list_strategy_sweeps(summaries)]
    sections += [_wrap_lines(list_departures(run)), _wrap_lines(list_problems(run))]
    return "\n\n".join(filter(None, sections))


def _list_strategy_sweeps(summaries: list[Summary]) -> list[list[Summary]]:
    """Return each workload's summaries, if each has another strategy."""
    return [
        sweep
        for sweep in group_by_workload(summaries)
        if 1 < len(sweep) == len({each.group.sample_cell.key.compaction for each in sweep})
    ]


def _build_sweep_table(sweep: list[Summary]) -> Table:
    shown = (metrics.RECALL, metrics.COMPACTIONS, metrics.REREADS, sweep[0].cost_metric)
    rows = [
        [
            Entry(f"{summary.get_label(backend)}, {summary.group.sample_cell.key.compaction}"),
            *(
                EMPTY if value is None else Entry(format_value(metric, value))
                for metric in shown
                for value in [summary.get_value(backend, metric)]
            ),
        ]
        for backend in dict.fromkeys(name for summary in sweep for name in summary.backends)
        for summary in sweep
        if backend in summary.backends
    ]
    headings = ["recall, %", "compactions", "re-reads", f"total {shown[-1].unit}"]
    return Table([f"By compaction: {sweep[0].group.workload}", *headings], rows)


def _build_table(summary: Summary, title: str, shown_metrics: Iterable[Metric]) -> Table:
    return build_backend_table(summary, build_columns(summary, shown_metrics), title)


def _build_recall_table(summary: Summary) -> Table:
    details = (*summary.kind_metrics, metrics.STALE, metrics.CONFLICTING, *metrics.ANSWER_SCORES)
    (overall,) = build_columns(summary, [metrics.RECALL]).values()
    columns = {"all": overall} | build_columns(summary, [metrics.MEMORY_RECALL, *details])
    return build_backend_table(summary, columns, "Recall, %")


def _build_edits_table(summary: Summary) -> Table:
    def format_total(added_metrics: list[Metric], backend: str) -> Entry:
        mean = sum(summary.get_value(backend, metric) or 0 for metric in added_metrics)
        return Entry(f"{mean * len(summary.group.ranked_cells):,.0f}")

    lines, edits = build_columns(summary, [metrics.RECALL, metrics.WHOLE_EDITS]).values()
    columns: dict[str, Column] = {
        "probes": lambda backend: Entry(f"{len(summary.get_questions(backend)):,}"),
        "lines recovered, %": lines,
        "whole edits, %": edits,
        "recorded re-reads": partial(format_total, [metrics.REREADS, metrics.SAVED_REREADS]),
        "saved re-reads": partial(format_total, [metrics.SAVED_REREADS]),
        "recorded re-read tokens": partial(
            format_total, [metrics.REREAD_TOKENS, metrics.SAVED_TOKENS]
        ),
        "saved less retrieved tokens": partial(format_total, [metrics.NET_SAVED_TOKENS]),
    }
    return build_backend_table(summary, columns, "Edits, all transcripts")


def _build_cost_table(summary: Summary, title: str, shown_metrics: tuple[Metric, ...]) -> Table:
    table = _build_table(summary, title, shown_metrics)
    values = [compute_perfect_value(summary, metric) for metric in shown_metrics]
    if None not in values and table.rows and len(table.rows[0]) == len(values) + 1:
        entries = (
            Entry(format_value(m, v or 0)) for m, v in zip(shown_metrics, values, strict=True)
        )
        table.rows.append([Entry("perfect retrieval"), *entries])
    return table


def _wrap_lines(lines: Iterable[str]) -> str:
    return "\n".join(
        fill(sanitize_line(line), TERMINAL_WIDTH, subsequent_indent="  ", break_on_hyphens=False)
        for line in lines
    )
