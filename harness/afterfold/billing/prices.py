"""List prices from genai-prices. Lookups are cached on disk, since its import is slow."""

import hashlib
import logging
from datetime import UTC, date, datetime
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import msgspec

from afterfold.billing.tokens import Tokens
from afterfold.errors import InputError
from afterfold_scenarios.cache import get_cache_directory

DEFAULT_MODEL = "claude-sonnet-5-6"

_logger = logging.getLogger(__name__)


class Prices(msgspec.Struct, frozen=True):
    """Dollars per token. A provider without a cache rate charges the `input` rate."""

    model: str
    input: float
    cache_read: float
    cache_write: float
    output: float
    cache_write_1h: float

    def compute_dollars(self, tokens: Tokens) -> float:
        """Return the price of `tokens`."""
        return (
            tokens.input * self.input
            + tokens.cache_read * self.cache_read
            + tokens.cache_write * self.cache_write
            + tokens.output * self.output
            + tokens.cache_write_1h * self.cache_write_1h
        )


_PriceTable = list[tuple[date, int, Prices]]
"""Each row applies from its date, to prompts above its token count. The last match wins."""


def find_prices(model: str, prompt_tokens: int = 0, on: date | None = None) -> Prices | None:
    """Return the list prices of `model`, or None if they are unknown.

    Args:
        model: A model id, alone or as `provider/model`.
        prompt_tokens: The prompt size of one call, which selects a long-context tier.
        on: The date of the call. Default: today.
    """
    on = on or datetime.now(UTC).date()
    for start, tier_tokens, prices in reversed(_load_table(model)):
        if start <= on and tier_tokens < prompt_tokens:
            return prices
    return None


def require_prices(model: str) -> Prices:
    """Return today's prices of `model`. Raises `InputError` if they are unknown."""
    if prices := find_prices(model):
        return prices
    raise InputError(f"No price is known for the model '{model}'. Try '{DEFAULT_MODEL}'.")


@cache
def _load_table(model: str) -> _PriceTable:
    spec = find_spec("genai_prices")
    assert spec and spec.origin
    data = Path(spec.origin).with_name("data.py").stat()
    key = hashlib.sha256(ascii((model, data.st_size, data.st_mtime_ns)).encode()).hexdigest()
    path = get_cache_directory() / "prices" / f"{key[:32]}.json"
    try:
        return msgspec.json.decode(path.read_bytes(), type=_PriceTable)
    except (OSError, msgspec.DecodeError):  # also a file that another process is writing
        table = _build_table(model)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(msgspec.json.encode(table))
    except OSError as error:
        _logger.debug("Cannot cache the prices of %s: %s", model, error)
    return table


def _build_table(model: str) -> _PriceTable:
    from genai_prices.types import StartDateConstraint

    if (listed := _find_listed_prices(model)) is None:
        return []
    periods = [(date.min, listed)]
    if isinstance(listed, list):  # discounts by time of day are ignored
        periods = [
            (getattr(each.constraint, "start_date", date.min), each.prices)
            for each in listed
            if each.constraint is None or isinstance(each.constraint, StartDateConstraint)
        ]
    table: _PriceTable = []
    for start, period in periods:
        rates = [getattr(period, f"{name}_mtok", None) for name in Tokens.__struct_fields__]
        tier_starts = {tier.start for rate in rates for tier in getattr(rate, "tiers", ())}
        for tier_tokens in sorted({-1, *tier_starts}):
            plain, read, write, output, write_1h = (_get_rate(r, tier_tokens) for r in rates)
            if plain is not None and output is not None:
                read, write = (plain if rate is None else rate for rate in (read, write))
                prices = Prices(model, plain, read, write, output, write_1h or write)
                table.append((start, tier_tokens, prices))
    return table


def _find_listed_prices(model: str) -> Any:
    from genai_prices.data_snapshot import get_snapshot

    provider, _, name = model.removeprefix("models/").partition("/")
    for reference, provider_id in ((name, provider), (model.rpartition("/")[2], None)):
        try:
            if reference:
                return (
                    get_snapshot().find_provider_model(reference, None, provider_id, None)[1].prices
                )
        except (LookupError, ValueError):
            continue
    return None


def _get_rate(rate: Any, tier_tokens: int) -> float | None:
    if rate is None:
        return None
    tiers = [tier.price for tier in getattr(rate, "tiers", ()) if tier.start <= tier_tokens]
    return float(tiers[-1] if tiers else getattr(rate, "base", rate)) / 1e6
