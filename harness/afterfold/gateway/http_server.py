"""The gateway's OpenAI-compatible HTTP interface."""

from collections.abc import Awaitable, Callable

import msgspec
from aiohttp import web

from afterfold.errors import RunStopped
from afterfold.gateway.calls import Caller, CallFailed, Json
from afterfold.gateway.models import Models
from afterfold.gateway.streams import encode_event_stream
from afterfold_scenarios.inputs import decode_json

MAX_REQUEST_BYTES = 64 * 2**20

_UNAUTHORIZED = "this gateway accepts only the tokens of its run"


class HttpServer:
    """Authenticates each request by its caller's token, and passes it to `serve_call`."""

    def __init__(
        self, models: Models, serve_call: Callable[[Caller, str, Json], Awaitable[Json]]
    ) -> None:
        self._models, self._serve_call = models, serve_call
        self._callers: dict[str, Caller] = {}

    def register_caller(self) -> Caller:
        """Return a new caller, whose token is accepted from now on."""
        caller = Caller()
        self._callers[f"Bearer {caller.token}"] = caller
        return caller

    async def start_listening(self) -> str:
        """Listen on a free loopback port, and return the base URL."""
        app = web.Application(client_max_size=MAX_REQUEST_BYTES)
        app.router.add_get("/v1/models", self._list_models)
        app.router.add_post("/v1/{path:chat/completions|responses|embeddings}", self._handle_post)
        self._runner = web.AppRunner(
            app, access_log=None, shutdown_timeout=0.1, handler_cancellation=True
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        return f"http://127.0.0.1:{self._runner.addresses[0][1]}/v1"

    async def close(self) -> None:
        await self._runner.cleanup()

    async def _list_models(self, http: web.Request) -> web.Response:
        if http.headers.get("Authorization") not in self._callers:
            return _create_error_response(401, _UNAUTHORIZED)
        names = filter(None, [self._models.chat, self._models.embedding])
        data = [{"id": n, "object": "model", "created": 0, "owned_by": "afterfold"} for n in names]
        return _create_response({"object": "list", "data": data})

    async def _handle_post(self, http: web.Request) -> web.Response:
        caller = self._callers.get(http.headers.get("Authorization", ""))
        if caller is None:
            return _create_error_response(401, _UNAUTHORIZED)
        try:
            request = decode_json(await http.read(), Json)
            reply = await self._serve_call(caller, http.match_info["path"], request)
        except (msgspec.DecodeError, RecursionError) as error:
            return _create_error_response(400, f"the request is not a JSON object: {error}")
        except CallFailed as error:
            return _create_error_response(error.status, str(error))
        except RunStopped as error:
            return _create_error_response(402, str(error))
        if request.get("stream") and "data" not in reply:
            body = encode_event_stream(reply, request)
            return web.Response(body=body, content_type="text/event-stream")
        return _create_response(reply)


def _create_response(data: Json, status: int = 200) -> web.Response:
    body = msgspec.json.encode(data)
    return web.Response(body=body, status=status, content_type="application/json")


def _create_error_response(status: int, message: str) -> web.Response:
    error = {"message": message, "type": "afterfold_gateway"}
    response = _create_response({"error": error}, status)
    # The gateway has already retried. OpenAI's clients obey this header.
    response.headers["x-should-retry"] = "false"
    return response
