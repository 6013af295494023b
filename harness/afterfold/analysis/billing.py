"""The dollars of recorded sessions: by kind of token, and what re-reads and expiry added."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import astuple

from afterfold.billing.prices import Prices, find_prices
from afterfold.ledger.messages import Cost
from afterfold.transcripts.recorded import RecordedSession
from afterfold.transcripts.transcript import replace_unprintable
from afterfold.transcripts.turns import TokenUsage, Turn

DAYS_PER_MONTH = 30

_DAY_MS = 86_400_000
_DEFAULT_TTL_MS, _LONG_TTL_MS = 300_000, 3_600_000


class SessionBill(Struct):
    """The requests that count under one transcript. Dollars cover those with a known price."""

    session: RecordedSession
    usage: TokenUsage
    cost: Cost
    unpriced_tokens: Counter[str]
    """By model."""
    expired_cache_dollars: float
    reread_dollars_by_path: dict[str, float]

    @property
    def is_complete(self) -> bool:
        """False if a model has no known price, or the transcript records no usage."""
        return not self.unpriced_tokens and not self.session.lacks_usage

    @property
    def reread_dollars(self) -> float:
        return math.fsum(self.reread_dollars_by_path.values())


class Period(NamedTuple):
    """The UTC dates of the first and the last request."""

    start: date
    end: date

    @property
    def day_count(self) -> int:
        return (self.end - self.start).days + 1


class _Request(NamedTuple):
    """A turn on the main history. A copy, or one without a price, has a cost of 0."""

    turn: Turn
    entry_index: int
    cost: Cost

    @property
    def miss_rate(self) -> float:
        """Dollars per prompt token that was not read from the cache."""
        tokens = self.turn.input_tokens + self.turn.cache_write_tokens
        return (self.cost.input + self.cost.cache_write) / tokens if tokens else 0.0


def price_turn(turn: Turn) -> Cost | None:
    """Return the cost that the agent recorded, else that at list prices, else None."""
    if turn.recorded_cost:
        return turn.recorded_cost
    if not (prices := find_turn_prices(turn)):
        return None
    writes_1h = turn.cache_write_1h_tokens
    plain = turn.input_tokens * prices.input
    output = turn.output_tokens * prices.output
    reads = turn.cache_read_tokens * prices.cache_read
    writes = (turn.cache_write_tokens - writes_1h) * prices.cache_write
    writes += writes_1h * prices.cache_write_1h
    return Cost(plain, output, reads, writes, plain + output + reads + writes)


def find_turn_prices(turn: Turn) -> Prices | None:
    """Return the list prices for the model, prompt size and date of `turn`, if known."""
    model = f"{turn.provider}/{turn.model}" if turn.provider else turn.model
    day = _get_date(turn.time_ms // _DAY_MS) if turn.time_ms > 0 else None
    return find_prices(model, turn.prompt_tokens, day) if turn.model else None


def compute_bill(session: RecordedSession) -> SessionBill:
    """Return the bill of `session`, without the turns that are marked as copies."""
    turns, costs, requests, unpriced = [], [], [], Counter[str]()
    for turn in session.turns:
        cost = None
        if not turn.is_copy:
            turns.append(turn)
            if cost := price_turn(turn):
                costs.append(cost)
            else:
                unpriced[replace_unprintable(turn.model)] += turn.total_tokens
        if turn.index is not None:
            requests.append(_Request(turn, turn.index, cost or Cost()))
    usage = TokenUsage(
        sum([turn.input_tokens for turn in turns]),
        sum([turn.cache_read_tokens for turn in turns]),
        sum([turn.cache_write_tokens for turn in turns]),
        sum([turn.output_tokens for turn in turns]),
    )
    return SessionBill(
        session,
        usage,
        sum_costs(costs),
        unpriced,
        math.fsum(_price_expiries(session, requests)),
        _price_rereads(session, requests),
    )


def sum_costs(costs: Iterable[Cost]) -> Cost:
    """Return the sum of each field."""
    return Cost(*map(math.fsum, zip(*map(astuple, costs), strict=True)))


def find_period(sessions: Iterable[RecordedSession]) -> Period | None:
    """Return the dates that `sessions` span, or None if no request has a time."""
    times = [t.time_ms for s in sessions for t in s.turns if t.time_ms > 0 and not t.is_copy]
    if not times:
        return None
    return Period(_get_date(min(times) // _DAY_MS), _get_date(max(times) // _DAY_MS))


def compute_monthly_factor(sessions: Iterable[RecordedSession]) -> float | None:
    """Return the factor from the total of `sessions` to 30 days, or None if they have no time."""
    period = find_period(sessions)
    return DAYS_PER_MONTH / period.day_count if period else None


@lru_cache(4096)
def _get_date(epoch_day: int) -> date:
    epoch = date(1970, 1, 1)
    return epoch + timedelta(min(epoch_day, (date.max - epoch).days))


def _get_hit_rate(request: _Request) -> float:
    """Return dollars per token of a cache read, also for a request that read nothing."""
    if tokens := request.turn.cache_read_tokens:
        return request.cost.cache_read / tokens
    prices = find_turn_prices(request.turn)
    return min(prices.cache_read, request.miss_rate) if prices else request.miss_rate


def _price_expiries(session: RecordedSession, requests: list[_Request]) -> Iterator[float]:
    """Yield the surcharge on each prompt that was cached, and was sent again after its TTL."""
    ttl_ms, is_cached = _DEFAULT_TTL_MS, False
    for before, after in pairwise(requests):
        previous, turn = before.turn, after.turn
        if previous.cache_write_tokens:
            ttl_ms = _LONG_TTL_MS if previous.cache_write_1h_tokens else _DEFAULT_TTL_MS
        is_cached = is_cached or previous.prompt_tokens > previous.input_tokens
        if not (is_cached and previous.time_ms and turn.time_ms - previous.time_ms > ttl_ms):
            continue
        # After a change of model or a compaction, the prefix would have missed in any case.
        if turn.model == previous.model and not any(
            before.entry_index < each.index < after.entry_index for each in session.compactions
        ):
            missed = min(previous.prompt_tokens, turn.prompt_tokens) - turn.cache_read_tokens
            yield max(0, missed) * max(0.0, after.miss_rate - _get_hit_rate(after))


def _price_rereads(session: RecordedSession, requests: list[_Request]) -> dict[str, float]:
    """A re-read costs its share of the request that made it, one miss, and each later request."""
    rereads = [read for compaction in session.compactions for read in compaction.rereads]
    if not rereads:
        return {}
    indexes = [request.entry_index for request in requests]
    carried = [0.0, 0.0, *accumulate(_compute_carry_rate(*pair) for pair in pairwise(requests))]
    dollars: dict[str, float] = {}
    for read in rereads:
        first, end = bisect_left(indexes, read.result_index), bisect_left(indexes, read.end_index)
        total = 0.0
        if first < end:
            total = read.tokens * (requests[first].miss_rate + carried[end] - carried[first + 1])
        caller = bisect_left(indexes, read.call_index + 1) - 1
        if caller >= 0 and indexes[caller] == read.call_index:
            # Without this request, the next one would have paid for its uncached input.
            cost = requests[caller].cost
            total += read.turn_share * (cost.cache_read + cost.output)
        dollars[read.path] = dollars.get(read.path, 0.0) + total
    return dollars


def _compute_carry_rate(before: _Request, after: _Request) -> float:
    """Return what `after` paid for each token that was already in the prompt of `before`."""
    tokens = max(1, min(before.turn.prompt_tokens, after.turn.prompt_tokens))
    hit_share = min(1.0, after.turn.cache_read_tokens / tokens)
    return hit_share * _get_hit_rate(after) + (1 - hit_share) * after.miss_rate
