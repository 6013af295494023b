"""The output of `afterfold tune`, as text and as a page. Neither holds a path or a message."""

from textwrap import fill
from typing import TYPE_CHECKING

from afterfold.analysis.text import format_count
from afterfold.report.table import TERMINAL_WIDTH, Table
from afterfold.transcripts.transcript import Agent
from afterfold.tuning.agents import PROFILES
from afterfold.tuning.result import Candidate, Tuning, TuningRecord
from afterfold.tuning.sweep import NO_MEMORY

if TYPE_CHECKING:
    from afterfold.report.charts import Chart


def render_text(tuning: Tuning) -> str:
    """Render for the terminal. The text ends with the recommendation."""
    record = tuning.record
    parts: list[str | Table] = [*record.notices, _describe_bill(record)]
    parts += [part for agent in record.own_compactions for part in _describe_agent(record, agent)]
    parts += [record.caveat, record.recommendation.text]
    blocks = [fill(p, TERMINAL_WIDTH) if isinstance(p, str) else p.render_text() for p in parts]
    if setting := record.recommendation.setting:
        blocks.append(f"Add to {record.recommendation.settings_path}:\n{setting}")
    return "\n\n".join(blocks)


def render_page(tuning: Tuning) -> str:
    """Render as one HTML page that needs no network. Notices name files, so it has none."""
    from afterfold.report.rendering import render_template

    record = tuning.record
    sections = [
        (draw_costs(tuning, agent).render_image(), _describe_agent(record, agent))
        for agent in record.own_compactions
    ]
    return render_template(
        "tuning.html", record=record, bill=_describe_bill(record), sections=sections
    )


def draw_costs(tuning: Tuning, agent: Agent | None = None) -> "Chart":
    """Draw cost against threshold for the sessions of `agent`. Default: the costliest agent."""
    from afterfold.report.charts import by_threshold

    record = tuning.record
    agent = agent or next(iter(record.own_compactions), "pi")
    curves: dict[str, list[tuple[float, float, float, float]]] = {}
    for each in sorted(record.candidates, key=lambda each: not _is_own_strategy(each)):
        if each.agent == agent:
            point = (each.threshold, each.dollars, each.dollars_low, each.dollars_high)
            curves.setdefault(_get_label(each), []).append(point)
    return by_threshold(f"{PROFILES[agent].title} sessions", curves, record.current_dollars)


def _describe_bill(record: TuningRecord) -> str:
    return (
        f"{format_count(len(record.sessions), 'session')}: ${record.recorded_dollars:,.2f} as"
        f" recorded, and ${record.simulated_dollars:,.2f} simulated as they ran. With summary"
        f" requests, the current settings cost an expected ${record.current_dollars:,.2f}."
    )


def _describe_agent(record: TuningRecord, agent: Agent) -> list[str | Table]:
    title, count = PROFILES[agent].title, record.own_compactions[agent]
    candidates = [each for each in record.candidates if each.agent == agent]
    source = f"your {format_count(count, 'compaction')}" if count else "the public corpus"
    others: dict[str, Candidate] = {}
    for each in sorted(candidates, key=lambda each: each.saving, reverse=True):
        if not _is_own_strategy(each):
            others.setdefault(_get_label(each), each)
    return [
        f"{title}: savings in these sessions, with re-reading estimated from {source}.",
        _build_table([each for each in candidates if each.is_settable]),
        f"Other strategies and memories, each at its best threshold. No setting of {title}"
        " selects them.",
        _build_table(list(others.values())),
    ]


def _build_table(candidates: list[Candidate]) -> Table:
    rows = [
        [
            _get_label(each),
            f"{each.threshold:,}",
            *map(_format_dollars, (each.saving, each.saving_low, each.saving_high)),
            f"{each.extra_compactions:+,.1f}",
        ]
        for each in sorted(candidates, key=_get_label)
    ]
    return Table(["Compaction", "Threshold", "Saving", "Low", "High", "Extra compactions"], rows)


def _is_own_strategy(candidate: Candidate) -> bool:
    return candidate.compaction == candidate.agent and candidate.backend == NO_MEMORY


def _get_label(candidate: Candidate) -> str:
    tail = f", keep {candidate.kept_tokens:,}" if candidate.kept_tokens else ""
    memory = "" if candidate.backend == NO_MEMORY else f" + {candidate.backend}"
    return f"{candidate.compaction}{tail}{memory}"


def _format_dollars(dollars: float) -> str:
    return f"{'-' * (round(dollars, 2) < 0)}${abs(dollars):,.2f}"
