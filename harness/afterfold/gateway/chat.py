"""Chat calls: replayed if they are recorded, and otherwise sent upstream and recorded."""

import asyncio
import hashlib
import time
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

import msgspec

from afterfold.gateway.adaptation import RequestAdapter
from afterfold.gateway.calls import Call, Caller, Json
from afterfold.gateway.masking import MaskedRequest
from afterfold.gateway.models import DEFAULT_REASONING_EFFORT
from afterfold.gateway.recordings import Recordings
from afterfold.gateway.replies import InvalidReply, Reply, get_output_limit
from afterfold.gateway.upstream import RequestRejected, Upstream

ASSUMED_OUTPUT_LIMIT = 16_384

# These affect how a reply is delivered or attributed, never its content.
_IGNORED_FIELDS = ("stream", "stream_options", "user", "safety_identifier")


class ChatService:
    """Serves Chat Completions and Responses requests with the run's model and reasoning effort."""

    def __init__(self, upstream: Upstream, recordings: Recordings, reasoning_effort: str) -> None:
        self.upstream, self._recordings = upstream, recordings
        self._adapter = RequestAdapter(reasoning_effort)
        self._pending: dict[bytes, asyncio.Task[tuple[bytes, Reply]]] = {}
        self._started_at = datetime.now(UTC)
        # The default effort adds nothing to a key, so that format-1 recordings still match.
        is_default = reasoning_effort == DEFAULT_REASONING_EFFORT
        self._key_prefix = f"{'' if is_default else reasoning_effort}{upstream.url}/"

    async def get_reply(
        self, caller: Caller, path: str, request: Json, require_text: bool
    ) -> Reply:
        """Return the recorded or live reply to `request`, and record the call for `caller`."""
        started = time.monotonic()
        fields = {name: value for name, value in request.items() if name not in _IGNORED_FIELDS}
        fields["model"] = self.upstream.model
        masked = MaskedRequest(msgspec.json.encode(fields), self._started_at)
        prefix = f"{self._key_prefix}{path}".encode()
        digests = [hashlib.sha256(prefix + body).digest() for body in masked.bodies]
        caller.request_counts[digests[-1]] += 1
        occurrence = caller.request_counts[digests[-1]]
        caller.last_was_retry = occurrence > 1
        keys = [b"%s%d" % (digest, occurrence) for digest in digests]

        reply = self._load_reply(keys, masked, require_text)
        replayed = reply is not None or keys[-1] in self._pending
        if reply is None:
            if not replayed:
                fetch = self._fetch_and_record(keys, masked, path, fields, require_text)
                self._pending[keys[-1]] = asyncio.create_task(fetch)
            # Shielded, so that a billed reply is recorded even if its caller has disconnected.
            body, reply = await asyncio.shield(self._pending[keys[-1]])
            if replayed:
                reply = Reply(masked.unmask_reply(body))

        caller.recording_keys += keys
        caller.last_reply = " ".join([reply.text, *reply.arguments]).strip()
        call = Call("chat", started, time.monotonic() - started, reply.usage, replayed=replayed)
        call.dollars = self.upstream.calculate_price(reply.usage)
        call.fault, call.departures = reply.find_fault(request), reply.departures
        caller.calls.append(call)
        return reply

    async def fetch_reply(self, path: str, request: Json, require_text: bool = False) -> Reply:
        """Return a live reply, adapting `request` until the provider accepts it.

        Raises:
            CallFailed: The call failed, or no adaptation applies.
            RunStopped: No further call can succeed.
        """
        output_limit = get_output_limit(request) or ASSUMED_OUTPUT_LIMIT
        if isinstance(choice_count := request.get("n"), int):
            output_limit *= choice_count
        adapted = self._adapter.adapt_request(path, request)
        while True:
            body = msgspec.json.encode(adapted.fields)
            parse = partial(adapted.parse_reply, require_text=require_text)
            try:
                reply = await self.upstream.post_request(
                    adapted.path, body, max(0, output_limit), parse
                )
            except RequestRejected as error:
                self._adapter.learn_restriction(adapted, error.detail)
                rejected, adapted = adapted, self._adapter.adapt_request(path, request)
                if adapted.fields == rejected.fields:
                    raise
            else:
                self._adapter.is_effort_accepted = True
                return reply

    def _load_reply(
        self, keys: list[bytes], masked: MaskedRequest, require_text: bool
    ) -> Reply | None:
        for key in keys:
            if (body := self._recordings.get_reply(key)) is not None:
                with suppress(InvalidReply):  # release 0.1.0 recorded failed replies too
                    return Reply(masked.unmask_reply(body), require_text)
        return None

    async def _fetch_and_record(
        self, keys: list[bytes], masked: MaskedRequest, path: str, request: Json, require_text: bool
    ) -> tuple[bytes, Reply]:
        try:
            reply = await self.fetch_reply(path, request, require_text)
            body = masked.mask_reply(reply.to_bytes())
            self._recordings.save_reply(keys, body)
            return body, reply
        finally:
            del self._pending[keys[-1]]
