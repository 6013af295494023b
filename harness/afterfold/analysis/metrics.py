"""The registry of metrics. A cell gives each a total and a count, so cells pool by addition."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import cache
from operator import attrgetter
from typing import Any, Literal

from afterfold.billing.prices import Prices
from afterfold.billing.tokens import Bill, Tokens
from afterfold.gateway.calls import Usage, sum_known
from afterfold.gateway.models import OPENAI_URL
from afterfold.gateway.spending import calculate_price
from afterfold.schema import NOT_QUESTIONS, Cell, Cost, FamilyTraits, ProbeResult
from afterfold.storage.directory import ScoredCell

Unit = Literal["share", "tokens", "count", "dollars", "milliseconds"]
Tally = tuple[float, int]

_EMBEDDING_MODEL = "text-embedding-3-small"
"""Prices the embeddings of a backend whose own models have no list price."""


@dataclass(frozen=True)
class Metric(ABC):
    key: str
    """The `measure` of exports and checks. It never changes, whereas `label` may."""
    label: str
    unit: Unit
    _: KW_ONLY
    higher_is_better: bool = False
    needs_metering: bool = False
    """Whether it is unknown for a backend whose calls bypass the gateway."""
    is_signed: bool = False
    applies_to: Callable[[FamilyTraits], bool] = lambda _: True

    @abstractmethod
    def tally_cell(self, scored: ScoredCell, prices: Prices | None = None) -> Tally | None:
        """Return the cell's total and count, or None if the value is unknown."""


@dataclass(frozen=True)
class ProbeMetric(Metric):
    """A mean over the probes for which `get_value` is not None."""

    get_value: Callable[[ProbeResult], float | None]

    def tally_cell(self, scored: ScoredCell, prices: Prices | None = None) -> Tally:
        values = [value for value in map(self.get_value, scored.probes) if value is not None]
        return sum(values), len(values)


@dataclass(frozen=True)
class CellMetric(Metric):
    """A mean over cells."""

    get_value: Callable[[Cell], float | None]

    def tally_cell(self, scored: ScoredCell, prices: Prices | None = None) -> Tally | None:
        value = self.get_value(scored.cell)
        return None if value is None else (value, 1)


@dataclass(frozen=True)
class DollarMetric(Metric):
    """A mean over cells of a price. It is unknown for a cell without a bill."""

    get_value: Callable[[Cell, Bill, Prices], float | None]

    def tally_cell(self, scored: ScoredCell, prices: Prices | None = None) -> Tally | None:
        value = self.compute_dollars(scored.cell, prices) if prices else None
        return None if value is None else (value, 1)

    def compute_dollars(self, cell: Cell, prices: Prices) -> float | None:
        """Return the value for `cell` at `prices`, or None if it is unknown."""
        return self.get_value(cell, cell.bill, prices) if cell.bill else None


@dataclass(frozen=True)
class NetTokensMetric(Metric):
    """The re-read tokens that a backend saved, less the tokens that it retrieved."""

    def tally_cell(self, scored: ScoredCell, prices: Prices | None = None) -> Tally | None:
        retrieved_tokens = sum(probe.retrieved_tokens for probe in scored.probes)
        cost = scored.cell.cost
        return (cost.saved_reread_tokens - retrieved_tokens, 1) if cost else None


_KIND_PREFIX = "recall: "


def get_metric(key: str) -> Metric:
    """Return the metric with `key`. Raises KeyError if there is none."""
    is_kind = key.startswith(_KIND_PREFIX)
    return get_kind_metric(key.removeprefix(_KIND_PREFIX)) if is_kind else METRICS[key]


@cache
def get_kind_metric(kind: str) -> ProbeMetric:
    """Return the metric for recall of the questions of one `kind`."""

    def get_score(probe: ProbeResult) -> float | None:
        return probe.score if probe.kind == kind else None

    return ProbeMetric(_KIND_PREFIX + kind, kind, "share", get_score, higher_is_better=True)


def _read_question(field: str) -> Callable[[ProbeResult], float | None]:
    return lambda probe: None if probe.kind in NOT_QUESTIONS else getattr(probe, field)


def _read_spend(field: str) -> Callable[[Cell], float | None]:
    return lambda cell: getattr(cell.spend, field, None)


def _count_backend_tokens(cell: Cell) -> float | None:
    spend = cell.spend
    return sum_known([spend.model_input_tokens, spend.model_output_tokens]) if spend else None


def _count_total_tokens(cell: Cell) -> float | None:
    session = cell.cost.input_tokens + cell.cost.summary_output_tokens if cell.cost else None
    return sum_known([session, _count_backend_tokens(cell)])


