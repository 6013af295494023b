import numpy as np
import openai
import pytest

from support.gateway_client import GatewayClient
from support.providers import check_gpt_5_6, enforce_rules, make_error


def test_no_text_is_embedded_twice_and_each_keeps_its_cost(client, upstream):
    first = client.embed_texts("alpha", "beta", "alpha")
    second = client.embed_texts("beta", "gamma", encoding_format="float")
    assert [entry.request["input"] for entry in upstream.log] == [["alpha", "beta"], ["gamma"]]
    np.testing.assert_array_equal(first[1], second[0])
    live_tokens = sum(call.usage.input for call in client.calls if not call.replayed)
    assert live_tokens == sum(entry.input_tokens for entry in upstream.log)


def test_text_over_the_limit_is_split_and_pooled(gateway, client, upstream):
    enforce_rules(upstream, check_gpt_5_6)
    long_text = "whale " * 8000 + "taxes " * 8000
    whale, pooled, taxes, soup = client.embed_texts("whale", long_text, "taxes", "soup")
    assert pooled @ whale == pytest.approx(pooled @ taxes) == pytest.approx(0.72, abs=0.02)
    assert pooled @ soup < 0.1
    assert np.linalg.norm(pooled) == pytest.approx(1)
    assert client.calls[0].usage.input == sum(entry.input_tokens for entry in upstream.log)

    upstream.stop()
    replaying = GatewayClient(gateway)
    replaying.embed_texts(long_text)
    assert replaying.calls[0].departures == client.calls[0].departures != ()


def test_splitting_ends_if_the_server_rejects_every_length(client, upstream):
    rejected = enforce_rules(upstream, lambda path, request: make_error("input is too long"))
    with pytest.raises(openai.BadRequestError):
        client.embed_texts("word " * 200)
    assert len(rejected) < 10
