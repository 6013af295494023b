"""A summary's conclusions, as sentences."""

from collections import Counter
from collections.abc import Iterator

from afterfold.analysis.figures import Difference
from afterfold.analysis.metrics import ANSWER_F1, NET_SAVING, RECALL, TOTAL_DOLLARS, Metric
from afterfold.analysis.statistics import MIN_SAMPLE_SIZE
from afterfold.analysis.summary import (
    FULL_CONTEXT,
    MARKED_RECALL,
    NO_MEMORY,
    PLAIN_SEARCH,
    UNMARKED_RECALL,
    Summary,
)
from afterfold.analysis.text import format_count, join_names
from afterfold.backends.selection import BASELINE

_SCORE_SUBJECTS = {
    RECALL: "All questions",
    ANSWER_F1: "Answer F1",
    MARKED_RECALL: "Facts that the user marked",
    UNMARKED_RECALL: "Facts that the user mentioned in passing",
}


def findings(summary: Summary) -> list[str]:
    """Return the main conclusions of `summary`, beginning with the limits of its sample."""
    return [
        *_describe_sample(summary),
        *_describe_scores(summary),
        *_describe_frameworks(summary),
        *_describe_cost(summary),
        *_describe_misses(summary),
        *_describe_unranked(summary),
    ]


def _describe_sample(summary: Summary) -> Iterator[str]:
    cells, planned = summary.group.ranked_cells, summary.group.planned_scripts
    if 0 < len(cells) < len(planned):
        seeds = {cell.key.seed for cell in cells}
        ranked_count, planned_text = len(cells), format_count(len(planned), "cell")
        if summary.traits.has_facts and len(cells) == sum(seed in seeds for _, seed in planned):
            ranked_count, planned_text = (
                len(seeds),
                format_count(len({seed for _, seed in planned}), "seed"),
            )
        yield (
            f"The run is unfinished. Ranked on the {ranked_count} of {planned_text}"
            " that all backends finished."
        )
    if encrypted_count := sum(cell.encrypted_summaries for cell in cells):
        summaries = format_count(encrypted_count, "encrypted summary")
        yield f"Replayed as empty: {summaries}. The agent knew more than this replay shows."
    if summary.too_few:
        yield (
            f"Too few {summary.too_few} to tell a difference from chance: that needs"
            f" {MIN_SAMPLE_SIZE} or more. The figures describe this run alone."
        )


def _describe_scores(summary: Summary) -> Iterator[str]:
    if (recall := summary.get_value(NO_MEMORY, RECALL)) is not None:
        yield f"With no memory, the agent still knows {recall:.0%} of what it is asked."
    backends = _list_memory_backends(summary)
    for metric, subject in _SCORE_SUBJECTS.items():
        if (score := summary.get_value(BASELINE, metric)) is not None:
            verdicts = _describe_differences(summary, backends, metric, BASELINE)
            yield f"{subject}: the baseline ({BASELINE}) scores {score:.0%}. {verdicts}".strip()
        elif scores := _list_values(summary, backends, metric):
            yield f"{subject}: {_format_range(scores, '{:.0%}')}. {BASELINE} has no score."


def _describe_frameworks(summary: Summary) -> Iterator[str]:
    frameworks = [backend for backend in summary.backends if summary.get_cell(backend).framework]
    if verdicts := _describe_differences(summary, frameworks, RECALL, PLAIN_SEARCH):
        recall = summary.get_value(PLAIN_SEARCH, RECALL)
        yield f"Plain search ({PLAIN_SEARCH}) recalls {recall:.0%}. {verdicts}"
    if frameworks and summary.run.track == "verbatim":
        yield "No framework is named best: this track tests storage and search, not extraction."
    elif len(best := summary.best_frameworks) == 1:
        yield f"Best framework by recall: {best[0]}, ahead of every other."
    elif best:
        yield f"No one framework is best: {join_names(best)} are tied for the highest recall."


