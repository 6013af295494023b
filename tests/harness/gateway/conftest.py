import pytest

from afterfold.gateway.models import Models
from afterfold.gateway.server import Gateway
from support.gateway_client import GatewayClient
from support.upstream import CHAT, EMBEDDER, ToolCalls, Upstream, get_prompt


def echo_prompt(request):
    text = get_prompt(request)
    return ToolCalls([("save", {"text": text})]) if request.get("tools") else f"You said {text}"


@pytest.fixture
def upstream(monkeypatch, tmp_path):
    monkeypatch.setenv("AFTERFOLD_RECORDINGS", str(tmp_path))
    monkeypatch.setattr("afterfold.gateway.upstream.INITIAL_DELAY_S", 0.001)
    monkeypatch.setattr("afterfold.gateway.upstream.MAX_DELAY_S", 0.002)
    with Upstream(echo_prompt) as server:
        yield server


@pytest.fixture
def models(upstream):
    return Models(CHAT, upstream.url, EMBEDDER, upstream.url)


@pytest.fixture
def gateway(models):
    with Gateway(models) as gateway:
        yield gateway


@pytest.fixture
def client(gateway):
    return GatewayClient(gateway)
