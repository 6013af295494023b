"""Adapts chat requests to a provider, from the reasons that it gives for rejecting them.

A table of models would go out of date, and cannot cover deployments with arbitrary names.
"""

import json
import logging
import re
from dataclasses import dataclass, field

from afterfold.gateway.calls import Json
from afterfold.gateway.models import DEFAULT_REASONING_EFFORT, REASONING_EFFORTS
from afterfold.gateway.replies import OUTPUT_LIMIT_FIELDS, Reply, get_output_limit
from afterfold.gateway.translation import to_chat_completion, to_responses_request
from afterfold.gateway.upstream import UpstreamUnavailable

_UNSUPPORTED = re.compile(
    r"(?i)unsupported|not support|unknown (name|parameter)|unrecognized|deprecated"
    r"|not permitted|cannot both"
)
_LIMIT_TOO_LARGE = re.compile(r"tokens'? is too large|max_tokens: \d+ >|\d+ in the completion")
_ABOUT_EFFORT = re.compile(r"(?i)reasoning[_. ]effort|think(ing| value)|'reasoning'")
_REQUIRED_FIELDS = frozenset(
    (
        *("model", "messages", "input", "instructions", "previous_response_id", "n"),
        *("tools", "tool_choice", "functions", "function_call", "response_format", "text"),
        *OUTPUT_LIMIT_FIELDS,
    )
)
"""Omitting one of these would change the task, not just the sampling."""

logger = logging.getLogger(__name__)


@dataclass
class AdaptedRequest:
    """A request as it is sent to the provider."""

    path: str
    fields: Json
    departures: list[str] = field(default_factory=list)
    is_translated: bool = False
    emulates_json: bool = False

    def parse_reply(self, body: bytes, require_text: bool = False) -> Reply:
        """Return the reply in `body` in the form that the original request expects."""
        reply = Reply(body, require_text)
        if self.is_translated and "choices" not in reply.data:
            reply = to_chat_completion(reply)
        if self.emulates_json:
            reply.strip_code_fence()
        reply.departures += tuple(self.departures)
        return reply


class RequestAdapter:
    """Applies one reasoning effort, and the restrictions learned so far, to every request.

    Attributes:
        is_effort_accepted: Set after the first reply. The effort does not change after that.
    """

    def __init__(self, reasoning_effort: str) -> None:
        self.is_effort_accepted = False
        self._requested_effort = reasoning_effort
        self._rejected_efforts: set[str] = set()
        self._effort: str | None = reasoning_effort
        self._unsupported_fields: set[str] = set()
        self._unsupported_formats: set[str] = set()
        self._rejected_limit: int | None = None
        self._renames_max_tokens = self._tools_need_responses = False
        self._logged_departures = {_describe_effort(reasoning_effort)}

    def adapt_request(self, path: str, request: Json) -> AdaptedRequest:
        """Return an adapted copy of `request`, which is addressed to the API at `path`."""
        adapted = AdaptedRequest(path, dict(request))
        fields, departures = adapted.fields, adapted.departures
        for name in sorted(self._unsupported_fields & fields.keys()):
            del fields[name]
            departures.append(f"The gateway omitted {name}, which the model rejects.")
        if self._rejected_limit and (get_output_limit(fields) or 0) >= self._rejected_limit:
            for name in OUTPUT_LIMIT_FIELDS:
                fields.pop(name, None)
            departures.append("The gateway omitted output limits that are too large for the model.")
        if self._renames_max_tokens and "max_tokens" in fields:
            fields.setdefault("max_completion_tokens", fields.pop("max_tokens"))
            departures.append("The gateway sent max_tokens as max_completion_tokens.")
        if self._unsupported_formats and _get_format_name(fields) in self._unsupported_formats:
            _emulate_response_format(adapted)
        if self._tools_need_responses and path != "responses" and fields.get("tools"):
            adapted.path, adapted.fields = "responses", to_responses_request(fields)
            adapted.is_translated = True
            departures.append("The gateway sent requests with tools to the Responses API.")
        self._set_effort(adapted)
        for departure in departures:
            if departure not in self._logged_departures:
                self._logged_departures.add(departure)
                logger.warning(departure)
        return adapted

    def learn_restriction(self, rejected: AdaptedRequest, message: str) -> None:
        """Record the restriction, if any, that the provider's error `message` describes.

        Raises:
            UpstreamUnavailable: The model rejects a reasoning effort that the user chose.
        """
        fields = rejected.fields
        is_unsupported = _UNSUPPORTED.search(message)
        names = [word for word in re.findall(r"\w+", message) if word in fields]
        optional = [n for n in names if n not in _REQUIRED_FIELDS and not n.startswith("reasoning")]
        if "tools" in message and "/responses" in message:
            self._tools_need_responses = True
        elif _LIMIT_TOO_LARGE.search(message) and (limit := get_output_limit(fields)):
            self._rejected_limit = min(limit, self._rejected_limit or limit)
        elif is_unsupported and "max_tokens" in names:
            self._renames_max_tokens = True
        elif "response_format" in names and (is_unsupported or "response_format." in message):
            # An unsupported schema is an error in the request, not a missing feature.
            if "Invalid schema" not in message and (name := _get_format_name(fields)):
                self._unsupported_formats.add(name)
        elif is_unsupported and optional:
            self._unsupported_fields.add(optional[-1])
        elif not self.is_effort_accepted and _ABOUT_EFFORT.search(message):
            self._replace_effort(rejected, message)

    def _set_effort(self, adapted: AdaptedRequest) -> None:
        fields = adapted.fields
        fields.pop("reasoning_effort", None)
        reasoning = fields.pop("reasoning", None)
        if self._effort and adapted.path == "responses":
            options = reasoning if isinstance(reasoning, dict) else {}
            fields["reasoning"] = options | {"effort": self._effort}
        elif self._effort:
            fields["reasoning_effort"] = self._effort
        adapted.departures.append(_describe_effort(self._effort))

    def _replace_effort(self, rejected: AdaptedRequest, message: str) -> None:
        """Falls back to the lowest effort that `message` lists, or else to the model's default."""
        if self._requested_effort != DEFAULT_REASONING_EFFORT:
            raise UpstreamUnavailable(
                f"The model rejects --reasoning-effort {self._requested_effort}: {message[:300]}"
            )
        if self._effort and _describe_effort(self._effort) in rejected.departures:
            self._rejected_efforts.add(self._effort)
            listed = set(re.findall(r"""['"](\w+)['"]""", message)) - self._rejected_efforts
            self._effort = next((each for each in REASONING_EFFORTS if each in listed), None)


def _describe_effort(effort: str | None) -> str:
    if effort is None:
        return "The gateway omitted reasoning_effort, which the model rejects."
    return f"The gateway set reasoning_effort to {effort}."


def _get_format_name(fields: Json) -> str | None:
    match fields:
        case {"messages": list(), "response_format": {"json_schema": {"strict": True}}}:
            return "strict json_schema"
        case {"messages": list(), "response_format": {"type": str(name)}}:
            return name
    return None


def _emulate_response_format(adapted: AdaptedRequest) -> None:
    name, response_format = _get_format_name(adapted.fields), adapted.fields.pop("response_format")
    if name == "text":
        return
    instruction = "Reply with one JSON object and no other text."
    if schema := response_format.get("json_schema"):
        instruction += f" It must match this JSON schema: {json.dumps(schema)}"
    messages = adapted.fields["messages"]
    adapted.fields["messages"] = [*messages, {"role": "user", "content": instruction}]
    adapted.emulates_json = True
    adapted.departures.append(f"The gateway replaced response_format {name} with an instruction.")
