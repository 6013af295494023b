"""A model server that answers at once, so that a gateway in front of it is all that is timed."""

import json
import sys

from aiohttp import web

MESSAGE = {"role": "assistant", "content": "Done."}
REPLY = {
    **{"id": "chatcmpl-1", "object": "chat.completion", "created": 1, "model": "instant"},
    "choices": [{"index": 0, "message": MESSAGE, "finish_reason": "stop"}],
    "usage": {"prompt_tokens": 2000, "completion_tokens": 2, "total_tokens": 2002},
}
BODY = json.dumps(REPLY).encode()


async def handle_chat(request):
    await request.read()
    return web.Response(body=BODY, content_type="application/json")


if __name__ == "__main__":
    app = web.Application()
    app.router.add_post("/v1/chat/completions", handle_chat)
    web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), access_log=None, print=None)
