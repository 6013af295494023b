import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import openai
import pytest
import time_machine
from msgspec.structs import replace

from afterfold.gateway.calls import CallFailed
from afterfold.gateway.server import Gateway
from support.gateway_client import GatewayClient


def test_json_schema_reaches_the_model_and_a_prose_reply_is_a_fault(client, upstream):
    expected = {"type": "json_schema", "json_schema": {"name": "x", "schema": {"type": "object"}}}
    client.get_text("a", response_format=expected)
    assert upstream.log[0].request["response_format"] == expected
    assert "invalid JSON" in client.calls[0].fault
    assert not client.calls[0].upstream_failed


def test_recording_replays_on_another_day_with_the_new_uuids(gateway, upstream):
    def send_request(client):
        memory_id = str(uuid.uuid4())
        return memory_id, client.get_text(f"Patch {memory_id} now, {datetime.now(UTC):%F %T}")

    first, second = GatewayClient(gateway), GatewayClient(gateway)
    send_request(first)
    upstream.stop()
    with time_machine.travel(datetime.now(UTC).timestamp() + 40 * 86_400 + 77):
        memory_id, text = send_request(second)
    assert memory_id in text
    (live,), (replayed,) = first.calls, second.calls
    assert replayed.replayed
    assert (replayed.usage, replayed.departures) == (live.usage, live.departures)


def test_script_dated_today_still_replays_on_a_later_day(gateway, upstream):
    prompt = f"Today is {datetime.now(UTC):%F}."
    GatewayClient(gateway).get_text(prompt)
    upstream.stop()
    with time_machine.travel(datetime.now(UTC).timestamp() + 5 * 86_400):
        assert GatewayClient(gateway).get_text(prompt) == f"You said {prompt}"


def test_retry_does_not_get_the_reply_that_it_rejected(gateway, upstream):
    for client in GatewayClient(gateway), GatewayClient(gateway):
        client.get_text("same")
        client.get_text("same")
    assert len(upstream.log) == 2


def test_identical_concurrent_calls_are_billed_once(gateway, upstream):
    clients = [GatewayClient(gateway) for _ in range(6)]
    with ThreadPoolExecutor(6) as threads:
        list(threads.map(lambda c: (c.get_text("same"), c.embed_texts("same")), clients))
    assert len(upstream.log) == 2


def test_recordings_are_not_shared_between_reasoning_efforts(models, upstream):
    for effort in (None, "none", "high"):
        with Gateway(replace(models, reasoning_effort=effort)) as gateway:
            GatewayClient(gateway).get_text("same", reasoning_effort="minimal")
    assert [entry.request["reasoning_effort"] for entry in upstream.log] == ["none", "high"]


@pytest.mark.parametrize(("finish_reason", "attempt_count"), [("error", 3), ("content_filter", 1)])
def test_failed_reply_is_billed_but_not_recorded(
    gateway, client, upstream, finish_reason, attempt_count
):
    upstream.edit_reply = lambda reply: reply["choices"][0].update(finish_reason=finish_reason)
    with pytest.raises(openai.InternalServerError):
        client.get_text("a")
    assert client.calls[0].upstream_failed
    billed = [entry.input_tokens + entry.output_tokens for entry in upstream.log]
    assert (len(billed), gateway.spending.spent.tokens) == (attempt_count, sum(billed))

    upstream.edit_reply = lambda reply: None
    assert GatewayClient(gateway).create_completion("a").choices[0].finish_reason == "stop"


@pytest.mark.parametrize("text", ["", " \n", "<think>No summary follows.</think>"])
def test_empty_summary_is_not_accepted_or_recorded(gateway, upstream, text):
    messages = [{"role": "user", "content": "Summarise."}]
    upstream.generate_reply = lambda request: text
    with pytest.raises(CallFailed, match="empty") as failure:
        gateway.complete_chat(gateway.register_caller(), messages)
    assert failure.value.upstream_failed
    upstream.generate_reply = lambda request: "A summary."
    assert gateway.complete_chat(gateway.register_caller(), messages) == "A summary."
