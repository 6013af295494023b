"""Which models a run uses, and where they are served."""

import os
from functools import cache
from typing import Literal
from urllib.parse import urlsplit

from msgspec import Struct

from afterfold.errors import InputError, build_name_error

OPENAI_URL = "https://api.openai.com/v1"
LOCAL_EMBEDDING_MODEL = "Xenova/all-MiniLM-L6-v2"
REASONING_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
DEFAULT_REASONING_EFFORT = "none"


class Models(Struct, frozen=True):
    """The chat and embedding models, each with the base URL of its OpenAI-compatible server."""

    chat: str | None = None
    chat_url: str | None = None
    embedding: str = LOCAL_EMBEDDING_MODEL
    embedding_url: str | None = None
    """None for the local model."""
    reasoning_effort: str | None = None
    """For every chat call. None selects `DEFAULT_REASONING_EFFORT`."""

    @property
    def track(self) -> Literal["verbatim", "model"]:
        return "model" if self.chat else "verbatim"

    def get_api_key(self, url: str) -> str | None:
        """Return the key for the server at `url`. The chat key never goes to another server."""
        chat_key = os.environ.get("AFTERFOLD_API_KEY") or os.environ.get("OPENAI_API_KEY")
        if url == (self.chat_url or self.embedding_url):
            key = chat_key or os.environ.get("AFTERFOLD_EMBEDDING_API_KEY")
        else:
            key = os.environ.get("AFTERFOLD_EMBEDDING_API_KEY")
            key = key or (os.environ.get("OPENAI_API_KEY") if url == OPENAI_URL else None)
        return key.strip() if key else None


def choose_models(
    chat: str | None,
    base_url: str | None,
    embedding: str | None,
    embedding_url: str | None,
    reasoning_effort: str | None = None,
) -> Models:
    """Return the models that the command-line options select, with defaults filled in.

    Raises:
        InputError: An option is malformed, or requires another option.
    """
    is_hosted_embedding = embedding not in (None, LOCAL_EMBEDDING_MODEL)
    if base_url and not (chat or is_hosted_embedding):
        raise InputError("--base-url needs --model NAME, the chat model that it serves.")
    if embedding_url and not embedding:
        raise InputError("--embedding-url needs --embedding-model NAME.")
    if reasoning_effort and not chat:
        raise InputError("--reasoning-effort needs --model NAME.")
    if reasoning_effort and reasoning_effort not in REASONING_EFFORTS:
        raise build_name_error("reasoning effort", reasoning_effort, REASONING_EFFORTS)
    base_url = base_url or os.environ.get("OPENAI_BASE_URL") or OPENAI_URL
    embedding_url = embedding_url or (base_url if is_hosted_embedding else None)
    return Models(
        chat=chat or None,
        chat_url=validate_url(base_url) if chat else None,
        embedding=embedding or LOCAL_EMBEDDING_MODEL,
        embedding_url=validate_url(embedding_url) if embedding_url else None,
        reasoning_effort=(reasoning_effort or DEFAULT_REASONING_EFFORT) if chat else None,
    )


def validate_url(url: str) -> str:
    """Return `url` without a trailing slash.

    Raises:
        InputError: `url` is not an HTTP URL, or could contain a credential.
    """
    try:
        parts = urlsplit(url.strip())
        _ = parts.port
    except ValueError as error:
        raise InputError(f"A server's URL is malformed: {error}.") from None
    if "api-version=" in parts.query or "/openai/deployments/" in parts.path:
        raise InputError(
            f"Use Azure OpenAI's v1 API, https://{parts.hostname}/openai/v1, with the deployment"
            " name as the model name."
        )
    if parts.username or parts.password or parts.query:
        raise InputError(
            f"The URL of {parts.hostname} contains a password or a query, which the run directory"
            " would record. Put the key in an environment variable."
        )
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise InputError(f"'{url}' is not a URL. Write it like http://localhost:11434/v1.")
    return parts.geturl().rstrip("/")


@cache
def is_loopback(url: str) -> bool:
    """Return whether the host of `url` is this machine."""
    host = urlsplit(url).hostname or ""
    return host in ("localhost", "::1") or (host[:4] == "127." and host.replace(".", "").isdigit())
