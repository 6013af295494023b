import asyncio
import threading
from base64 import b64encode
from types import SimpleNamespace

import openai
import pytest

from afterfold.gateway import upstream as upstream_module
from afterfold.gateway.models import Models
from afterfold.gateway.server import Gateway
from afterfold.gateway.upstream import get_proxy_url
from support.gateway_client import GatewayClient
from support.providers import enforce_rules, make_error


@pytest.fixture
def clock(upstream, monkeypatch):
    """The default delays, on a clock that only the retry loop advances."""
    clock = SimpleNamespace(seconds=1.0)

    async def sleep(seconds):
        clock.seconds += seconds
        await asyncio.sleep(0)

    monkeypatch.setattr(upstream_module, "INITIAL_DELAY_S", 0.25)
    monkeypatch.setattr(upstream_module, "MAX_DELAY_S", 20)
    monkeypatch.setattr(upstream_module, "asyncio", SimpleNamespace(sleep=sleep))
    monkeypatch.setattr(upstream_module, "time", SimpleNamespace(monotonic=lambda: clock.seconds))
    return clock


def test_transient_failures_are_retried_and_not_recorded(gateway, upstream):
    def truncate_body(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{")
        handler.close_connection = True

    faults = [
        lambda handler: handler.send_json({}, 429, [("Retry-After", "soon")]),
        lambda handler: handler.send_json({}, 500),
        lambda handler: handler.send_json({"choices": []}),
        truncate_body,
    ]
    upstream.intercept = lambda handler: bool(faults) and not faults.pop()(handler)
    assert [GatewayClient(gateway).get_text("a") for _ in range(2)] == ["You said a"] * 2
    assert (faults, len(upstream.log)) == ([], 1)


def test_retries_outlast_two_minutes_of_rate_limiting(client, upstream, clock):
    enforce_rules(
        upstream, lambda *_: clock.seconds < 120 and make_error("Rate limit reached", 429)
    )
    assert client.get_text("a") == "You said a"
    assert client.calls[0].fault is None


@pytest.mark.parametrize("header", [("Retry-After", "240"), ("retry-after-ms", "240000")])
def test_retry_after_is_honoured(client, upstream, clock, header):
    upstream.intercept = lambda h: clock.seconds == 1 and not h.send_json({}, 429, [header])
    assert client.get_text("a") == "You said a"
    assert clock.seconds == 241


def test_one_exhausted_request_fails_and_a_second_stops_the_run(gateway, client, upstream, clock):
    enforce_rules(upstream, lambda *_: make_error("Overloaded", 529))
    with pytest.raises(openai.InternalServerError, match="Overloaded"):
        client.get_text("a")
    assert client.calls[0].upstream_failed
    assert gateway.stopped is None
    with pytest.raises(openai.APIStatusError):
        client.get_text("b")
    assert "still failing after 180 s" in str(gateway.stopped)


def test_invalid_request_is_the_fault_of_the_caller(gateway, client, upstream):
    error = make_error("Invalid 'temperature': decimal above maximum value.")
    rejected = enforce_rules(upstream, lambda *_: error)
    with pytest.raises(openai.BadRequestError, match="above maximum"):
        client.get_text("a", temperature=9)
    assert (len(rejected), client.calls[0].upstream_failed, gateway.stopped) == (1, False, None)


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (make_error("Incorrect API key: sk-secret", 401), "rejected the API key"),
        (make_error("API key not valid. Please pass a valid API key."), "rejected the API key"),
        (make_error("Quota exceeded", 429, "insufficient_quota"), "no credit"),
        (make_error("Your credit balance is too low to access the API."), "no credit"),
        (make_error("Country, region, or territory not supported", 403), "territory"),
        (make_error("User location is not supported", 400, "FAILED_PRECONDITION"), "location"),
        (make_error("This organization has been disabled."), "has been disabled"),
        (make_error('model "qwen3" not found, try pulling it first', 404), "try pulling"),
        (make_error("tool choice requires --tool-call-parser to be set"), "--tool-call-parser"),
    ],
)
def test_permanent_failure_stops_the_run_at_once(models, upstream, monkeypatch, error, expected):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    rejected = enforce_rules(upstream, lambda *_: error)
    with Gateway(models) as gateway:
        client = GatewayClient(gateway)
        for text in "ab":
            with pytest.raises(openai.APIStatusError, match=expected) as failure:
                client.get_text(text)
            assert "sk-secret" not in str(failure.value)
        assert expected in str(gateway.stopped)
    assert (len(rejected), client.calls[0].upstream_failed) == (1, True)


def test_attempt_that_timed_out_counts_towards_the_cap(models, upstream):
    attempts, is_finished = [], threading.Event()

    def stall_second_attempt(handler):
        attempts.append(handler.request_json)
        return len(attempts) == 2 and is_finished.wait(30)

    upstream.intercept = stall_second_attempt
    with Gateway(models, timeout_s=0.2) as gateway:
        client = GatewayClient(gateway)
        client.get_text("a")
        client.get_text("b", max_tokens=5000)
        is_finished.set()
        assert gateway.spending.spent.tokens > 5000


@pytest.fixture
def set_proxy(monkeypatch):
    for name in ("http_proxy", "https_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    return monkeypatch.setenv


@pytest.mark.parametrize(
    ("url", "is_proxied"),
    [
        ("https://api.provider.test/v1", True),
        ("https://llm.corp.test/v1", False),
        ("https://gpu.test:8443/v1", False),
        ("https://gpu.test/v1", True),
        ("https://localhost:8443/v1", False),
        ("http://api.provider.test/v1", False),
    ],
)
def test_proxy_is_selected_by_scheme_and_no_proxy(set_proxy, url, is_proxied):
    set_proxy("HTTPS_PROXY", "proxy.test:3128")
    set_proxy("NO_PROXY", ".corp.test, gpu.test:8443")
    assert get_proxy_url(url) == ("http://proxy.test:3128" if is_proxied else None)


def test_http_request_goes_through_the_proxy(set_proxy, upstream):
    set_proxy("HTTP_PROXY", f"http://127.0.0.1:{upstream.server_port}")
    with Gateway(Models("model", "http://provider.test/v1")) as gateway:
        assert GatewayClient(gateway).get_text("a") == "You said a"


def test_https_tunnel_uses_the_proxy_password_and_never_shows_it(set_proxy, upstream, monkeypatch):
    tunnels = []

    def reject_tunnel(handler):
        headers = handler.headers
        tunnels.append((handler.path, headers["Proxy-Authorization"], headers["Authorization"]))
        handler.send_json({}, 407)

    monkeypatch.setattr(upstream.RequestHandlerClass, "do_CONNECT", reject_tunnel, raising=False)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    set_proxy("HTTPS_PROXY", f"http://user:hunter2@127.0.0.1:{upstream.server_port}")
    with Gateway(Models("model", "https://provider.test/v1")) as gateway:
        with pytest.raises(openai.APIStatusError, match=r"through the proxy.*407"):
            GatewayClient(gateway).get_text("a")
        assert "hunter2" not in str(gateway.stopped)
    assert tunnels == [("provider.test:443", f"Basic {b64encode(b'user:hunter2').decode()}", None)]
