"""A contract test for each provider, against a loopback server with that provider's rules."""

import json

import numpy as np
import openai
import pytest
from msgspec.structs import replace

from afterfold.gateway.calls import list_departures
from afterfold.gateway.server import Gateway
from support import providers
from support.gateway_client import TOOL, TOOLS, GatewayClient
from support.providers import enforce_rules, make_error
from support.upstream import get_prompt

SAMPLING = {"max_tokens": 2000, "temperature": 0.1, "top_p": 0.1}
NO_REASONING = "The gateway set reasoning_effort to none."


def test_openai_gets_max_completion_tokens_and_keeps_sampling(client, upstream, caplog):
    rejected = enforce_rules(upstream, providers.check_gpt_5_6)
    for text in "ab":
        reply = client.create_completion(text, tools=TOOLS, stop="END", **SAMPLING)
        assert reply.choices[0].message.tool_calls
    assert len(rejected) == 2  # one for each restriction
    request = upstream.log[-1].request
    assert (request["max_completion_tokens"], request["temperature"]) == (2000, 0.1)
    adaptations = [
        "The gateway omitted stop, which the model rejects.",
        "The gateway sent max_tokens as max_completion_tokens.",
    ]
    assert list_departures(client.calls) == [*adaptations, NO_REASONING]
    assert sorted(caplog.messages) == adaptations


@pytest.mark.parametrize(
    ("check", "requested", "expected"),
    [(providers.check_gpt_5_6, "high", "high"), (providers.check_gpt_6_1, "none", "low")],
)
def test_openai_tools_use_the_responses_api_while_reasoning(
    models, upstream, check, requested, expected
):
    enforce_rules(upstream, check)
    with Gateway(replace(models, reasoning_effort=requested)) as gateway:
        client = GatewayClient(gateway)
        choice = {"type": "function", "function": {"name": "save"}}
        reply = client.create_completion("a", tools=TOOLS, tool_choice=choice, **SAMPLING)
        message = reply.choices[0].message
        (call,) = message.tool_calls
        result = {"role": "tool", "tool_call_id": call.id, "content": "saved"}
        client.sdk.chat.completions.create(model="any", messages=[message, result], tools=TOOLS)
        client.get_text("no tools")
    assert json.loads(call.function.arguments) == {"text": "a"}
    assert client.calls[0].usage.input == upstream.log[0].input_tokens
    first, second, third = (entry.request for entry in upstream.log)
    assert first == {
        "model": models.chat,
        "input": [{"role": "user", "content": "a"}],
        "tools": [{"type": "function", "strict": False, **TOOL}],
        "tool_choice": {"type": "function", "name": "save"},
        "max_output_tokens": 2000,
        "store": False,
        "reasoning": {"effort": expected},
    }
    assert second["input"] == [
        {"type": "function_call", "call_id": call.id, "name": "save", "arguments": '{"text": "a"}'},
        {"type": "function_call_output", "call_id": call.id, "output": "saved"},
    ]
    assert third["reasoning_effort"] == expected


def test_openai_model_without_reasoning_gets_no_effort(client, upstream):
    enforce_rules(upstream, providers.check_gpt_4)
    assert client.get_text("a", **SAMPLING) == "You said a"
    assert SAMPLING.items() <= upstream.log[0].request.items()
    expected = "The gateway omitted reasoning_effort, which the model rejects."
    assert list_departures(client.calls) == [expected]


def test_azure_v1_takes_a_bearer_key_and_reports_its_content_filter(models, upstream, monkeypatch):
    monkeypatch.setenv("AFTERFOLD_API_KEY", "azure-key")
    enforce_rules(upstream, providers.check_azure)
    url = upstream.url.replace("/v1", "/openai/v1")
    with Gateway(replace(models, chat="my-deployment", chat_url=url)) as gateway:
        client = GatewayClient(gateway)
        assert client.get_text("a", **SAMPLING) == "You said a"
        enforce_rules(
            upstream, lambda *_: make_error("The response was filtered", 400, "content_filter")
        )
        with pytest.raises(openai.BadRequestError, match="filtered"):
            client.get_text("b")
        assert (client.calls[1].upstream_failed, gateway.stopped) == (True, None)
    (entry,) = upstream.log
    assert (entry.key, entry.request["model"]) == ("Bearer azure-key", "my-deployment")


@pytest.mark.parametrize(
    "response_format",
    [
        {"type": "json_object"},
        {"type": "json_schema", "json_schema": {"name": "x", "schema": {"required": ["facts"]}}},
    ],
)
def test_anthropic_gets_a_json_instruction(client, upstream, response_format):
    enforce_rules(upstream, providers.check_anthropic)
    upstream.generate_reply = lambda request: 'Here it is:\n```json\n{"facts": []}\n```'
    assert client.get_text("a", response_format=response_format, **SAMPLING) == '{"facts": []}'
    prompt = get_prompt(upstream.log[0].request)
    assert "one JSON object" in prompt
    assert ('"required": ["facts"]' in prompt) == ("json_schema" in response_format)
    assert "with an instruction" in " ".join(client.calls[0].departures)


def test_gemini_unknown_fields_and_missing_index_are_handled(client, upstream):
    def omit_zero_index(reply):
        del reply["usage"], reply["data"][0]["index"]
        reply["data"].reverse()

    enforce_rules(upstream, providers.check_gemini)
    assert client.get_text("a", seed=1, frequency_penalty=0, temperature=0) == "You said a"
    assert upstream.log[0].request["temperature"] == 0
    expected = client.embed_texts("alpha", "beta")
    upstream.edit_reply = omit_zero_index
    np.testing.assert_array_equal(client.embed_texts("Alpha", "Beta"), expected)
    assert client.calls[-1].usage is None


def test_ollama_keeps_max_tokens_and_a_rejected_effort_stops_the_run(models, client, upstream):
    enforce_rules(upstream, providers.check_ollama)
    upstream.generate_reply = lambda request: '<think>\nJSON then.\n</think>\n\n{"a": 1}'
    assert client.get_text("a", **SAMPLING) == '{"a": 1}'
    assert upstream.log[0].request["max_tokens"] == 2000
    with Gateway(replace(models, reasoning_effort="high")) as gateway:
        with pytest.raises(openai.APIStatusError):
            GatewayClient(gateway).get_text("a")
        assert "rejects --reasoning-effort high" in str(gateway.stopped)


def test_vllm_gets_no_output_limit_that_exceeds_its_context(client, upstream):
    enforce_rules(upstream, providers.check_vllm)
    client.get_text("a", max_tokens=16_384)
    client.get_text("b", max_tokens=1)
    assert [entry.request.get("max_tokens") for entry in upstream.log] == [None, 1]


def test_accepted_effort_does_not_change_after_a_later_rejection(client, upstream):
    error = make_error("Thinking may not be enabled when tool_choice forces tool use.")
    enforce_rules(upstream, lambda path, request: "tools" in request and error)
    client.get_text("a")
    with pytest.raises(openai.BadRequestError):
        client.get_text("b", tools=TOOLS)
    client.get_text("c")
    assert list_departures(client.calls) == [NO_REASONING]
