"""Encodes a complete reply as server-sent events.

Upstream requests never stream, so that a reply can be retried, validated and recorded before the
caller receives any of it.
"""

from collections.abc import Iterator

import msgspec

from afterfold.gateway.calls import Json


def encode_event_stream(reply: Json, request: Json) -> bytes:
    """Return the event stream that the provider would have sent for `request`."""
    if "choices" in reply:
        include_usage = (request.get("stream_options") or {}).get("include_usage", False)
        chunks = map(msgspec.json.encode, _iter_completion_chunks(reply, include_usage))
        return b"".join(b"data: %s\n\n" % chunk for chunk in [*chunks, b"[DONE]"])
    return b"".join(
        b"event: %s\ndata: %s\n\n"
        % (kind.encode(), msgspec.json.encode({"type": kind, "sequence_number": number, **fields}))
        for number, (kind, fields) in enumerate(_iter_response_events(reply))
    )


def _iter_completion_chunks(reply: Json, include_usage: bool) -> Iterator[Json]:
    frame = reply | {"object": "chat.completion.chunk", "usage": None}
    for index, choice in enumerate(reply["choices"]):
        delta = dict(choice["message"])
        if delta.get("tool_calls"):
            delta["tool_calls"] = [c | {"index": i} for i, c in enumerate(delta["tool_calls"])]
        content = {"delta": delta, "logprobs": choice.get("logprobs"), "finish_reason": None}
        finish: Json = {"delta": {}, "finish_reason": choice.get("finish_reason") or "stop"}
        yield from (frame | {"choices": [{"index": index} | part]} for part in (content, finish))
    if include_usage:
        yield frame | {"choices": [], "usage": reply.get("usage")}


def _iter_response_events(reply: Json) -> Iterator[tuple[str, Json]]:
    yield "response.created", {"response": reply | {"status": "in_progress", "output": []}}
    for index, item in enumerate(reply["output"]):
        item_ids = {"output_index": index, "item_id": item.get("id")}
        empty_fields = {"message": {"content": []}, "function_call": {"arguments": ""}}
        yield (
            "response.output_item.added",
            item_ids | {"item": item | empty_fields.get(item["type"], {})},
        )
        if item["type"] == "function_call":
            yield "response.function_call_arguments.delta", item_ids | {"delta": item["arguments"]}
            yield (
                "response.function_call_arguments.done",
                item_ids | {"arguments": item["arguments"]},
            )
        for part_index, part in enumerate(item["content"] if item["type"] == "message" else []):
            part_ids, text = item_ids | {"content_index": part_index}, part.get("text", "")
            yield "response.content_part.added", part_ids | {"part": part | {"text": ""}}
            yield "response.output_text.delta", part_ids | {"delta": text, "logprobs": []}
            yield "response.output_text.done", part_ids | {"text": text, "logprobs": []}
            yield "response.content_part.done", part_ids | {"part": part}
        yield "response.output_item.done", item_ids | {"item": item}
    yield f"response.{reply.get('status') or 'completed'}", {"response": reply}
