"""Prices, and the cap on what one command may spend."""

import asyncio
import re
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass

from msgspec import Struct

from afterfold.errors import RunStopped
from afterfold.gateway.calls import Call, Usage
from afterfold.gateway.models import OPENAI_URL, Models, is_loopback

DEFAULT_DOLLARS = 5.0
DEFAULT_TOKENS = 10_000_000

_OPENAI_REGIONAL_URL = re.compile(r"https://\w+\.api\.openai\.com(/|$)")
_REGIONAL_MULTIPLIER = 1.1
"""OpenAI's surcharge for data residency, which genai-prices does not list."""


class Cap(Struct, frozen=True):
    """Spending limits. None is unlimited."""

    dollars: float | None = None
    tokens: int | None = None


def calculate_price(usage: Usage | None, model: str, url: str) -> float | None:
    """Return the list price of `usage` in dollars, or None if it is unknown.

    An empty `url` selects the provider by the name of `model`.
    """
    if usage is None or is_loopback(url):
        return None
    import genai_prices

    counts = genai_prices.Usage(
        input_tokens=usage.input,
        cache_read_tokens=usage.cached,
        cache_write_tokens=usage.cache_write,
        output_tokens=usage.output,
    )
    is_regional = _OPENAI_REGIONAL_URL.match(url)
    try:
        result = genai_prices.calc_price(
            counts,
            model.removeprefix("models/"),  # Gemini lists its models with this prefix
            provider_api_url=OPENAI_URL if is_regional else url or None,
        )
    except (LookupError, ValueError):
        return None
    return float(result.total_price) * (_REGIONAL_MULTIPLIER if is_regional else 1)


def choose_cap(
    models: Models, max_dollars: float | None = None, max_tokens: int | None = None
) -> Cap:
    """Return the cap for a run. Each limit that is None keeps its own default.

    The dollar limit applies by default to hosted models with a known price, and the token limit
    to hosted models without one.
    """
    servers = [(models.chat, models.chat_url), (models.embedding, models.embedding_url)]
    has_price = [
        calculate_price(Usage(1), model, url) is not None
        for model, url in servers
        if model and url and not is_loopback(url)
    ]
    return Cap(
        max_dollars or (DEFAULT_DOLLARS if any(has_price) else None),
        max_tokens or (None if all(has_price) else DEFAULT_TOKENS),
    )


@dataclass
class Amount:
    """A quantity of spending."""

    tokens: int = 0
    dollars: float = 0.0

    def add_amount(self, other: "Amount", factor: int = 1) -> None:
        """Add `other`, multiplied by `factor`, in place."""
        self.tokens += factor * other.tokens
        self.dollars += factor * other.dollars


class Spending:
    """What one command has spent and reserved, enforced against its cap."""

    def __init__(self, cap: Cap) -> None:
        self.cap = cap
        self.spent = Amount()
        self._reserved = Amount()
        self._released = asyncio.Event()

    @asynccontextmanager
    async def reserve_amount(self, maximum: Amount) -> AsyncIterator[None]:
        """Reserve the maximum cost of a request while it is in flight.

        Raises:
            RunStopped: `maximum` exceeds the remaining cap, with no other request in flight.
        """
        while limit := self._find_exceeded_limit(maximum):
            if not self._reserved.tokens:
                raise RunStopped(f"The next call could exceed the cap of {limit}.")
            self._released.clear()
            await self._released.wait()
        self._reserved.add_amount(maximum)
        try:
            yield
        finally:
            self._reserved.add_amount(maximum, -1)
            self._released.set()

    def _find_exceeded_limit(self, additional: Amount) -> str | None:
        spent, reserved, cap = self.spent, self._reserved, self.cap
        dollars = spent.dollars + reserved.dollars + additional.dollars
        tokens = spent.tokens + reserved.tokens + additional.tokens
        if cap.dollars is not None and dollars > cap.dollars:
            return f"${cap.dollars:g} (--max-cost)"
        if cap.tokens is not None and tokens > cap.tokens:
            return f"{cap.tokens:,} tokens (--max-tokens)"
        return None


class SpendProjection:
    """Formats the spending so far, and the projected total, for a progress display.

    Backends differ in cost by orders of magnitude and the cheap ones finish first, so jobs are
    weighted by their backend's mean cost, and there is no projection until each has one.

    Args:
        spending: The gateway's running total.
        backend_names: The backend of each planned job.
    """

    def __init__(self, spending: Spending, backend_names: Iterable[str]) -> None:
        self._spent = spending.spent
        self._job_counts = Counter(backend_names)
        self._job_tokens: defaultdict[str, list[int]] = defaultdict(list)

    def record_job(self, backend_name: str, calls: Iterable[Call]) -> None:
        """Record the `calls` of one finished job."""
        # Calls of the local embedding model have a price of 0, and are not part of the spending.
        usages = [c.usage for c in calls if c.usage and not c.replayed and c.dollars != 0]
        self._job_tokens[backend_name].append(1 + sum(u.input + u.output for u in usages))

    def __str__(self) -> str:
        dollars, tokens = self._spent.dollars, self._spent.tokens
        spent, template = (dollars, "${:,.2f}") if dollars else (tokens, "{:,.0f} tokens")
        text = f"{template.format(spent)} so far"
        if self._job_tokens and self._job_tokens.keys() >= self._job_counts.keys():
            jobs = self._job_tokens.items()
            finished = sum(sum(counts) for _, counts in jobs)
            planned = sum(self._job_counts[name] * sum(c) / len(c) for name, c in jobs)
            text += f", about {template.format(spent * planned / finished)} in total"
        return f"({text})"
