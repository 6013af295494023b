"""Turns a recorded session into the simulator's inputs. No recorded cache hit is used."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import pairwise
from statistics import fmean

from afterfold.analysis.billing import find_turn_prices
from afterfold.billing import inputs
from afterfold.billing.inputs import Cache, Cut, Rule
from afterfold.billing.prices import Prices
from afterfold.billing.simulator import Simulator
from afterfold.billing.tokens import Bill, Tokens
from afterfold.transcripts.turns import Turn
from afterfold.tuning.agents import PROFILES, get_default_threshold, infer_window
from afterfold.tuning.sessions import Boundary, Session

_MAX_PREFIX_TOKENS = 100_000
"""A larger first prompt holds a resumed conversation."""
_TYPICAL_PREFIX_TOKENS = 40_000
_DAY_MS = 86_400_000
_TIER_STEP = 8000
"""Every long-context price tier starts at a multiple of this."""
# The corpus's share of tokens that miss within the cache lifetime, by what precedes the call.
_TOOL_MISS_RATE = 0.004
_PROMPT_MISS_RATE = 0.06
_EDIT_MISS_RATE = 0.33  # the prompt shrank, so the agent changed its history
_IMPLICIT_CACHE_MISS_RATE = 0.5
_MIN_AUTOMATIC_SHARE = 0.9
"""A compaction below this share of the session's largest prompt was asked for by the user."""


class SessionModel:
    """Bills `session` as it ran, or under a rule that replaces its automatic compactions.

    Args:
        session: It must have a turn, and each turn a price.
        window: Overrides the inferred context window, unless a recorded prompt exceeds it.
    """

    def __init__(self, session: Session, window: int | None) -> None:
        self.session, turns = session, session.turns
        self.agent = session.recorded.agent
        profile = PROFILES[self.agent]
        self.peak_tokens = max(turn.prompt_tokens for turn in turns)
        models = Counter(f"{turn.provider}/{turn.model}" for turn in turns)
        self.model = models.most_common(1)[0][0]
        self.window = infer_window(self.model, self.peak_tokens)
        if window and window >= self.peak_tokens:
            self.window = window
        self.prefix_tokens = min(turn.prompt_tokens for turn in turns)
        if self.prefix_tokens > _MAX_PREFIX_TOKENS:
            self.prefix_tokens = _TYPICAL_PREFIX_TOKENS
        self.cached_prefix_tokens = round(self.prefix_tokens * profile.cached_prefix_share)
        self._cache = Cache(_get_cache_lifetime(turns), self.cached_prefix_tokens)
        self.compute_dollars = _Rates(turns, _estimate_miss_rate(session)).compute_dollars

        sizes = {each.turn: turns[each.turn - 1].total_tokens for each in session.boundaries}
        automatic = [
            each
            for each in session.boundaries
            if sizes[each.turn] >= _MIN_AUTOMATIC_SHARE * self.peak_tokens
        ]
        self.default_threshold = get_default_threshold(self.agent, self.window)
        self.compaction_sizes = [max(sizes[b.turn], b.compaction.tokens_before) for b in automatic]
        self.threshold = max(
            self.compaction_sizes, default=max(self.default_threshold, self.peak_tokens)
        )
        """Where this session compacted, or would have."""
        self._simulators = self._build_simulators(automatic)
        self.dropped_read_tokens = fmean(
            [each.read_tokens for each in session.boundaries] or [session.read_tokens]
        )

    def compute_bill(self, rule: Rule, position_count: int) -> Bill:
        """Return the expected bill under `rule`, without the turns that another file counts."""
        return _subtract_copies(self._simulators, rule, position_count)

    def simulate_as_recorded(self) -> float:
        """Return the dollars of the main history, whose recorded turns include no summariser."""
        bill = _subtract_copies(self._build_simulators(()), Rule(), 1)
        return self.compute_dollars(bill.context)

    def _build_simulators(self, removed: Collection[Boundary]) -> list[Simulator]:
        """Return one for the history, and one for the prefix that it copies from a parent."""
        session, turns = self.session, []
        boundaries = {each.turn: each for each in session.boundaries}
        removed_turns = {each.turn for each in removed}
        reread_tokens, reread_calls = Counter[int](), Counter[int]()
        for read in (read for each in removed for read in each.compaction.rereads):
            reread_tokens[session.find_turn(read.result_index)] += read.tokens
            reread_calls[session.find_turn(read.call_index) - 1] += round(read.turn_share * 100)
        previous, pending_tokens, pending_calls = self.cached_prefix_tokens, 0, 0
        copy_count, is_in_copy = 0, True
        for index, turn in enumerate(session.turns):
            growth, cut = turn.prompt_tokens - previous, None
            result_tokens = max(0, session.result_tokens[index] - reread_tokens[index])
            if index in removed_turns:
                growth = session.turns[index - 1].output_tokens + result_tokens
            elif boundary := boundaries.get(index):
                summary_tokens = boundary.compaction.summary_tokens
                context_tokens = turn.prompt_tokens - self.cached_prefix_tokens
                growth, cut = 0, Cut(context_tokens, summary_tokens, None, is_compaction=True)
            elif growth < 0:
                growth, cut = 0, Cut(None, dropped_tokens=-growth)
            else:
                growth = max(0, growth - reread_tokens[index])
            previous, is_in_copy = turn.prompt_tokens, is_in_copy and turn.is_copy
            pending_tokens += growth
            pending_calls += reread_calls[index]
            if pending_calls >= 100 and not cut:  # the rule adds its own re-read calls
                pending_calls -= 100
                continue
            result_tokens = min(result_tokens, pending_tokens)
            turns.append(
                inputs.Turn(turn.time_ms, pending_tokens, turn.output_tokens, result_tokens, cut)
            )
            pending_tokens, copy_count = 0, copy_count + is_in_copy
        parts = [turns, turns[:copy_count]] if copy_count else [turns]
        return [Simulator(part, self._cache) for part in parts]


