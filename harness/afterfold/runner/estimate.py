"""`--dry-run`: what a run would spend, without installing or calling anything."""

import os
from collections import defaultdict
from dataclasses import dataclass
from itertools import groupby
from os import PathLike
from typing import Any

from msgspec.structs import replace

from afterfold.gateway.calls import Usage, sum_known
from afterfold.gateway.models import Models, is_loopback
from afterfold.gateway.spending import Cap, calculate_price
from afterfold.ledger import SummaryRequest, count_text_tokens
from afterfold.replay.summaries import select_summariser
from afterfold.replay.timeline import Timeline, build_timeline
from afterfold.runner.executors.local import REMOTE_JOBS
from afterfold.runner.plan import Job, Plan, make_plan
from afterfold.runner.request import parse_request
from afterfold_adapters.spec import UsageProfile
from afterfold_scenarios.schema import Need, Script

SUMMARIES_ROW = "summaries"
SAMPLED_SEED_COUNT = 3
# Assumptions about a hosted model.
BACKEND_OUTPUT_TOKENS, READER_OUTPUT_TOKENS = 250, 10
CALL_LATENCY_S, OUTPUT_TOKENS_PER_S = 1.0, 100
LOCAL_EMBEDDING_S = 0.15
"""Per 1,000 written tokens, on one core."""


@dataclass
class Row:
    """The estimated usage of one backend, or of the summaries."""

    calls: float = 0
    input_tokens: float = 0
    output_tokens: float = 0
    embedding_tokens: float = 0
    own_seconds: float = 0
    dollars: float | None = 0.0
    max_dollars: float | None = 0.0
    """If the provider bills all input as a cache write."""
    known: bool = True
    """False for a backend whose model usage is unmeasured or unmetered."""

    @property
    def model_seconds(self) -> float:
        return self.calls * CALL_LATENCY_S + self.output_tokens / OUTPUT_TOKENS_PER_S


@dataclass(frozen=True)
class Estimate:
    """A run's usage without recordings, prompt caching or reasoning tokens."""

    cells: int
    rows: dict[str, Row]
    seconds: float
    cap: Cap
    skipped: dict[str, str]
    """The reason why each backend that cannot run is left out."""

    @property
    def dollars(self) -> float | None:
        """None if the price of any row is unknown."""
        return sum_known(row.dollars for row in self.rows.values())


def estimate(suite: str | PathLike[str] = "quick", **options: Any) -> Estimate:
    """Return the tokens, price and duration of `afterfold.run` with the same arguments.

    Raises:
        InputError: An argument is invalid.
    """
    plan = make_plan(parse_request(suite, options))
    skipped = {
        backend.name: reason
        for backend in plan.backends
        if (reason := backend.spec.get_skip_reason(plan.models.track, backend.options))
    }
    jobs = [job for job in plan.jobs if job.backend.name not in skipped]
    rows: defaultdict[str, Row] = defaultdict(Row, {SUMMARIES_ROW: Row()})
    sampled = (job for job in jobs if job.seed in job.source.seeds[:SAMPLED_SEED_COUNT])
    for (source, seed), script_jobs in groupby(sampled, lambda job: (job.source, job.seed)):
        script = source.build_script(seed)
        for _, timeline_jobs in groupby(script_jobs, lambda job: job.compaction):
            _add_script_usage(plan, script, list(timeline_jobs), rows)
    for row in rows.values():
        row.dollars = _calculate_row_price(plan.models, row, writes_cache=False)
        row.max_dollars = _calculate_row_price(plan.models, row, writes_cache=True)
    cell_count = sum(len(job.budgets) for job in jobs)
    seconds = _estimate_seconds(plan, list(rows.values()))
    return Estimate(cell_count, dict(rows), seconds, plan.cap, skipped)


def _estimate_seconds(plan: Plan, rows: list[Row]) -> float:
    cores, url = os.cpu_count() or 1, plan.models.chat_url
    concurrency = plan.request.jobs or (REMOTE_JOBS if url and not is_loopback(url) else cores)
    model_seconds = [row.model_seconds for row in rows]
    # The next seed starts only when the slowest backend has finished the current one.
    slowest = max(model_seconds) / len({job.source.name for job in plan.jobs})
    own_seconds = sum(row.own_seconds for row in rows)
    return max(sum(model_seconds) / concurrency, slowest) + own_seconds / cores


def _add_script_usage(plan: Plan, script: Script, jobs: list[Job], rows: dict[str, Row]) -> None:
    source, models, summaries = jobs[0].source, plan.models, rows[SUMMARIES_ROW]
    scale = len(source.seeds) / min(len(source.seeds), SAMPLED_SEED_COUNT)

    def count_summary(request: SummaryRequest) -> str:
        summary = select_summariser()(request)
        if models.chat:
            summaries.calls += scale
            summaries.input_tokens += scale * request.tokens
            summaries.output_tokens += scale * count_text_tokens(summary)
        return summary

    timeline = build_timeline(script, jobs[0].compaction, count_summary)
    kilotokens = scale * timeline.written_tokens / 1000
    if any(job.backend.spec.calls_models for job in jobs) and not models.embedding_url:
        summaries.own_seconds += kilotokens * LOCAL_EMBEDDING_S
    for job in jobs:
        spec, row = job.backend.spec, rows[job.backend.name]
        profile = spec.usage_profile or UsageProfile()
        is_unmeasured = models.chat and spec.calls_models and not spec.usage_profile
        row.known = spec.is_metered(job.backend.options) and not is_unmeasured
        row.own_seconds += kilotokens * profile.seconds
        row.embedding_tokens += 1000 * kilotokens * spec.calls_models
        if models.chat:
            row.calls += kilotokens * profile.calls
            row.input_tokens += kilotokens * profile.prompt_tokens
            row.output_tokens += kilotokens * profile.calls * BACKEND_OUTPUT_TOKENS
        if plan.request.reader or (models.chat and job.traits.has_answers):
            uncompacted = replace(job.compaction, keeps_everything=True)
            visible = timeline if spec.compacts else build_timeline(script, uncompacted)
            _add_reader_usage(row, visible, job, scale)


def _add_reader_usage(row: Row, timeline: Timeline, job: Job, scale: float) -> None:
    for _, event in timeline.probe_events:
        if not isinstance(event.probe, Need):
            context = sum(p.tokens for p in event.context.recent + event.context.summaries)
            for budget in job.budgets:
                row.calls += scale
                row.input_tokens += scale * (context + budget * bool(job.backend.spec.target))
                row.output_tokens += scale * READER_OUTPUT_TOKENS


def _calculate_row_price(models: Models, row: Row, writes_cache: bool) -> float | None:
    prices = []
    for model, url, input_tokens, output_tokens in [
        (models.chat, models.chat_url, row.input_tokens, row.output_tokens),
        (models.embedding, models.embedding_url, row.embedding_tokens, 0),
    ]:
        if model and url and input_tokens:
            # Priced as short calls, because some models charge more for a long prompt.
            call_count = max(1, input_tokens // 10_000)
            input_, output = round(input_tokens / call_count), round(output_tokens / call_count)
            dollars = calculate_price(Usage(input_, 0, output, input_ * writes_cache), model, url)
            prices.append(None if dollars is None else dollars * call_count)
    return sum_known(prices) if row.known else None
