import json
import threading

import openai
import pytest

from afterfold.gateway.calls import Usage
from afterfold.gateway.models import Models
from afterfold.gateway.server import Gateway
from support.gateway_client import TOOL, GatewayClient
from support.upstream import CHAT


def test_call_is_metered_for_its_caller_and_uses_the_model_of_the_run(gateway, client, upstream):
    other = GatewayClient(gateway)
    assert client.get_text("hello") == "You said hello"
    (call,), (logged,) = client.calls, upstream.log
    assert call.usage == Usage(logged.input_tokens, 0, logged.output_tokens)
    assert (logged.request["model"], other.calls) == (CHAT, [])


def test_unknown_token_is_rejected(gateway, upstream):
    with pytest.raises(openai.AuthenticationError):
        GatewayClient(gateway, api_key="guess").embed_texts("text")
    assert upstream.log == []


def test_chat_is_rejected_on_the_verbatim_track():
    with Gateway(Models()) as gateway, pytest.raises(openai.BadRequestError, match="verbatim"):
        GatewayClient(gateway).get_text("hello")


def test_streams_contain_text_tool_calls_and_usage(client):
    chunks = client.create_completion("a", stream=True)
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == "You said a"
    with client.sdk.chat.completions.stream(
        model="any",
        messages=[{"role": "user", "content": "b"}],
        tools=[{"type": "function", "function": TOOL | {"strict": True}}],
        stream_options={"include_usage": True},
    ) as stream:
        reply = stream.get_final_completion()
    assert json.loads(reply.choices[0].message.tool_calls[0].function.arguments) == {"text": "b"}
    assert reply.usage.prompt_tokens == client.calls[-1].usage.input


def test_responses_api_works_with_and_without_streaming(client, upstream):
    assert client.sdk.responses.create(model="any", input="a").output_text == "You said a"
    with client.sdk.responses.stream(model="any", input="b") as stream:
        assert stream.get_final_response().output_text == "You said b"
    assert [c.usage.input for c in client.calls] == [e.input_tokens for e in upstream.log]
    assert upstream.log[0].request["reasoning"] == {"effort": "none"}


def test_caller_timeout_during_retries_is_an_upstream_failure(gateway, upstream):
    is_recorded = threading.Event()

    class CallList(list):
        def append(self, call):
            super().append(call)
            is_recorded.set()

    upstream.intercept = lambda handler: not handler.send_json({}, 429, [("Retry-After", "60")])
    client = GatewayClient(gateway, timeout=0.5)
    client.caller.calls = CallList()
    with pytest.raises(openai.APITimeoutError):
        client.get_text("a")
    assert is_recorded.wait(10)
    assert client.calls[0].upstream_failed
