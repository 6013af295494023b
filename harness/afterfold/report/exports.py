"""The report as Markdown, JSON and CSV.

The text of private cells is left out unless `include_private_text` is true.
"""

import csv
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from io import StringIO

import msgspec

from afterfold.analysis.descriptions import (
    TRACK_DESCRIPTIONS,
    describe_outcome,
    list_departures,
    list_problems,
)
from afterfold.analysis.findings import findings
from afterfold.analysis.run import Run
from afterfold.analysis.summary import Summary, group_by_workload
from afterfold.report import tables
from afterfold.report.explorer import list_probe_details
from afterfold.report.table import escape_markdown, render_markdown_list
from afterfold.schema import CellKey

_FORMULA_PREFIXES = tuple("=+-@＝＋－＠")
_SETTING_FIELDS = ("window", "reserve_tokens", "keep_recent_tokens", "budget", "compaction")


def render_markdown(run: Run, summaries: list[Summary], include_private_text: bool = False) -> str:
    """Render the findings and tables."""
    parts = ["# afterfold report", f"{TRACK_DESCRIPTIONS[run.track]} In brackets: 95% intervals."]
    for sweep in group_by_workload(summaries):
        if len(sweep) > 1:
            title = escape_markdown(sweep[0].group.workload)
            parts += [f"## {title}, by settings", tables.by_settings(sweep).markdown()]
    for summary in summaries:
        parts += [f"## {escape_markdown(summary.title)}", render_markdown_list(findings(summary))]
        for topic in ({"": tables.headline(summary)}, *tables.list_detail_tables(summary).values()):
            for caption, table in topic.items():
                if table.rows:
                    parts += [escape_markdown(caption), table.markdown()]
    for title, lines in {
        "Cells with no score": list_problems(run, include_private_text),
        "Departures": list_departures(run, include_private_text),
    }.items():
        if lines:
            parts += [f"## {title}", render_markdown_list(lines)]
    return "\n\n".join(filter(None, parts)) + "\n"


def render_json(run: Run, summaries: list[Summary], include_private_text: bool = False) -> str:
    """Render the findings, figures and differences."""
    groups = [
        _describe_group(summary)
        | {
            "too_few": summary.too_few or None,
            "findings": findings(summary),
            "figures": list(summary.figures.values()),
            "differences": list(summary.differences.values()),
            "frontier": summary.find_frontier(),
            "best_frameworks": summary.best_frameworks,
            "unranked": summary.group.unranked,
        }
        for summary in summaries
    ]
    document = {
        "track": run.track,
        "groups": groups,
        "problems": list_problems(run, include_private_text),
        "departures": list_departures(run, include_private_text),
    }
    return msgspec.json.format(msgspec.json.encode(document)).decode() + "\n"


def render_figures_csv(summaries: list[Summary]) -> str:
    """Render a row for each figure, each difference and each backend that is not ranked."""

    def list_rows(summary: Summary) -> Iterator[dict[str, object]]:
        for figure in (*summary.figures.values(), *summary.differences.values()):
            yield asdict(figure) | {"storage_only": summary.get_cell(figure.backend).storage_only}
        for backend in summary.group.unranked:
            yield {"backend": backend, "verdict": "not ranked"}

    columns = ["track", "family", "workload", *_SETTING_FIELDS, "backend", "storage_only"]
    columns += ["measure", "against", "value", "low", "high", "p", "verdict"]
    rows = (_describe_group(summary) | row for summary in summaries for row in list_rows(summary))
    return _render_csv([*columns, "ranked_cells", "priced_as"], rows)


def render_probes_csv(run: Run, include_private_text: bool = False) -> str:
    """Render a row for each probe of each cell."""
    rows = (
        msgspec.structs.asdict(scored.cell.key)
        | {
            "track": run.track,
            "probe": probe.probe,
            "kind": probe.kind,
            "score": probe.score,
            "outcome": describe_outcome(probe),
            "question": detail.query,
            "evidence": detail.evidence,
            "first_hit": detail.excerpts[0].text if detail.excerpts else "",
        }
        for scored in run.scored
        for probe, detail in list_probe_details(run, scored, include_private_text)
    )
    columns = ["track", *CellKey.__struct_fields__, "probe", "kind", "score", "outcome"]
    return _render_csv([*columns, "question", "evidence", "first_hit"], rows)


def _describe_group(summary: Summary) -> dict[str, object]:
    cell = summary.group.sample_cell
    return {
        "track": cell.track,
        "family": cell.family,
        "workload": summary.group.workload,
        **{name: getattr(cell.key, name) for name in _SETTING_FIELDS},
        "ranked_cells": len(summary.group.ranked_cells),
        "priced_as": summary.prices.model,
    }


def _render_csv(columns: list[str], rows: Iterable[dict[str, object]]) -> str:
    buffer = StringIO()
    # Quoted, so that a spreadsheet that splits at semicolons keeps each text in one field.
    writer = csv.DictWriter(buffer, columns, quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    writer.writerows({name: _escape_formula(value) for name, value in row.items()} for row in rows)
    return buffer.getvalue()


def _escape_formula(value: object) -> object:
    is_formula = isinstance(value, str) and value.lstrip().startswith(_FORMULA_PREFIXES)
    return f"'{value}" if is_formula else value
