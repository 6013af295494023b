"""Keeps the text of private sources from endpoints that the user did not name."""

from afterfold.errors import InputError
from afterfold.gateway.models import Models, is_loopback


def refuse_unnamed_endpoints(
    models: Models, base_url: str | None, embedding_url: str | None
) -> None:
    """Require `base_url` or `embedding_url` for each remote endpoint of `models`.

    Raises:
        InputError: A remote URL is a default, or came from the environment.
    """
    for option, url, explicit_url in (
        ("--base-url", models.chat_url, base_url),
        ("--embedding-url", models.embedding_url, embedding_url or base_url),
    ):
        if url and not explicit_url and not is_loopback(url):
            raise InputError(
                f"This would send text from your files to {url}. To allow it, add {option} {url}"
            )
