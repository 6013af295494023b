"""The report's charts. A notebook displays each by itself, and `save` writes SVG or PNG.

A function that takes a summary returns None if the summary has nothing to draw.
"""

from io import BytesIO
from math import ceil
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter

from afterfold.analysis import economics
from afterfold.analysis.metrics import (
    DOLLARS_BY_CAUSE,
    RECALL,
    TOKEN_PARTS,
    TOTAL_DOLLARS,
    TOTAL_TOKENS,
    Metric,
)
from afterfold.analysis.summary import FULL_CONTEXT, MAX_AGE, NO_MEMORY, Summary
from afterfold.analysis.text import sanitize_line
from afterfold.analysis.trace import Trace
from afterfold.backends.selection import BASELINE
from afterfold.errors import InputError
from afterfold.report.tables import abbreviate_count
from afterfold.storage.outputs import write_outputs

_WIDTH_INCHES = 5.4
_MAX_NAME_LENGTH = 18
_COLOURS = (
    *("#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#7b3294", "#8c510a", "#9a9a00", "#b2182b", "#01665e"),
)
_FIXED_COLOURS = {BASELINE: "#d55e00", NO_MEMORY: "#888888", FULL_CONTEXT: "#222222"}
_MARKERS = "os^Dv<>PXph*d"
_STYLE: Any = {
    **{"font.size": 9.5, "axes.titlesize": 10.5, "axes.titlelocation": "left"},
    **{"axes.spines.top": False, "axes.spines.right": False, "axes.axisbelow": True},
    **{"axes.grid": True, "grid.color": "#e6e6e6", "text.parse_math": False},
    **{"svg.fonttype": "none", "svg.hashsalt": "afterfold"},
}


class Chart:
    """A Matplotlib figure with one set of axes."""

    def __init__(self, title: str, track: str, x_label: str, y_label: str) -> None:
        self.title = f"{title} ({track} track)" if track else title
        self.figure = Figure(dpi=110)
        self.axes: Axes = self.figure.add_subplot(xlabel=x_label, ylabel=y_label)
        self.figure.suptitle(self.title, x=0.01, y=0.985, ha="left", size=10.5, weight="bold")

    def apply_layout(self, height: float = 2.7, left: float = 0.72, columns: int = 2) -> "Chart":
        """Set the axes' `height` and `left` margin in inches, and add a legend of `columns`.

        A fixed layout takes half the time of Matplotlib's automatic one.
        """
        handles, labels = self.axes.get_legend_handles_labels()
        bottom, top = 0.6 + 0.2 * ceil(len(labels) / columns), 0.4
        total = bottom + height + top
        self.figure.set_size_inches(_WIDTH_INCHES, total)
        self.figure.subplots_adjust(left / _WIDTH_INCHES, bottom / total, 0.96, 1 - top / total)
        self.figure.legend(
            handles, labels, loc="lower center", ncols=columns, frameon=False, borderaxespad=0
        )
        return self

    def render_image(self, image_format: str = "svg") -> bytes:
        """Render as "svg" or "png", with no date or version, so that the bytes are stable."""
        buffer = BytesIO()
        metadata = {"Date": None, "Creator": None} if image_format == "svg" else {"Software": None}
        with rc_context(_STYLE):
            self.figure.savefig(buffer, format=image_format, metadata=metadata)
        return buffer.getvalue()

    def save(self, path: str | PathLike[str]) -> None:
        """Write the chart to `path`. Raises InputError unless it ends in .svg or .png."""
        write_outputs([(Path(path), self.render_image(get_image_format(Path(path))))])

    def _repr_png_(self) -> bytes:
        return self.render_image("png")

    def __repr__(self) -> str:
        return f"<afterfold chart: {self.title}>"


def get_image_format(path: Path) -> str:
    """Return "svg" or "png" by the suffix of `path`. Raises InputError for any other."""
    if path.suffix.lower() not in (".svg", ".png"):
        raise InputError(f"A chart's file must end in .svg or .png, and {path} does not.")
    return path.suffix.lower()[1:]