def _compute_backend_dollars(cell: Cell, bill: Bill, prices: Prices) -> float | None:
    if not (spend := cell.spend) or spend.dollars is not None:
        return spend.dollars if spend else None
    sent, output = spend.model_input_tokens, spend.model_output_tokens
    if sent is None or output is None or spend.embedding_tokens is None:
        return None
    cached = spend.model_cached_tokens or 0
    embedding = calculate_price(Usage(spend.embedding_tokens), _EMBEDDING_MODEL, OPENAI_URL)
    return sum_known([prices.compute_dollars(Tokens(sent - cached, cached, 0, output)), embedding])


def _compute_total_dollars(cell: Cell, bill: Bill, prices: Prices) -> float | None:
    session = prices.compute_dollars(bill.total)
    return sum_known([session, _compute_backend_dollars(cell, bill, prices)])


def _compute_net_saving(cell: Cell, bill: Bill, prices: Prices) -> float | None:
    total, reference = _compute_total_dollars(cell, bill, prices), cell.no_memory_bill
    # `full-context` has no perfect bill, and no counterpart without memory either.
    if total is None or not reference or not cell.perfect_bill:
        return None
    return prices.compute_dollars(reference.total) - total


def _define_dollars(name: str, select_tokens: Callable[[Bill], Tokens]) -> DollarMetric:
    def get_value(cell: Cell, bill: Bill, prices: Prices) -> float:
        return prices.compute_dollars(select_tokens(bill))

    return DollarMetric(f"{name} dollars", f"$ {name}", "dollars", get_value)


def _define_score(
    key: str, label: str, get_value: Callable[[ProbeResult], float | None], **options: Any
) -> ProbeMetric:
    options.setdefault("higher_is_better", True)
    return ProbeMetric(key, label, "share", get_value, **options)


def _define_session_cost(
    key: str, get_value: Callable[[Cost], int], unit: Unit = "tokens", **options: Any
) -> CellMetric:
    def get_cell_value(cell: Cell) -> float | None:
        return get_value(cell.cost) if cell.cost else None

    return CellMetric(key, key, unit, get_cell_value, **options)


def _count_summary_tokens(cost: Cost) -> int:
    return cost.summary_input_tokens + cost.summary_output_tokens


def _count_context_tokens(cost: Cost) -> int:
    return cost.input_tokens - cost.summary_input_tokens - cost.recovery_input_tokens


def _count_uncached_tokens(cost: Cost) -> int:
    return cost.input_tokens - cost.cached_input_tokens


_FACT_ERROR: dict[str, Any] = {"higher_is_better": False, "applies_to": attrgetter("has_facts")}
_RECORDED: dict[str, Any] = {"applies_to": attrgetter("is_recorded")}
_SAVING: dict[str, Any] = _RECORDED | {"higher_is_better": True}
_METERED: dict[str, Any] = {"needs_metering": True}

RECALL = _define_score("recall", "recall", _read_question("score"))
MEMORY_RECALL = _define_score("memory recall", "memory alone", _read_question("memory_score"))
WHOLE_EDITS = _define_score("whole edits", "whole edits", _read_question("recalled"), **_RECORDED)
STALE = _define_score("stale", "stale", _read_question("stale"), **_FACT_ERROR)
CONFLICTING = _define_score(
    "conflicting", "conflicting", _read_question("conflicting"), **_FACT_ERROR
)
READER_ACCURACY = _define_score("reader right", "reader accuracy", attrgetter("correct"))
ANSWER_F1 = _define_score("answer F1", "answer F1", attrgetter("f1"))
ANSWER_SCORES = (
    _define_score("top 5", "recall at 5", attrgetter("recall_at_5")),
    _define_score("top 10", "recall at 10", attrgetter("recall_at_10")),
    ANSWER_F1,
    READER_ACCURACY,
)
RETRIEVED_TOKENS = ProbeMetric(
    "retrieved tokens", "tokens per question", "tokens", _read_question("retrieved_tokens")
)