def _describe_cost(summary: Summary) -> Iterator[str]:
    backends = _list_memory_backends(summary)
    metric = summary.cost_metric
    if dollars := _list_values(summary, backends, TOTAL_DOLLARS):
        amounts = _format_range(dollars, "${:,.3f}")
        yield f"At the list price of {summary.prices.model}, a cell with memory costs {amounts}."
    if savings := _list_values(summary, backends, NET_SAVING):
        amounts = _format_range([-saving for saving in savings], "{:+z,.3f}")
        yield f"Against no memory, and net of retrieval, that is {amounts} dollars."
    if verdicts := _describe_differences(summary, backends, metric, BASELINE):
        yield f"Total {metric.unit}, against the baseline. {verdicts}"
    unknown = [name for name in summary.backends if summary.get_value(name, metric) is None]
    if 0 < len(unknown) < len(summary.backends):
        yield f"Cost was not metered, so is unknown, for {join_names(unknown)}."


def _describe_misses(summary: Summary) -> Iterator[str]:
    backends_by_cause: dict[str, list[str]] = {}
    for backend in _list_memory_backends(summary):
        for cause, _ in summary.count_misses(backend).most_common(1):
            backends_by_cause.setdefault(cause, []).append(backend)
    if causes := [f"“{key}” for {join_names(names)}" for key, names in backends_by_cause.items()]:
        yield f"The most common cause of a miss is {'; '.join(causes)}."


def _describe_unranked(summary: Summary) -> Iterator[str]:
    backends_by_reason: dict[str, list[str]] = {}
    for backend in summary.group.unranked:
        cells = [scored.cell for scored in summary.group.cells_by_backend[backend]]
        statuses = Counter("unfinished" if cell.unfinished else cell.status for cell in cells)
        reason = ", ".join(
            f"{count} of {format_count(len(cells), 'cell')} {status}"
            for status, count in statuses.items()
            if status != "ok"
        )
        reason = reason or "scenarios or their versions differ from the other backends'"
        backends_by_reason.setdefault(reason, []).append(backend)
    if parts := [f"{join_names(names)} ({reason})" for reason, names in backends_by_reason.items()]:
        yield f"Not ranked: {'; '.join(parts)}."


def _list_memory_backends(summary: Summary) -> list[str]:
    return [backend for backend in summary.backends if backend not in (NO_MEMORY, FULL_CONTEXT)]


def _list_values(summary: Summary, backends: list[str], metric: Metric) -> list[float]:
    values = (summary.get_value(backend, metric) for backend in backends)
    return [value for value in values if value is not None]


def _describe_differences(
    summary: Summary, backends: list[str], metric: Metric, reference: str
) -> str:
    differences = (summary.differences.get((name, metric.key, reference)) for name in backends)
    by_verdict: dict[str, list[Difference]] = {}
    for difference in sorted(filter(None, differences), key=lambda each: -each.value):
        by_verdict.setdefault(_describe_verdict(difference, metric), []).append(difference)
    sentences = []
    for verdict, members in by_verdict.items():
        # Sorted by name, so that the order suggests no ranking among them.
        names = join_names(sorted(member.backend for member in members))
        percents = [100 * member.value for member in members]
        if metric.unit == "share":
            sentences.append(f"{verdict}: {names} ({_format_range(percents, '{:+z.0f}')} points).")
        else:
            sentences.append(f"{verdict}: {names} ({_format_range(percents, '{:+z.1f}%')}).")
    return " ".join(sentences)


def _describe_verdict(difference: Difference, metric: Metric) -> str:
    if difference.verdict == "tie":
        return "Tied"
    higher, lower = ("Better", "Worse") if metric.higher_is_better else ("More", "Fewer")
    word = "Equal" if abs(difference.value) < 1e-9 else higher if difference.value > 0 else lower
    return word + " in this run" * (difference.verdict == "too few")


def _format_range(values: list[float], template: str) -> str:
    return " to ".join(dict.fromkeys(map(template.format, (min(values), max(values)))))
