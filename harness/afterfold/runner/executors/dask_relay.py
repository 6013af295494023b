"""Relays model calls from a node's gateway to the client's, through the scheduler's queues."""

import asyncio
import threading
import time
from contextlib import suppress
from typing import Any
from uuid import uuid4

import msgspec
from distributed import Client, Queue
from msgspec import Struct

from afterfold.errors import RunStopped
from afterfold.gateway.calls import Call, Caller, CallFailed, Json
from afterfold.gateway.models import Models
from afterfold.gateway.server import Gateway

_POLL_INTERVAL_S = 1


class RelayRequest(Struct):
    """A model call or, if `path` is empty, recordings to delete."""

    reply_queue: str
    token: str = ""
    generation: int = 0
    path: str = ""
    body: Json = {}
    require_text: bool = False
    deleted_keys: list[bytes] = []


class RelayResponse(Struct):
    """The reply to a `RelayRequest`, or the arguments of the exception that it raised."""

    reply: Json = {}
    calls: list[Call] = []
    recording_keys: list[bytes] = []
    last_reply: str = ""
    failure: tuple[str, int, bool] | None = None
    stop_reason: str | None = None


class NodeGateway(Gateway):
    """A node's gateway. It runs the local embedding model, and relays every other call."""

    def __init__(self, models: Models, client: Client, queue: str) -> None:
        self._client, self._requests = client, Queue(queue, client)
        super().__init__(models)

    def delete_recordings(self, keys: list[bytes]) -> None:
        self._relay_request(deleted_keys=keys)

    def _create_upstream(self, model: str | None, url: str | None) -> None:
        return None

    async def _dispatch_call(
        self, caller: Caller, path: str, request: Json, require_text: bool
    ) -> Json:
        if not (self.models.embedding_url if path == "embeddings" else self.models.chat):
            return await super()._dispatch_call(caller, path, request, require_text)
        started = time.monotonic()
        response = await asyncio.to_thread(
            self._relay_request,
            token=caller.token,
            generation=caller.generation,
            path=path,
            body=request,
            require_text=require_text,
        )
        if response.stop_reason is not None:
            raise RunStopped(response.stop_reason)
        if response.failure:
            message, status, upstream_failed = response.failure
            raise CallFailed(message, status, upstream_failed=upstream_failed)
        for call in response.calls:  # the client's monotonic clock is another machine's
            call.started, call.seconds = started, time.monotonic() - started
        caller.calls += response.calls
        caller.recording_keys += response.recording_keys
        caller.last_reply = response.last_reply or caller.last_reply
        return response.reply

    def _relay_request(self, **fields: Any) -> RelayResponse:
        replies = Queue(f"afterfold-reply-{uuid4().hex}", self._client)
        try:
            self._requests.put(msgspec.msgpack.encode(RelayRequest(replies.name, **fields)))
            while not self.stopped:
                with suppress(TimeoutError):
                    return msgspec.msgpack.decode(replies.get(_POLL_INTERVAL_S), type=RelayResponse)
            return RelayResponse(stop_reason=str(self.stopped))
        finally:
            replies.close()


class RelayServer:
    """The client's end of the relay: serves the nodes' requests from `gateway`."""

    def __init__(self, gateway: Gateway, client: Client, queue: str) -> None:
        self._gateway, self._client, self._requests = gateway, client, Queue(queue, client)
        self._callers: dict[str, tuple[int, Caller]] = {}
        self._thread = threading.Thread(target=self._receive_requests, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._requests.put(None)
        self._thread.join(5)

    def _receive_requests(self) -> None:
        while packed := self._requests.get():
            request = msgspec.msgpack.decode(packed, type=RelayRequest)
            threading.Thread(target=self._send_response, args=[request], daemon=True).start()

    def _send_response(self, request: RelayRequest) -> None:
        replies: Any = Queue(request.reply_queue, self._client)
        replies.put(msgspec.msgpack.encode(self._serve_request(request)))
        replies.close()

    def _serve_request(self, request: RelayRequest) -> RelayResponse:
        if not request.path:
            self._gateway.delete_recordings(request.deleted_keys)
            return RelayResponse()
        token, generation = request.token, request.generation
        if self._callers.setdefault(token, (generation, Caller()))[0] != generation:
            self._callers[token] = (generation, Caller())
        caller = Caller()
        caller.request_counts = self._callers[token][1].request_counts
        call = self._gateway.serve_call(caller, request.path, request.body, request.require_text)
        try:
            reply = self._gateway.run_coroutine(call)
        except CallFailed as error:
            return RelayResponse(failure=(str(error), error.status, error.upstream_failed))
        except RunStopped as error:
            return RelayResponse(stop_reason=str(error))
        return RelayResponse(reply, caller.calls, caller.recording_keys, caller.last_reply)