@rc_context(_STYLE)
def frontier(summary: Summary, in_dollars: bool = True) -> Chart | None:
    """Draw recall against total dollars, or tokens if not `in_dollars` or the run has no bills."""
    metric = summary.cost_metric if in_dollars else TOTAL_TOKENS
    in_dollars = metric is TOTAL_DOLLARS
    points = {
        backend: (cost, recall)
        for backend in summary.backends
        if (cost := summary.get_value(backend, metric)) is not None
        and (recall := summary.get_figure(backend, RECALL))
    }
    if not points:
        return None

    def format_cost(cost: float, _: object = None) -> str:
        return f"${cost:.4g}" if in_dollars else f"{cost / 1e6:.4g}M"

    x_label = f"Total {metric.unit} per cell"
    if in_dollars:
        x_label += f", priced as {sanitize_line(summary.prices.model)}"
    chart = _create_recall_chart(f"Recall against total {metric.unit}", summary, x_label)
    other_costs = [cost for backend, (cost, _) in points.items() if backend != FULL_CONTEXT]
    for backend, (cost, recall) in points.items():
        style, coordinates = _get_line_style(summary, backend), ([cost], [recall.value])
        if backend == FULL_CONTEXT and other_costs and cost > 1.3 * max(other_costs):
            # Only in the legend, since it would squeeze the other points together.
            style["label"] = f"{FULL_CONTEXT}: {recall.value:.0%} at {format_cost(cost)} →"
            coordinates = [], []
        elif recall.low is not None and recall.high is not None:
            chart.axes.vlines(cost, recall.low, recall.high, color=style["color"], alpha=0.45)
        chart.axes.plot(*coordinates, ls="", zorder=3, **style)
    chart.axes.margins(x=0.08)
    chart.axes.set_xlim(chart.axes.get_xlim())
    steps = [(points[name][0], points[name][1].value) for name in summary.find_frontier(metric)]
    chart.axes.step(*zip(*steps, strict=True), "--", where="post", color="#999", label="frontier")
    chart.axes.xaxis.set_major_locator(MaxNLocator(5))
    chart.axes.xaxis.set_major_formatter(FuncFormatter(format_cost))
    return chart.apply_layout()


@rc_context(_STYLE)
def by_budget(summary: Summary) -> Chart | None:
    """Draw the recall that the stored hits give at each budget."""
    budget = summary.group.sample_cell.key.budget
    budgets = [round(each) for each in np.geomspace(50, max(8000, 2 * budget), 45)]
    curves = {
        backend: curve
        for backend in summary.backends
        if (curve := summary.compute_recall_by_budget(backend, budgets))
    }
    if not curves:
        return None
    chart = _create_recall_chart("Recall against budget", summary, "Budget, tokens per question")
    for index, (backend, curve) in enumerate(curves.items()):
        style = _get_line_style(summary, backend)
        chart.axes.plot(budgets, curve, markevery=(index % 9, 9), **style)
    chart.axes.axvline(max(budget, 50), color="#999", ls=":", label=f"this run: {budget:,}")
    chart.axes.set_xscale("log")
    chart.axes.minorticks_off()
    _format_token_axis(chart.axes.xaxis)
    chart.axes.set_xticks([n for n in (100, 500, 2000, 8000, 32000, 128000) if n <= budgets[-1]])
    return chart.apply_layout()


@rc_context(_STYLE)
def by_age(summary: Summary) -> Chart | None:
    """Draw recall against the number of compactions between a fact and its question."""
    curves = {backend: summary.compute_recall_by_age(backend) for backend in summary.backends}
    if not (curves := {backend: curve for backend, curve in curves.items() if len(curve) > 1}):
        return None
    x_label = "Compactions since the fact"
    chart = _create_recall_chart("Recall by compactions survived", summary, x_label)
    for backend, curve in curves.items():
        chart.axes.plot(list(curve), list(curve.values()), **_get_line_style(summary, backend))
    ages = sorted({age for curve in curves.values() for age in curve})
    chart.axes.set_xticks(ages, [f"{age}{'+' * (age == MAX_AGE)}" for age in ages])
    return chart.apply_layout()


@rc_context(_STYLE)
def tokens(summary: Summary) -> Chart | None:
    """Draw each backend's tokens per cell by purpose. "+ ?" marks unmetered calls."""
    return _draw_parts(summary, "Tokens by purpose", TOKEN_PARTS, TOTAL_TOKENS)


@rc_context(_STYLE)
def dollars(summary: Summary) -> Chart | None:
    """Draw each backend's dollars per cell by cause. "+ ?" marks unmetered calls."""
    return _draw_parts(summary, "Dollars by cause", DOLLARS_BY_CAUSE, TOTAL_DOLLARS)


def _draw_parts(
    summary: Summary, title: str, parts: tuple[Metric, ...], total: Metric
) -> Chart | None:
    backends = [name for name in summary.backends if summary.get_value(name, parts[0]) is not None]
    if not backends:
        return None
    chart = Chart(title, summary.run.track, f"{total.unit.title()} per cell", "")
    offsets, positions = np.zeros(len(backends)), range(len(backends))
    for metric, colour in zip(parts, ("#c8ccd2", *_COLOURS), strict=False):
        widths = [summary.get_value(backend, metric) or 0 for backend in backends]
        label = metric.label.removesuffix(" tokens").removeprefix("$ ")
        chart.axes.barh(positions, widths, left=offsets, color=colour, label=label)
        offsets = offsets + widths
    names = [
        _shorten_name(backend) + " + ?" * (summary.get_value(backend, total) is None)
        for backend in backends
    ]
    chart.axes.set_yticks(positions, names)
    chart.axes.invert_yaxis()
    chart.axes.grid(False, axis="y")
    if total is TOTAL_TOKENS:
        _format_token_axis(chart.axes.xaxis)
    else:
        chart.axes.set_xlabel(f"Dollars per cell, priced as {sanitize_line(summary.prices.model)}")
    return chart.apply_layout(max(1.5, 0.25 * len(backends)), left=1.5, columns=3)


