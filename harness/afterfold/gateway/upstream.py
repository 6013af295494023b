"""The HTTP client of a model server: retries, spending, and errors without credentials."""

import asyncio
import logging
import random
import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from itertools import count
from typing import Protocol, TypeVar
from urllib.request import getproxies, proxy_bypass

import aiohttp
import msgspec
from yarl import URL

from afterfold.errors import RunStopped
from afterfold.gateway.calls import CallFailed, Usage
from afterfold.gateway.models import is_loopback
from afterfold.gateway.replies import InvalidReply
from afterfold.gateway.spending import Amount, Spending, calculate_price

RETRY_PERIOD_S = 180
"""From a request's first failure. Rate limits usually reset each minute."""
INITIAL_DELAY_S = 0.25
MAX_DELAY_S = 20
MAX_RETRY_AFTER_S = 300
MAX_TIMEOUT_S = 900
"""Also the timeout of a server's first reply: a local model can take minutes to load."""
MAX_BILLED_FAILURES = 3

_RETRYABLE_CLIENT_STATUSES = (408, 409, 425, 429)
# Providers report these with HTTP 400, 429 or 500, so the status does not identify them.
_NO_CREDIT = re.compile(r"insufficient_quota|credit balance|billing_(hard|not)|API usage limits")
_INVALID_KEY = re.compile(r"API key not valid|valid API key|API key expired")
_ACCESS_DISABLED = re.compile(
    r"--tool-call-parser|--jinja|FAILED_PRECONDITION|organization has been disabled"
)
_CONTENT_FILTER = re.compile(r"content_filter|content_policy|requires moderation")
_INPUT_TOO_LARGE = re.compile(r"too large to process|exceeds the context length")

logger = logging.getLogger(__name__)


class Metered(Protocol):
    usage: Usage | None


Parsed = TypeVar("Parsed", bound=Metered)


class UpstreamUnavailable(RunStopped):
    """No retry can succeed until the user corrects the account, the server or the network."""


