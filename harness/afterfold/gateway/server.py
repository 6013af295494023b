"""The gateway, which serves model calls on its own thread."""

import asyncio
import sqlite3
import threading
import time
from collections.abc import Coroutine
from functools import cached_property
from typing import Any, Literal, Self, TypeVar

import msgspec

from afterfold.errors import RunStopped
from afterfold.gateway import local_model
from afterfold.gateway.calls import Call, Caller, CallFailed, Json, Usage, set_phase
from afterfold.gateway.chat import ChatService
from afterfold.gateway.embeddings import EmbeddingService
from afterfold.gateway.http_server import HttpServer
from afterfold.gateway.models import DEFAULT_REASONING_EFFORT, Models
from afterfold.gateway.recordings import Recordings
from afterfold.gateway.replies import TRUNCATED, Reply
from afterfold.gateway.spending import Cap, Spending
from afterfold.gateway.upstream import Upstream, UpstreamUnavailable
from afterfold.paths import get_recordings_directory

T = TypeVar("T")


class Gateway:
    """A loopback server that meters, adapts, records and replays every model call.

    Args:
        models: The models that serve all requests, whatever name a caller sends.
        cap: The spending limits. Unlimited by default.
        timeout_s: The minimum timeout of an upstream request.

    Attributes:
        url: The base URL for callers.
        stopped: Set once no further call can succeed.
    """

    def __init__(self, models: Models, cap: Cap | None = None, timeout_s: float = 60) -> None:
        self.models, self._timeout_s = models, timeout_s
        self.spending = Spending(cap or Cap())
        self.recordings = Recordings(get_recordings_directory())
        self.stopped: RunStopped | None = None
        self._http = HttpServer(models, self.serve_call)
        self._check_caller = Caller()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.url = self.run_coroutine(self._start_server())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def interrupt(self) -> None:
        """Cancel the calls in flight, and reject new ones."""
        self.stopped = self.stopped or RunStopped("Interrupted.")
        self.run_coroutine(_cancel_other_tasks())

    def close(self) -> None:
        self.run_coroutine(self._stop_server())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        self.recordings.close()

    def register_caller(self) -> Caller:
        """Return a new caller, whose token the server accepts."""
        return self._http.register_caller()

    @cached_property
    def dimensions(self) -> int:
        """The length of an embedding."""
        if self.models.embedding_url is None:
            return local_model.DIMENSIONS
        request = {"input": "dimensions"}
        reply = self.run_coroutine(self.serve_call(self._check_caller, "embeddings", request))
        return len(reply["data"][0]["embedding"])

    def complete_chat(self, caller: Caller, messages: list[dict[str, str]]) -> str:
        """Return the chat model's text for `messages`, for summaries and the reader.

        Raises:
            CallFailed: The call failed, or the reply is empty or truncated.
            RunStopped: No further call can succeed.
        """
        key_count = len(caller.recording_keys)
        call = self.serve_call(
            caller, "chat/completions", {"messages": messages}, require_text=True
        )
        reply = Reply(msgspec.json.encode(self.run_coroutine(call)))
        if reply.is_truncated:
            self.delete_recordings(caller.recording_keys[key_count:])
            raise CallFailed(TRUNCATED)
        return reply.text

    def check_chat(self, request: Json) -> tuple[Reply, float]:
        """Return a live reply to `request`, and the seconds that its last attempt took."""
        assert self._chat
        upstream, started = self._chat.upstream, time.monotonic()
        request = request | {"model": upstream.model}
        reply = self.run_coroutine(self._chat.fetch_reply("chat/completions", request))
        self._record_check("chat", upstream, started, reply.usage).departures = reply.departures
        return reply, upstream.last_reply_seconds

    def check_embeddings(self) -> None:
        """Request one live embedding from the upstream server."""
        assert self._embeddings.upstream
        started = time.monotonic()
        reply = self.run_coroutine(self._embeddings.fetch_reply(["ready"]))
        self._record_check("embedding", self._embeddings.upstream, started, reply.usage)

    def delete_recordings(self, keys: list[bytes]) -> None:
        """Delete unusable replies, so that the next run sends their requests upstream again."""
        self.recordings.delete_replies(keys)

    def take_check_calls(self) -> list[Call]:
        """Return and clear the calls that the gateway made to check the models."""
        return set_phase(self._check_caller.take_calls(), "check")

    def run_coroutine(self, coroutine: Coroutine[Any, Any, T]) -> T:
        """Run `coroutine` on the server's thread, and return its result."""
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def serve_call(
        self, caller: Caller, path: str, request: Json, require_text: bool = False
    ) -> Json:
        """Return the reply to `request`. The call is recorded for `caller`, even if it fails.

        Raises:
            CallFailed: This call failed.
            RunStopped: No further call can succeed.
        """
        if self.stopped:
            raise RunStopped(*self.stopped.args)
        # `caller.calls` may belong to the next cell by the time this call fails.
        calls, started = caller.calls, time.monotonic()

        def record_failure(cause: object, upstream_failed: bool) -> None:
            kind: Literal["chat", "embedding"] = "embedding" if path == "embeddings" else "chat"
            call = Call(kind, started, time.monotonic() - started, upstream_failed=upstream_failed)
            call.fault = f"the {kind} call failed: {cause}"
            calls.append(call)

        caller.in_flight += 1
        try:
            return await self._dispatch_call(caller, path, request, require_text)
        except CallFailed as error:
            record_failure(error, error.upstream_failed)
            raise
        except RunStopped as error:
            if isinstance(error, UpstreamUnavailable):
                record_failure(error, True)
            self.stopped = self.stopped or error
            raise
        except asyncio.CancelledError:
            if not self.stopped:
                is_delayed = self._is_upstream_delayed(path, started)
                record_failure("the caller disconnected before the reply arrived", is_delayed)
            raise
        except sqlite3.Error as error:
            self.stopped = RunStopped(f"Cannot record replies in {self.recordings.path}: {error}.")
            raise self.stopped from None
        finally:
            caller.in_flight -= 1

    async def _dispatch_call(
        self, caller: Caller, path: str, request: Json, require_text: bool
    ) -> Json:
        if path == "embeddings":
            return await self._embeddings.get_reply(caller, request)
        if self._chat is None:
            raise CallFailed("the verbatim track has no chat model; pass --model", 400)
        return (await self._chat.get_reply(caller, path, request, require_text)).data

    def _is_upstream_delayed(self, path: str, started: float) -> bool:
        """Whether retries or a slow provider explain a caller's own timeout."""
        service = self._embeddings if path == "embeddings" else self._chat
        is_retrying = service and service.upstream and service.upstream.last_failure_time > started
        return bool(is_retrying) or time.monotonic() - started > self._timeout_s / 2

    def _record_check(
        self,
        kind: Literal["chat", "embedding"],
        upstream: Upstream,
        started: float,
        usage: Usage | None,
    ) -> Call:
        dollars = upstream.calculate_price(usage)
        call = Call(kind, started, upstream.last_reply_seconds, usage, dollars)
        self._check_caller.calls.append(call)
        return call

    async def _start_server(self) -> str:
        models = self.models
        effort = models.reasoning_effort or DEFAULT_REASONING_EFFORT
        upstream = self._create_upstream(models.chat, models.chat_url)
        self._chat = ChatService(upstream, self.recordings, effort) if upstream else None
        upstream = self._create_upstream(models.embedding, models.embedding_url)
        self._embeddings = EmbeddingService(models.embedding, upstream, self.recordings)
        return await self._http.start_listening()

    async def _stop_server(self) -> None:
        await self._http.close()
        await _cancel_other_tasks()
        await self._embeddings.close()
        if self._chat:
            await self._chat.upstream.close()

    def _create_upstream(self, model: str | None, url: str | None) -> Upstream | None:
        if model is None or url is None:
            return None
        return Upstream(model, url, self.models.get_api_key(url), self.spending, self._timeout_s)


async def _cancel_other_tasks() -> None:
    others = asyncio.all_tasks() - {asyncio.current_task()}
    for task in others:
        task.cancel()
    await asyncio.gather(*others, return_exceptions=True)