INPUT_TOKENS = _define_session_cost("input tokens", attrgetter("input_tokens"))
RECOVERY_TOKENS = _define_session_cost("recovery tokens", attrgetter("recovery_input_tokens"))
COMPACTIONS = _define_session_cost("compactions", attrgetter("compactions"), "count")
REREADS = _define_session_cost("re-reads", attrgetter("rereads"), "count")
REREAD_TOKENS = _define_session_cost("re-read tokens", attrgetter("reread_tokens"))
SAVED_REREADS = _define_session_cost(
    "saved re-reads", attrgetter("saved_rereads"), "count", **_SAVING
)
SAVED_TOKENS = _define_session_cost("saved tokens", attrgetter("saved_reread_tokens"), **_SAVING)
NET_SAVED_TOKENS = NetTokensMetric(
    "net saved tokens", "saved less retrieved tokens", "tokens", is_signed=True, **_SAVING
)
BACKEND_TOKENS = CellMetric(
    "own model tokens", "backend chat tokens", "tokens", _count_backend_tokens, **_METERED
)
EMBEDDED_TOKENS = CellMetric(
    "embedded tokens", "embedded tokens", "tokens", _read_spend("embedding_tokens"), **_METERED
)
TOTAL_TOKENS = CellMetric("total tokens", "total tokens", "tokens", _count_total_tokens, **_METERED)

SESSION_TOKEN_PARTS = (
    _define_session_cost("context tokens", _count_context_tokens),
    _define_session_cost("summary tokens", _count_summary_tokens),
    _define_session_cost("retrieval input tokens", attrgetter("retrieval_input_tokens")),
    _define_session_cost("re-read input tokens", attrgetter("reread_input_tokens")),
)
TOKEN_PARTS = (*SESSION_TOKEN_PARTS, BACKEND_TOKENS)
"""These add up to `TOTAL_TOKENS`."""

BILLED_TOKENS = (
    _define_session_cost("cached input tokens", attrgetter("cached_input_tokens")),
    _define_session_cost("uncached input tokens", _count_uncached_tokens),
    BACKEND_TOKENS,
    CellMetric(
        "own cached tokens",
        "backend cached tokens",
        "tokens",
        _read_spend("model_cached_tokens"),
        **_METERED,
    ),
    EMBEDDED_TOKENS,
)
BACKEND_DOLLARS = DollarMetric(
    "own model dollars", "$ backend calls", "dollars", _compute_backend_dollars, **_METERED
)
DOLLARS_BY_RATE = (
    _define_dollars("cached input", lambda bill: Tokens(cache_read=bill.total.cache_read)),
    _define_dollars("cache write", lambda bill: Tokens(cache_write=bill.total.cache_write)),
    _define_dollars("uncached input", lambda bill: Tokens(bill.total.input)),
    _define_dollars("summary output", lambda bill: Tokens(output=bill.summary.output)),
    _define_dollars("reply output", lambda b: Tokens(output=(b.context + b.recovery).output)),
    BACKEND_DOLLARS,
)
RETRIEVAL_DOLLARS = _define_dollars("retrieval", attrgetter("retrieval"))
REREAD_DOLLARS = _define_dollars("re-read", attrgetter("reread"))
DOLLARS_BY_CAUSE = (
    _define_dollars("context", attrgetter("context")),
    _define_dollars("summary", attrgetter("summary")),
    *(RETRIEVAL_DOLLARS, REREAD_DOLLARS, BACKEND_DOLLARS),
)
"""These add up to `TOTAL_DOLLARS`, and so do `DOLLARS_BY_RATE`."""
SESSION_DOLLARS = _define_dollars("session", attrgetter("total"))
TOTAL_DOLLARS = DollarMetric(
    "total dollars", "$ total", "dollars", _compute_total_dollars, **_METERED
)
NET_SAVING = DollarMetric(
    "net saved dollars",
    "$ net saving",
    "dollars",
    _compute_net_saving,
    higher_is_better=True,
    is_signed=True,
    applies_to=lambda traits: not traits.has_answers,
)

LATENCIES = (
    CellMetric("write ms", "write latency", "milliseconds", attrgetter("write_ms")),
    CellMetric("search ms", "search latency", "milliseconds", attrgetter("search_ms")),
)

METRICS: dict[str, Metric] = {
    metric.key: metric
    for metric in (
        *(RECALL, MEMORY_RECALL, WHOLE_EDITS, STALE, CONFLICTING, *ANSWER_SCORES, RETRIEVED_TOKENS),
        *(TOTAL_TOKENS, INPUT_TOKENS, RECOVERY_TOKENS, COMPACTIONS, REREADS, REREAD_TOKENS),
        *(SAVED_REREADS, SAVED_TOKENS, *TOKEN_PARTS, *BILLED_TOKENS),
        *(TOTAL_DOLLARS, SESSION_DOLLARS, NET_SAVING, NET_SAVED_TOKENS),
        *(*DOLLARS_BY_CAUSE, *DOLLARS_BY_RATE, *LATENCIES),
    )
}
"""By key. Recall by kind is not listed, since each dataset defines its own kinds."""
