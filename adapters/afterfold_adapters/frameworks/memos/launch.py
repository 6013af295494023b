"""Runs MemOS's own REST application. Run by path, with the host and port as arguments."""

import gc
import json
import logging
import os
import secrets
import sys
from typing import Any


def _read_vectors_as_lists() -> None:
    """MemOS leaves pgvector's values as text, rejects them, and so finds nothing at all."""
    import psycopg2
    from psycopg2.extensions import new_type, register_type

    connection = psycopg2.connect(os.environ["DATABASE_URL"])
    cursor = connection.cursor()
    cursor.execute("SELECT 'vector'::regtype::oid")
    register_type(new_type(cursor.fetchone(), "vector", lambda text, _: text and json.loads(text)))
    connection.close()


def _require_key(app: Any, key: bytes) -> Any:
    """MemOS asks for no key, and can be told to read files, so keep other local users out."""
    from starlette.responses import Response

    async def authenticated_app(scope: Any, receive: Any, send: Any) -> None:
        header = dict(scope["headers"]).get(b"authorization", b"")
        handler = app if secrets.compare_digest(header, key) else Response(status_code=401)
        await handler(scope, receive, send)

    return authenticated_app


def main() -> None:
    import uvicorn

    logging.disable(logging.INFO)  # or it writes every request to a file, many times over
    _read_vectors_as_lists()

    from memos.api.server_api import app

    gc.freeze()  # its imports are large, and need not be scanned again and again
    authenticated_app = _require_key(app, os.environ["MEMOS_KEY"].encode())
    host, port = sys.argv[1:]
    uvicorn.run(
        authenticated_app, host=host, port=int(port), lifespan="off", ws="none", access_log=False
    )


if __name__ == "__main__":
    main()