@rc_context(_STYLE)
def break_even(summary: Summary) -> Chart | None:
    """Draw the hit rates and file sizes at which searching is cheaper than re-reading."""
    if not (model := economics.compute_break_even(summary)):
        return None
    title = "When searching beats re-reading"
    chart = Chart(title, summary.run.track, "File size, tokens", "Hit rate")
    sizes = np.linspace(0, max(12_000, 2 * model.file_tokens), 60)
    rates = [min(1.0, model.compute_min_hit_rate(size)) for size in sizes]
    chart.axes.fill_between(sizes, rates, 1, color="#009e73", alpha=0.14, label="searching pays")
    for backend in summary.backends:
        if (rate := economics.compute_hit_rate(summary, backend)) is not None:
            chart.axes.plot(model.file_tokens, rate, ls="", **_get_line_style(summary, backend))
    _format_percent_axis(chart.axes)
    _format_token_axis(chart.axes.xaxis)
    return chart.apply_layout()


@rc_context(_STYLE)
def timeline(trace: Trace) -> Chart:
    """Draw the size of a cell's ledger and context at each step, from `afterfold.trace`."""
    chart = Chart("Ledger and context in one cell", trace.cell.track, "Step", "Tokens")
    steps, ledger, context = zip(*trace.sizes or [(0, 0, 0)], strict=True)
    axes, offset = chart.axes, max(ledger) / 25
    axes.plot(steps, ledger, color="#222", label="ledger")
    axes.plot(steps, context, color=_COLOURS[0], label="context")
    axes.vlines(trace.compactions, 0, max(ledger), "#d55e00", ":", label="compaction")
    write_heights = [-offset] * len(trace.writes)
    axes.plot(trace.writes, write_heights, "|", color=_COLOURS[1], label="memory write")
    reread_heights = np.interp(trace.rereads, steps, context) + offset
    axes.plot(trace.rereads, reread_heights, "v", color="#b2182b", label="re-read")
    _format_token_axis(axes.yaxis)
    return chart.apply_layout(columns=3)


@rc_context(_STYLE)
def by_threshold(
    title: str, curves: dict[str, list[tuple[float, float, float, float]]], current_dollars: float
) -> Chart:
    """Draw dollars against threshold. A point is (threshold, dollars, low, high).

    Only the first curve has its range drawn.
    """
    chart = Chart(f"Cost against threshold: {title}", "", "Threshold, tokens", "Dollars")
    lowest = current_dollars
    for index, (label, points) in enumerate(curves.items()):
        thresholds, dollars, low, high = zip(*points, strict=True)
        colour, lowest = _COLOURS[index % len(_COLOURS)], min(lowest, *(dollars if index else low))
        style = "." + (":" if index else "-")
        chart.axes.plot(thresholds, dollars, style, color=colour, label=sanitize_line(label))
        if not index:
            chart.axes.fill_between(thresholds, low, high, color=colour, alpha=0.15, label="range")
    chart.axes.axhline(current_dollars, color="#222", ls="--", lw=1, label="current settings")
    if current_dollars:  # a threshold that compacts on every turn would flatten the other points
        chart.axes.set_ylim(0.95 * lowest, 1.3 * current_dollars)
    _format_token_axis(chart.axes.xaxis)
    return chart.apply_layout()


def _create_recall_chart(title: str, summary: Summary, x_label: str) -> Chart:
    chart = Chart(title, summary.run.track, x_label, "Recall")
    _format_percent_axis(chart.axes)
    return chart


def _get_line_style(summary: Summary, backend: str) -> dict[str, Any]:
    """A backend has the same style in every chart of a run."""
    backends = sorted(summary.group.cells_by_backend, key=lambda name: name in _FIXED_COLOURS)
    index = backends.index(backend)
    label = _shorten_name(backend) + summary.get_label(backend).removeprefix(backend)
    return {
        "label": f" {label}",  # Matplotlib hides a label that begins with an underscore
        "color": _FIXED_COLOURS.get(backend, _COLOURS[index % len(_COLOURS)]),
        "marker": _MARKERS[index % len(_MARKERS)],
        "ms": 6,
        "lw": 1.4,
    }


def _shorten_name(name: str) -> str:
    """Variants of a backend differ at the end of their names, so the middle is removed."""
    name = sanitize_line(name)
    return name if len(name) <= _MAX_NAME_LENGTH else f"{name[:6]}…{name[7 - _MAX_NAME_LENGTH :]}"


def _format_percent_axis(axes: Axes) -> None:
    axes.set_ylim(-0.03, 1.04)
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _format_token_axis(axis: Axis) -> None:
    axis.set_major_formatter(FuncFormatter(lambda count, _: abbreviate_count(count)))
