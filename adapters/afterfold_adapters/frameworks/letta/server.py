"""Letta's REST server, in a thread of the worker so that its prompts show the script's time."""

import logging
import os
import secrets
import socket
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

from afterfold_adapters.services.postgres import postgres
from afterfold_adapters.services.process import HOST

_SCHEMA = Path(sys.prefix, "letta-schema.sql")
_STOP_TIMEOUT_S = 2


@contextmanager
def run_letta_server() -> Iterator[tuple[str, str]]:
    """Start the server, and yield its URL and password. It calls models at `OPENAI_BASE_URL`."""
    with postgres() as database, socket.socket() as listener:
        database.run("psql", "--set=ON_ERROR_STOP=1", "--file", str(_SCHEMA))
        password = secrets.token_hex(16)
        os.environ.update(
            LETTA_PG_URI=f"{database.url}?sslmode=disable",
            LETTA_DISABLE_SQLALCHEMY_POOLING="false",
            LETTA_SERVER_SECURE="true",
            LETTA_SERVER_PASSWORD=password,
        )
        listener.bind((HOST, 0))
        with _serve_in_thread(_load_application(), listener):
            yield f"http://{HOST}:{listener.getsockname()[1]}", password


def _load_application() -> Any:
    import nltk

    # Every start would fetch a sentence splitter, which only file uploads use.
    nltk.download = lambda *_, **__: False
    logging.disable(logging.INFO)
    # It warns of most queries.
    logging.getLogger("Letta.letta.orm.sqlalchemy_base").addFilter(
        lambda r: r.levelno > logging.WARNING
    )
    with patch("builtins.print"):  # it prints the password
        from letta.server.rest_api.app import app

    # Its use of its own deprecated fields would fill the log.
    warnings.simplefilter("ignore", DeprecationWarning)
    _fix_prompt_order()
    _support_frozen_clock()
    return app


def _fix_prompt_order() -> None:
    """Letta lists tools and blocks in arbitrary database order, so no prompt would recur."""
    from letta.orm import Agent
    from letta.schemas.memory import Memory

    load, get_blocks = Agent.to_pydantic_async, Memory._get_renderable_blocks

    async def load_sorted(*arguments: Any, **options: Any) -> Any:
        state = await load(*arguments, **options)
        state.tools.sort(key=lambda tool: tool.name)
        return state

    Agent.to_pydantic_async = load_sorted
    Memory._get_renderable_blocks = lambda self: sorted(get_blocks(self), key=lambda b: b.label)


def _support_frozen_clock() -> None:
    """Two saves of a row at one timestamp break Letta's compaction, so prompts keep growing."""
    from letta.orm import Base

    # SQLAlchemy expects the database to set an unchanged `updated_at`, and loads it lazily.
    for mapper in Base.registry.mappers:
        mapper.eager_defaults = True


@contextmanager
def _serve_in_thread(application: Any, listener: socket.socket) -> Iterator[None]:
    import uvicorn

    server = uvicorn.Server(uvicorn.Config(application, access_log=False))
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        while not server.started:
            thread.join(0.05)
            if not thread.is_alive():
                raise RuntimeError("Letta's server stopped before it was ready")
        yield
    finally:
        server.should_exit = True
        thread.join(_STOP_TIMEOUT_S)
