"""Expands a request into jobs, before any work starts."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from math import prod
from os import PathLike

from msgspec.structs import replace

from afterfold.backends.selection import Backend, choose_backends
from afterfold.compaction import CompactionConfig, create_strategy
from afterfold.compaction.registry import normalise_request
from afterfold.errors import InputError, build_name_error
from afterfold.gateway.models import Models, choose_models
from afterfold.gateway.spending import Cap, choose_cap
from afterfold.ledger import Settings, load_settings
from afterfold.paths import expand_path
from afterfold.runner.request import Request
from afterfold.schema import DEFAULT_COMPACTION, FAMILY_TRAITS, CellKey, FamilyTraits
from afterfold.sources.privacy import refuse_unnamed_endpoints
from afterfold.sources.protocol import Source, SourceOptions
from afterfold.sources.registry import load_sources
from afterfold_scenarios.defaults import DEFAULT_WINDOW
from afterfold_scenarios.suites import SUITES, Suite, SuiteError, read_suite

DEFAULT_BUDGET = 500
MAX_CELLS = 100_000
MAX_GENERATED_WINDOW = 6_000_000
"""A scenario spans three windows, and the generator stops at 20 million tokens."""


@dataclass(frozen=True)
class Job:
    """The cells that differ only in budget, and so share one collection."""

    backend: Backend
    source: Source
    seed: int
    compaction: CompactionConfig
    budgets: tuple[int, ...]

    def __str__(self) -> str:
        text, strategy = f"{self.backend.name} on {self.source.name}", self.compaction.strategy
        return f"{text}, seed {self.seed}" + f", {strategy}" * (strategy != DEFAULT_COMPACTION)

    @property
    def script_key(self) -> tuple[str, int]:
        return self.source.name, self.seed

    @property
    def traits(self) -> FamilyTraits:
        return FAMILY_TRAITS[self.source.family]

    @property
    def keys(self) -> list[CellKey]:
        window, settings = self.compaction.window, self.compaction.settings
        sizes = (window, settings.reserve_tokens, settings.keep_recent_tokens)
        names, strategy = (self.backend.name, self.source.name), self.compaction.strategy
        return [CellKey(*names, self.seed, *sizes, budget, strategy) for budget in self.budgets]


@dataclass(frozen=True)
class Plan:
    request: Request
    backends: list[Backend]
    models: Models
    cap: Cap
    settings: Settings
    sized_for: int
    length: float
    jobs: list[Job]
    """Ordered by seed, so that a run that stops early has complete seeds."""


def make_plan(request: Request) -> Plan:
    """Expand `request` into jobs. Nothing is installed, called or written.

    Raises:
        InputError: A name, file or setting is invalid, or the run exceeds a limit.
    """
    suite = _load_suite(str(request.suite))
    models = choose_models(
        request.model,
        request.base_url,
        request.embedding_model,
        request.embedding_url,
        request.reasoning_effort,
    )
    with _attribute_errors(request.suite, "backends", unless=request.backends):
        backends = choose_backends(_to_list(request.backends) or suite.backends, request.timeout)
    settings = Settings()
    if request.pi_settings:
        settings = load_settings(expand_path(request.pi_settings), request.pi_model)
    budgets = _resolve_values(request.budget, suite.budget, DEFAULT_BUDGET)
    cells_per_setting = len(budgets) * len(backends)
    sweep = _build_sweep(request, suite, settings, cells_per_setting)
    sized_for = max(DEFAULT_WINDOW, *(each.window for each in sweep))
    sources = _resolve_sources(request, suite, sweep, sized_for)
    if any(source.is_private for source in sources):
        refuse_unnamed_endpoints(models, request.base_url, request.embedding_url)
    # len() of a range overflows above sys.maxsize.
    script_count = sum(source.seeds.stop - source.seeds.start for source in sources)
    _check_cell_count(script_count * len(sweep) * cells_per_setting)
    jobs = [
        Job(backend, source, seed, compaction, budgets)
        for source in sources
        for seed, compaction, backend in product(source.seeds, sweep, backends)
    ]
    jobs.sort(key=lambda job: job.seed)
    cap = choose_cap(models, request.max_cost, request.max_tokens)
    return Plan(request, backends, models, cap, settings, sized_for, suite.length, jobs)


def _build_sweep(
    request: Request, suite: Suite, settings: Settings, cells_per_setting: int
) -> list[CompactionConfig]:
    """Return every combination of strategy, window, reserveTokens and keepRecentTokens."""
    with _attribute_errors(request.suite, "compaction", unless=request.compaction):
        requests = _to_list(request.compaction or ()) or suite.compaction or [DEFAULT_COMPACTION]
        strategies = {normalise_request(each): create_strategy(each) for each in requests}
    axes = (
        _resolve_values(request.window, suite.window, DEFAULT_WINDOW),
        _resolve_values(None, suite.reserve_tokens, settings.reserve_tokens),
        _resolve_values(None, suite.keep_recent_tokens, settings.keep_recent_tokens),
    )
    _check_cell_count(len(strategies) * prod(map(len, axes)) * cells_per_setting)
    sweep = []
    has_options = request.window or request.pi_settings or request.compaction
    with _attribute_errors(request.suite, "window", unless=has_options):
        for (name, strategy), window, reserve, keep in product(strategies.items(), *axes):
            swept = Settings(settings.enabled, branch_reserve_tokens=settings.branch_reserve_tokens)
            if strategy.uses_pi_settings:
                swept = replace(swept, reserve_tokens=reserve, keep_recent_tokens=keep)
                swept.validate(window)
            sweep.append(CompactionConfig(window, swept, strategy=name))
            if settings.enabled:
                strategy.validate(sweep[-1])
    return list(dict.fromkeys(sweep))


def _resolve_sources(
    request: Request, suite: Suite, sweep: list[CompactionConfig], sized_for: int
) -> list[Source]:
    tightest = [
        min(
            (each for each in sweep if each.strategy == name),
            key=create_strategy(name).get_threshold,
        )
        for name in sorted({each.strategy for each in sweep})
    ]
    is_simulated = request.window or suite.window or request.compaction or suite.compaction
    options = SourceOptions(
        window=sized_for,
        seed_count=request.seeds or suite.seeds,
        length=suite.length,
        transcript_configs=tightest if is_simulated else (),
        first_seed=request.first_seed or 0,
    )
    with _attribute_errors(request.suite, "scenarios", unless=request.scenarios):
        sources = load_sources(_to_list(request.scenarios) or suite.scenarios, options)
    generated = [source.name for source in sources if FAMILY_TRAITS[source.family].has_facts]
    if request.first_seed and not generated:
        raise InputError("--first-seed applies to generated scenarios, and this run has none.")
    if generated and sized_for > MAX_GENERATED_WINDOW:
        raise InputError(
            f"Cannot generate '{generated[0]}' for a window of {sized_for:,} tokens:"
            f" the limit is {MAX_GENERATED_WINDOW:,}."
        )
    return sources


def _resolve_values(option: int | None, suite_values: list[int], default: int) -> tuple[int, ...]:
    """An option overrides the suite's values, which override the default."""
    return (option,) if option is not None else tuple(dict.fromkeys(suite_values or [default]))


def _check_cell_count(cell_count: int) -> None:
    if cell_count > MAX_CELLS:
        raise InputError(
            f"The run has at least {cell_count:,} cells, and may have at most {MAX_CELLS:,}."
        )


@contextmanager
def _attribute_errors(suite: str | PathLike[str], field: str, unless: object) -> Iterator[None]:
    """Names the suite file in an error about a value that came from it."""
    try:
        yield
    except InputError as error:
        raise error if unless else InputError(f"{suite}: field '{field}': {error}") from None


def _to_list(values: Sequence[str | PathLike[str]]) -> list[str]:
    return [str(each) for each in ([values] if isinstance(values, str | PathLike) else values)]


def _load_suite(name: str) -> Suite:
    path = SUITES.get(name) or expand_path(name)
    if not path.is_file() and not path.suffix:
        raise build_name_error("suite", name, SUITES)
    try:
        return read_suite(path)
    except SuiteError as error:
        raise InputError(str(error)) from None