class RequestRejected(CallFailed):
    """The provider rejected the request itself, for the reason in `detail`."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(_format_http_error(status, detail), status)
        self.detail = detail


class _TransientError(Exception):
    def __init__(self, message: str, retry_after_s: float = 0) -> None:
        super().__init__(message)
        self.retry_after_s = retry_after_s


class Upstream:
    """One model on one server. `timeout_s` is the minimum timeout of a request."""

    def __init__(
        self, model: str, url: str, key: str | None, spending: Spending, timeout_s: float
    ) -> None:
        self.model, self.url = model, url
        self.last_failure_time = self.last_reply_seconds = 0.0
        self._key, self._spending, self._timeout_s = key, spending, timeout_s
        self._max_reply_seconds = 0.0
        self._has_responded = False
        self._failed_bodies: set[bytes] = set()
        self._fatal_error: UpstreamUnavailable | None = None
        self._proxy = get_proxy_url(url)
        headers = {"Content-Type": "application/json"}
        self._session = aiohttp.ClientSession(
            headers=headers | ({"Authorization": f"Bearer {key}"} if key else {}), proxy=self._proxy
        )

    def calculate_price(self, usage: Usage | None) -> float | None:
        """Return the price of `usage` in dollars, or None if it is unknown."""
        return calculate_price(usage, self.model, self.url)

    async def post_request(
        self, path: str, body: bytes, output_limit: int, parse: Callable[[bytes], Parsed]
    ) -> Parsed:
        """Send `body` to `path`, retrying transient failures, and return the parsed reply.

        Raises:
            RequestRejected: The request is invalid for this server.
            CallFailed: The provider failed on this request.
            RunStopped: The provider is unavailable, or the spending cap is reached.
        """
        deadline, billed_failures = None, 0
        for attempt in count():
            if self._fatal_error:
                raise UpstreamUnavailable(*self._fatal_error.args)
            delay = min(INITIAL_DELAY_S * 2 ** min(attempt, 20), MAX_DELAY_S)
            try:
                return await self._post_once(path, body, output_limit, parse, attempt)
            except UpstreamUnavailable as error:
                self._fatal_error = error
                raise
            except InvalidReply as error:
                failure = self._redact_key(str(error))
                billed_failures += error.usage is not None
                if not error.retryable or billed_failures == MAX_BILLED_FAILURES:
                    raise CallFailed(failure, upstream_failed=True) from None
                retry_after_s = 0.0
            except _TransientError as error:
                failure, retry_after_s = self._redact_key(str(error)), error.retry_after_s
            self.last_failure_time = time.monotonic()
            deadline = deadline or self.last_failure_time + RETRY_PERIOD_S
            if self.last_failure_time >= deadline:
                break
            logger.info("Retrying %s/%s after %s", self.url, path, failure)
            await asyncio.sleep(max(retry_after_s, delay * random.uniform(0.5, 1)))

        failure = f"still failing after {RETRY_PERIOD_S:g} s of retries: {failure}"
        # One request may fail for its content. Two different ones in a row indicate an outage.
        self._failed_bodies.add(body)
        if len(self._failed_bodies) > 1:
            raise UpstreamUnavailable(f"{self.url} is {failure}.")
        raise CallFailed(failure, upstream_failed=True)

    async def close(self) -> None:
        await self._session.close()

    async def _post_once(
        self,
        path: str,
        body: bytes,
        output_limit: int,
        parse: Callable[[bytes], Parsed],
        attempt: int,
    ) -> Parsed:
        # No token is shorter than a byte, and a cache write is the most expensive kind of input.
        maximum = Usage(len(body), output=output_limit, cache_write=len(body))
        async with self._spending.reserve_amount(self._to_amount(maximum)):
            started = time.monotonic()
            content = await self._send_request(path, body, output_limit, attempt)
            seconds = time.monotonic() - started
            try:
                reply = parse(content)
            except InvalidReply as error:
                self._charge_usage(error.usage, body, min(output_limit, len(content) // 3))
                raise
            self._charge_usage(reply.usage, body, min(output_limit, len(content) // 3))
        self.last_reply_seconds = seconds
        self._max_reply_seconds = max(self._max_reply_seconds, seconds)
        self._failed_bodies.clear()
        return reply

    async def _send_request(self, path: str, body: bytes, output_limit: int, attempt: int) -> bytes:
        try:
            async with self._session.post(
                f"{self.url}/{path}",
                data=body,
                allow_redirects=False,
                timeout=self._get_timeout(attempt),
            ) as response:
                content = await response.read()
        except (
            aiohttp.ClientConnectorError,
            aiohttp.ConnectionTimeoutError,
            aiohttp.ClientHttpProxyError,
        ) as error:
            route = f" through the proxy {URL(self._proxy).host}" if self._proxy else ""
            message = self._redact_key(f"Cannot reach {self.url}{route}: {error}.")
            # A server that has responded before may be restarting.
            raise (_TransientError if self._has_responded else UpstreamUnavailable)(
                message
            ) from None
        except (aiohttp.ClientError, TimeoutError) as error:
            # The provider may complete and bill a request whose reply never arrives.
            is_generated = isinstance(error, TimeoutError | aiohttp.ClientPayloadError)
            self._charge_usage(None, body, output_limit if is_generated else 0)
            raise _TransientError(str(error) or "the request timed out") from None
        self._has_responded = True
        if response.status != 200:
            raise self._classify_error(path, response.status, response.headers, content)
        return content

    def _classify_error(
        self, path: str, status: int, headers: Mapping[str, str], content: bytes
    ) -> Exception:
        text = self._redact_key(content.decode(errors="replace"))
        detail = _extract_message(text)
        error = _format_http_error(status, detail)
        if status == 402 or _NO_CREDIT.search(text):
            return UpstreamUnavailable(f"The account at {self.url} has no credit ({error}).")
        if status == 401 or _INVALID_KEY.search(text):
            problem = "rejected the API key" if self._key else "requires an API key"
            return UpstreamUnavailable(
                f"{self.url} {problem} ({error}). Set AFTERFOLD_API_KEY or OPENAI_API_KEY, or"
                " AFTERFOLD_EMBEDDING_API_KEY for a separate embedding server."
            )
        if _CONTENT_FILTER.search(text):
            return CallFailed(error, status, upstream_failed=True)
        # Many servers lack the Responses API, which only some backends use.
        if status == 404 and path != "responses":
            return UpstreamUnavailable(
                f"{self.url} does not serve '{self.model}' ({error}). Check the model name, and"
                " that the URL ends in /v1."
            )
        if status < 400 or status in (403, 407) or _ACCESS_DISABLED.search(text):
            return UpstreamUnavailable(f"{self.url} refused the request ({error}).")
        is_server_error = status >= 500 and status != 501 and not _INPUT_TOO_LARGE.search(text)
        if not is_server_error and status not in _RETRYABLE_CLIENT_STATUSES:
            return RequestRejected(status, detail)
        retry_after_s = _parse_retry_after(headers)
        if retry_after_s > MAX_RETRY_AFTER_S:
            return UpstreamUnavailable(
                f"{self.url} is blocked for {retry_after_s:.0f} s ({error})."
            )
        return _TransientError(error, retry_after_s)

    def _get_timeout(self, attempt: int) -> aiohttp.ClientTimeout:
        """Scales with the slowest reply so far, because a premature retry is billed twice."""
        seconds = max(self._timeout_s, 20 * self._max_reply_seconds) * 2 ** min(attempt, 20)
        total = min(seconds, MAX_TIMEOUT_S) if self._max_reply_seconds else MAX_TIMEOUT_S
        return aiohttp.ClientTimeout(total=total, sock_connect=10)

    def _charge_usage(self, usage: Usage | None, body: bytes, estimated_output: int) -> None:
        estimate = usage or Usage(len(body) // 3, output=estimated_output)
        self._spending.spent.add_amount(self._to_amount(estimate))

    def _to_amount(self, usage: Usage) -> Amount:
        return Amount(usage.input + usage.output, self.calculate_price(usage) or 0.0)

    def _redact_key(self, text: str) -> str:
        text = re.sub(r"(?<=://)[^/\s@]+@", "", text)  # a proxy URL's credentials
        return text.replace(self._key, "<key>") if self._key else text


def get_proxy_url(url: str) -> str | None:
    """Return the proxy for `url` from HTTPS_PROXY, HTTP_PROXY and NO_PROXY, if there is one."""
    target = URL(url)
    proxy = getproxies().get(target.scheme)
    if not proxy or is_loopback(url) or proxy_bypass(f"{target.host}:{target.port}"):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _format_http_error(status: int, detail: str) -> str:
    return f"HTTP {status}: {' '.join(detail.split())[:300]}"


def _extract_message(text: str) -> str:
    with suppress(msgspec.DecodeError):
        match msgspec.json.decode(text):
            case (
                {"error": {"message": str(message)}}
                | [{"error": {"message": str(message)}}]
                | {"error": str(message)}
                | {"message": str(message)}
            ):
                return message
    return text


def _parse_retry_after(headers: Mapping[str, str]) -> float:
    with suppress(ValueError):
        return float(headers.get("retry-after-ms", "")) / 1000
    value = headers.get("Retry-After", "")
    with suppress(ValueError):
        return float(value)
    with suppress(ValueError):
        return parsedate_to_datetime(value).timestamp() - time.time()
    return 0
