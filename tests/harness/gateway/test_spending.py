from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from afterfold.gateway.calls import Call, Usage
from afterfold.gateway.models import OPENAI_URL, Models
from afterfold.gateway.server import Gateway
from afterfold.gateway.spending import Cap, Spending, SpendProjection, calculate_price, choose_cap
from support.gateway_client import GatewayClient

GEMINI_URL = "https://generativelanguage.googleapis.com/v1beta/openai"


def test_concurrent_calls_never_exceed_the_cap(models, upstream):
    def send_request(index):
        try:
            GatewayClient(gateway).get_text(f"{index} " + "word " * 100, max_tokens=200)
        except openai.APIStatusError as error:
            return error.status_code

    with Gateway(models, Cap(tokens=3000)) as gateway:
        with ThreadPoolExecutor(6) as threads:
            assert set(threads.map(send_request, range(18))) == {None, 402}
        assert "--max-tokens" in str(gateway.stopped)
    assert 2000 < sum(entry.input_tokens + entry.output_tokens for entry in upstream.log) <= 3000


def test_each_limit_keeps_its_default_when_the_other_is_set():
    priced, unpriced = Models("gpt-6-luna", OPENAI_URL), Models("unheard-of", OPENAI_URL)
    assert choose_cap(priced) == Cap(dollars=5)
    assert choose_cap(priced, max_tokens=99) == Cap(5, 99)
    assert choose_cap(unpriced) == Cap(tokens=10_000_000)
    assert choose_cap(unpriced, max_dollars=1) == Cap(1, 10_000_000)
    assert choose_cap(Models("qwen3", "http://localhost:11434/v1")) == Cap()


def test_cache_reads_and_writes_have_their_own_prices():
    usages = (Usage(1000, cached=1000), Usage(1000), Usage(1000, cache_write=1000))
    read, uncached, write = (calculate_price(usage, "gpt-6-luna", OPENAI_URL) for usage in usages)
    assert read < uncached < write
    assert calculate_price(usages[2], "text-embedding-3-small", OPENAI_URL) == pytest.approx(2e-5)


def test_prices_are_found_for_regional_hosts_and_prefixed_names():
    usage = Usage(1000, 0, 100)
    standard = calculate_price(usage, "gpt-6-luna", OPENAI_URL)
    regional = calculate_price(usage, "gpt-6-luna", "https://eu.api.openai.com/v1")
    assert regional == pytest.approx(1.1 * standard)
    assert calculate_price(usage, "gpt-6-luna", "https://team.openai.azure.com/openai/v1") > 0
    name = "gemini-3.5-flash-lite"
    assert (
        calculate_price(usage, f"models/{name}", GEMINI_URL)
        == calculate_price(usage, name, GEMINI_URL)
        > 0
    )


def test_projection_waits_for_the_expensive_backend():
    spending = Spending(Cap())
    projection = SpendProjection(spending, ["bm25", "mem0"] * 3)
    spending.spent.tokens = 40_000
    for _ in range(3):
        projection.record_job("bm25", [])
    assert str(projection) == "(40,000 tokens so far)"
    spending.spent.tokens = 200_003
    projection.record_job("mem0", [Call("chat", 0, 1, Usage(199_999))])
    assert str(projection) == "(200,003 tokens so far, about 600,003 tokens in total)"
