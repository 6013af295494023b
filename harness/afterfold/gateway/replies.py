"""Parses and validates a reply of the Chat Completions or Responses API."""

import json
import re

import msgspec

from afterfold.gateway.calls import CallFailed, Json, Usage
from afterfold_scenarios.inputs import decode_json

OUTPUT_LIMIT_FIELDS = ("max_completion_tokens", "max_tokens", "max_output_tokens")
TRUNCATED = "the model's reply was truncated at its output limit"

_DEPARTURES_FIELD = "afterfold_departures"
# Some chat templates put the opening tag in the prompt, so the reply has only the closing tag.
_INLINE_REASONING = re.compile(
    r"\A(?:\s*<think>.*?(?:</think>|\Z)|(?:(?!<think>).)*?^</think>$)\s*", re.DOTALL | re.MULTILINE
)
_CODE_FENCE = re.compile(r"\A[^{\[]*?```(?:json)?\s*(.*)```[^`]*\Z", re.DOTALL)


class InvalidReply(CallFailed):
    """The provider returned HTTP 200 with an unusable body, and billed `usage` for it."""

    def __init__(self, message: str, usage: Usage | None = None, retryable: bool = True) -> None:
        super().__init__(message, upstream_failed=True)
        self.usage, self.retryable = usage, retryable


class Reply:
    """A chat reply, without inline reasoning.

    Args:
        body: The provider's JSON, or the result of `to_bytes`.
        require_text: Whether a complete reply without text is invalid.

    Raises:
        InvalidReply: `body` is malformed, or reports an error or a content filter.
    """

    def __init__(self, body: bytes, require_text: bool = False) -> None:
        try:
            self.data: Json = decode_json(body, Json)
            self.departures = tuple(self.data.pop(_DEPARTURES_FIELD, ()))
            self.usage = _parse_usage(self.data.get("usage") or {})
            is_completion = "choices" in self.data
            finish_reason = self._parse_completion() if is_completion else self._parse_response()
            if set(map(type, [finish_reason, self.text, *self.arguments])) != {str}:
                raise TypeError
        except (msgspec.DecodeError, LookupError, TypeError, ValueError, AttributeError):
            excerpt = body[:300].decode(errors="replace")
            raise InvalidReply(f"the response is not a chat reply: {excerpt!r}") from None
        if finish_reason.startswith("content_filter"):
            raise InvalidReply("the provider's content filter blocked the reply", self.usage, False)
        if finish_reason in ("error", "abort", "failed", "cancelled"):
            raise InvalidReply(f"the reply ended with finish_reason '{finish_reason}'", self.usage)
        self.is_truncated = finish_reason in ("length", "incomplete")
        if "think>" in self.text and (match := _INLINE_REASONING.match(self.text)):
            self._set_text(self.text[match.end() :])
            self.departures += ("The gateway removed inline <think> text from replies.",)
        if require_text and not (self.text.strip() or self.is_truncated):
            raise InvalidReply("the model's reply is empty", self.usage)

    def to_bytes(self) -> bytes:
        """Return the reply and its departures as JSON."""
        return msgspec.json.encode(self.data | {_DEPARTURES_FIELD: self.departures})

    def strip_code_fence(self) -> None:
        """Reduce the text to the JSON in its Markdown code block, if it has one."""
        if (match := _CODE_FENCE.match(self.text)) and _is_json(match[1]):
            self._set_text(match[1].strip())

    def find_fault(self, request: Json) -> str | None:
        """Return why the sender of `request` cannot use this reply. Many callers ignore that."""
        limit = get_output_limit(request)
        # A caller that allows only a few tokens, such as a reranker, expects truncation.
        if self.is_truncated and (limit is None or limit > 32):
            return TRUNCATED
        if not all(_is_json(arguments or "{}") for arguments in self.arguments):
            return "the model's tool arguments are truncated or invalid JSON"
        expected = request.get("response_format") or (request.get("text") or {}).get("format") or {}
        expects_json = expected.get("type", "text") != "text" and not self.arguments
        if expects_json or self.text.lstrip().startswith(('{"', "{\n", "```json")):
            braced = self.text[self.text.find("{") : self.text.rfind("}") + 1]
            if not (
                _is_json(braced) or _is_json(self.text.strip().strip("`").removeprefix("json"))
            ):
                return "the model's reply is truncated or invalid JSON"
        return None

    def _parse_completion(self) -> str:
        choice = self.data["choices"][0]
        finish_reason = choice.get("finish_reason") or ""
        # A filtered reply may have no message.
        message = choice.get("message") or {} if finish_reason else choice["message"]
        self._text_fields = [(message, "content")]
        self.text: str = message.get("content") or ""
        calls = message.get("tool_calls") or []
        self.arguments: list[str] = [call["function"]["arguments"] or "" for call in calls]
        return finish_reason

    def _parse_response(self) -> str:
        items = self.data["output"]
        parts = [part for item in items if item["type"] == "message" for part in item["content"]]
        self._text_fields = [(part, "text") for part in parts if "text" in part]
        self.text = "".join(part.get("text", "") for part in parts)
        self.arguments = [item["arguments"] for item in items if item["type"] == "function_call"]
        if (self.data.get("incomplete_details") or {}).get("reason") == "content_filter":
            return "content_filter"
        return self.data.get("status") or ""

    def _set_text(self, text: str) -> None:
        self.text = text
        for index, (container, name) in enumerate(self._text_fields):
            container[name] = "" if index else text


def get_output_limit(request: Json) -> int | None:
    """Return the maximum number of output tokens that `request` allows, if it sets one."""
    return next((request[n] for n in OUTPUT_LIMIT_FIELDS if isinstance(request.get(n), int)), None)


def _parse_usage(usage: Json) -> Usage | None:
    prefix = "prompt" if "prompt_tokens" in usage else "input"
    if not usage.get(f"{prefix}_tokens"):
        return None
    details = usage.get(f"{prefix}_tokens_details") or {}
    counts = (
        usage[f"{prefix}_tokens"],
        details.get("cached_tokens"),
        details.get("cache_write_tokens") or usage.get("cache_creation_input_tokens"),
        usage.get("completion_tokens") or usage.get("output_tokens"),
        usage.get("total_tokens"),
    )
    input_, cached, written, output, total = [max(0, int(count or 0)) for count in counts]
    cached = min(cached, input_)
    # Gemini bills reasoning as output, but reports it only in total_tokens.
    return Usage(input_, cached, max(output, total - input_), min(written, input_ - cached))


def _is_json(text: str) -> bool:
    try:
        json.loads(text, strict=False)
    except (ValueError, TypeError, RecursionError):
        return False
    return True
