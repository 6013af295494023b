"""The report as one HTML page that needs no network."""

import gzip

import msgspec

from afterfold.analysis.descriptions import TRACK_DESCRIPTIONS, list_departures, list_problems
from afterfold.analysis.economics import compute_break_even, compute_perfect_value
from afterfold.analysis.findings import findings
from afterfold.analysis.metrics import TOTAL_DOLLARS
from afterfold.analysis.run import Run
from afterfold.analysis.summary import Summary, group_by_workload
from afterfold.analysis.trace import trace
from afterfold.backends.selection import BASELINE
from afterfold.report import charts, tables
from afterfold.report.explorer import build_explorer_data
from afterfold.report.rendering import render_template


def render_page(
    run: Run,
    summaries: list[Summary],
    *,
    cell: str | None = None,
    include_private_text: bool = False,
) -> str:
    """Render the HTML page.

    Args:
        run: The run.
        summaries: The run's summaries.
        cell: `BACKEND[:SCENARIO[:SEED]]`, the cell whose timeline to draw.
        include_private_text: Whether to show text from transcripts and own scenarios.

    Raises:
        InputError: If `cell` matches no finished cell.
    """
    explorer_json = msgspec.json.encode(build_explorer_data(run, include_private_text))
    has_private_text = any(scored.cell.is_private for scored in run.scored)
    return render_template(
        "page.html",
        run=run,
        track=TRACK_DESCRIPTIONS[run.track],
        workloads=group_by_workload(summaries),
        departures=list_departures(run, include_private_text),
        problems=list_problems(run, include_private_text),
        trace=trace(run, cell),
        hides_text=has_private_text and not include_private_text,
        probes=gzip.compress(explorer_json, 4, mtime=0),
        findings=findings,
        compute_break_even=compute_break_even,
        describe_perfect_retrieval=_describe_perfect_retrieval,
        charts=charts,
        tables=tables,
    )


def _describe_perfect_retrieval(summary: Summary) -> str:
    perfect_dollars = compute_perfect_value(summary, TOTAL_DOLLARS)
    baseline_dollars = summary.get_value(BASELINE, TOTAL_DOLLARS)
    if not perfect_dollars or not baseline_dollars:
        return ""
    change = perfect_dollars / baseline_dollars - 1
    return f"With perfect retrieval, the cost would be {change:+.1%} against {BASELINE}."