def simulate_side_turns(turns: Sequence[Turn]) -> float:
    """Return the dollars of subagents' and rewound turns, which no setting changes here.

    A transcript does not always link them, so each continues the conversation of the same model
    that has the largest prompt up to its own.
    """
    chains: list[list[Turn]] = []
    for turn in turns:
        parents = (
            chain
            for chain in chains
            if chain[-1].model == turn.model and chain[-1].prompt_tokens <= turn.prompt_tokens
        )
        if parent := max(parents, key=lambda chain: chain[-1].prompt_tokens, default=None):
            parent.append(turn)
        else:
            chains.append([turn])
    dollars = 0.0
    for chain in chains:
        sizes = [0, *(turn.prompt_tokens for turn in chain)]
        calls = [
            inputs.Turn(turn.time_ms, turn.prompt_tokens - previous, turn.output_tokens)
            for turn, previous in zip(chain, sizes, strict=False)
        ]
        bill = Simulator(calls, Cache(_get_cache_lifetime(chain))).compute_bill(Rule())
        dollars += _Rates(chain).compute_dollars(bill.total)
    return dollars


def _subtract_copies(simulators: list[Simulator], rule: Rule, position_count: int) -> Bill:
    bill, *copied = (each.compute_bill(rule, position_count=position_count) for each in simulators)
    return bill + copied[0] * -1 if copied else bill


def _estimate_miss_rate(session: Session) -> float:
    """Return the expected share of cache reads that miss although the cache has not expired."""
    turns, boundaries = session.turns, {each.turn for each in session.boundaries}
    missed_tokens = 0.0
    for index, (previous, turn) in enumerate(pairwise(turns), 1):
        if index in boundaries:
            continue
        if turn.model != previous.model:
            rate = 1.0
        elif "gemini" in turn.model:
            rate = _IMPLICIT_CACHE_MISS_RATE
        elif turn.prompt_tokens < previous.prompt_tokens:
            rate = _EDIT_MISS_RATE
        else:
            rate = _TOOL_MISS_RATE if session.result_tokens[index] else _PROMPT_MISS_RATE
        missed_tokens += rate * turn.prompt_tokens
    return missed_tokens / sum(turn.prompt_tokens for turn in turns)


def _get_cache_lifetime(turns: Sequence[Turn]) -> int:
    if any(turn.cache_write_1h_tokens for turn in turns):
        return 3600
    # Times are those of replies, so a gap includes the time to generate one.
    return 330 if "claude" in turns[0].model else 1800


class _Rates:
    """The mean prices of `turns`: those that the agent recorded, or else list prices.

    `miss_rate` is the share of simulated cache reads that is priced as writes.
    """

    def __init__(self, turns: Sequence[Turn], miss_rate: float = 0) -> None:
        self._miss_rate = miss_rate
        self._is_1h = _get_cache_lifetime(turns) == 3600
        self._weights = Counter[tuple[int, str, str, int]]()
        dollars, tokens = defaultdict[str, float](float), Counter[str]()
        for turn in turns:
            day_ms = turn.time_ms - turn.time_ms % _DAY_MS
            size = -(-turn.prompt_tokens // _TIER_STEP) * _TIER_STEP
            self._weights[day_ms, turn.model, turn.provider, size] += turn.total_tokens
            for kind in (
                ("input", "cache_read", "cache_write", "output") if turn.recorded_cost else ()
            ):
                dollars[kind] += getattr(turn.recorded_cost, kind)
                tokens[kind] += getattr(turn, f"{kind}_tokens")
        self._recorded = {kind: dollars[kind] / count for kind, count in tokens.items() if count}
        if "input" in self._recorded:  # a provider that records no write charges the input rate
            self._recorded.setdefault("cache_write", self._recorded["input"])
            self._recorded["cache_write_1h"] = self._recorded["cache_write"]
        self._prices: dict[int | None, Prices] = {}

    def compute_dollars(self, tokens: Tokens, threshold: int | None = None) -> float:
        """Price `tokens`, with no long-context tier above `threshold`."""
        if threshold not in self._prices:
            self._prices[threshold] = self._average_prices(threshold)
        return self._prices[threshold].compute_dollars(tokens)

    def _average_prices(self, threshold: int | None) -> Prices:
        weights = Counter[Prices]()
        for (day_ms, model, provider, size), weight in self._weights.items():
            turn = Turn(None, day_ms, model, provider, min(size, threshold or size), 0, 0, 0)
            if prices := find_turn_prices(turn):
                weights[prices] += weight
        listed = {
            kind: sum(getattr(prices, kind) * n / weights.total() for prices, n in weights.items())
            for kind in Tokens.__struct_fields__
        }
        rates = listed | self._recorded
        miss_price = rates["cache_write_1h" if self._is_1h else "cache_write"]
        rates["cache_read"] += self._miss_rate * (miss_price - rates["cache_read"])
        return Prices("", **rates)
