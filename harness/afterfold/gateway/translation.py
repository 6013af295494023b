"""Translates Chat Completions to the Responses API, which tools require while a model reasons."""

from collections.abc import Iterator

import msgspec

from afterfold.gateway.calls import CallFailed, Json, Usage
from afterfold.gateway.replies import Reply, get_output_limit

_SHARED_FIELDS = ("model", "temperature", "top_p", "parallel_tool_calls", "tool_choice")


def to_responses_request(request: Json) -> Json:
    """Return the Responses request that is equivalent to a Chat Completions `request`.

    Raises:
        CallFailed: `request` is malformed, or has content other than text and function calls.
    """
    result = {name: request[name] for name in _SHARED_FIELDS if name in request}
    try:
        result["input"] = [item for each in request["messages"] for item in _to_input_items(each)]
        # Unlike Chat Completions, the Responses API defaults to strict tools and stored replies.
        result["tools"] = [
            {"strict": False} | _flatten_tagged_object(tool) for tool in request["tools"]
        ]
        result["store"] = False
        if isinstance(request.get("tool_choice"), dict):
            result["tool_choice"] = _flatten_tagged_object(request["tool_choice"])
        if request.get("response_format"):
            result["text"] = {"format": _flatten_tagged_object(request["response_format"])}
    except (LookupError, TypeError, AttributeError) as error:
        message = f"cannot translate the request to the Responses API: {error!r}"
        raise CallFailed(message, 400) from None
    if limit := get_output_limit(request):
        result["max_output_tokens"] = limit
    return result


def to_chat_completion(reply: Reply) -> Reply:
    """Return the Chat Completions reply that is equivalent to a Responses `reply`."""
    message: Json = {"role": "assistant", "content": reply.text or None}
    tool_calls = [
        {
            "id": item.get("call_id"),
            "type": "function",
            "function": {"name": item.get("name"), "arguments": item["arguments"]},
        }
        for item in reply.data["output"]
        if item["type"] == "function_call"
    ]
    if tool_calls:
        message["tool_calls"] = tool_calls
    finish_reason = "length" if reply.is_truncated else "tool_calls" if tool_calls else "stop"
    completion = {
        "id": reply.data.get("id"),
        "object": "chat.completion",
        "created": reply.data.get("created_at"),
        "model": reply.data.get("model"),
        "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
        "usage": reply.usage and _to_completion_usage(reply.usage),
    }
    return Reply(msgspec.json.encode(completion))


def _to_input_items(message: Json) -> Iterator[Json]:
    text = message.get("content") or ""
    if not isinstance(text, str):
        text = "\n".join(part["text"] for part in text)
    if message["role"] == "tool":
        yield {"type": "function_call_output", "call_id": message["tool_call_id"], "output": text}
    elif text:
        yield {"role": message["role"], "content": text}
    for call in message.get("tool_calls") or []:
        yield {"type": "function_call", "call_id": call["id"], **call["function"]}


def _flatten_tagged_object(value: Json) -> Json:
    """`{"type": "x", "x": {...}}` becomes `{"type": "x", ...}`."""
    return {"type": value["type"], **value.get(value["type"], {})}


def _to_completion_usage(usage: Usage) -> Json:
    details = {"cached_tokens": usage.cached, "cache_write_tokens": usage.cache_write}
    return {
        "prompt_tokens": usage.input,
        "prompt_tokens_details": details,
        "completion_tokens": usage.output,
        "total_tokens": usage.input + usage.output,
    }
