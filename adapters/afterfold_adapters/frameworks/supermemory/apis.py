"""One namespace, through either generation of the API, each with its own official SDK."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import httpx

from afterfold_adapters.frameworks.supermemory import KEY_VARIABLE

MAX_PAGE_SIZE = 100
"""For searches and listings."""


class DocumentStatus(NamedTuple):
    status: str
    dreaming: str


class V5:
    """/ns/{namespace}/..., through SDK 5."""

    def __init__(self, url: str, key: str, namespace: str) -> None:
        import supermemory  # after `choose_api` has selected the SDK

        self.client = supermemory.Supermemory(base_url=url, api_key=key)
        # A write that failed may still have been stored, so it is not sent again.
        self.writer = self.client.with_options(max_retries=0)
        self.namespace, self.not_found_error = namespace, supermemory.NotFoundError

    def add_documents(self, dated_texts: Sequence[tuple[str, str]], task_type: str) -> Any:
        documents = [{"content": text, "date": date} for text, date in dated_texts]
        return self.writer.documents.batch_add(
            self.namespace, documents=documents, task_type=task_type, dreaming="instant"
        ).results

    def get_status(self, document: str) -> DocumentStatus:
        system = self.client.documents.get(self.namespace, document).system
        return DocumentStatus(system.status, system.dreaming_status)

    def search(self, query: str, mode: str, limit: int) -> Any:
        return self.client.search(
            self.namespace, query=query, search_mode=mode, limit=limit
        ).results

    def get_profile(self) -> list[str]:
        profile = self.client.profile(self.namespace).profile
        return [item.memory for item in [*profile.static, *profile.dynamic]]

    def list_memories(self) -> list[str] | None:
        return [item.memory for item in self._list_all("memories")]

    def list_chunks(self) -> list[str] | None:
        return [item.content for item in self._list_all("chunks")]

    def delete_namespace(self) -> None:
        with suppress(self.not_found_error):
            self.client.namespaces.delete(self.namespace)

    def _list_all(self, kind: str) -> list[Any]:
        items: list[Any] = []
        for page in count(1):
            listing = self.client.list(self.namespace, kind, page=page, limit=MAX_PAGE_SIZE)
            items += getattr(listing, kind)
            if page >= listing.pagination.total_pages:
                break
        return items


class V4(V5):
    """/v3 and /v4, through SDK 3. A namespace is a container tag there."""

    def __init__(self, url: str, key: str, namespace: str) -> None:
        super().__init__(url, key, namespace)
        self._memories: dict[str, list[str]] = {}

    def add_documents(self, dated_texts: Sequence[tuple[str, str]], task_type: str) -> Any:
        documents = [{"content": text, "document_date": date} for text, date in dated_texts]
        return self.writer.documents.batch_add(
            container_tag=self.namespace,
            documents=documents,
            task_type=task_type,
            dreaming="instant",
        ).results

    def get_status(self, document: str) -> DocumentStatus:
        response = self.client.documents.get(document)
        if response.memories is not None:
            self._memories[document] = [item.memory for item in response.memories]
        return DocumentStatus(response.status, response.dreaming_status or "done")

    def search(self, query: str, mode: str, limit: int) -> Any:
        return self.client.search.memories(
            container_tag=self.namespace, q=query, search_mode=mode, limit=limit
        ).results

    def get_profile(self) -> list[str]:
        profile = self.client.profile(container_tag=self.namespace).profile
        return [*(profile.static or []), *(profile.dynamic or [])]

    def list_memories(self) -> list[str] | None:
        """This SDK lists none, but a server may report them with each document."""
        reported = [text for texts in self._memories.values() for text in texts]
        return reported if self._memories else None

    def list_chunks(self) -> list[str] | None:
        return None

    def delete_namespace(self) -> None:
        with suppress(self.not_found_error):
            self.client.documents.delete_bulk(container_tags=[self.namespace])
        with suppress(self.not_found_error):
            self.client.delete(f"/v3/container-tags/{self.namespace}", cast_to=object)


def choose_api(url: str, key: str, namespace: str) -> type[V5]:
    """Return the API class for the server at `url`, and put the matching SDK on `sys.path`.

    Raises:
        PermissionError: The server refused `key`.
    """
    reply = httpx.post(
        f"{url.rstrip('/')}/ns/{namespace}/list/documents",
        json={},
        headers={"Authorization": f"Bearer {key}"},
        timeout=60,
    )
    if reply.status_code == 401:
        raise PermissionError(f"{url} refused the key. Check {KEY_VARIABLE}.")
    if int(version("supermemory").partition(".")[0]) < 5:
        return V4
    if reply.status_code in (404, 405):
        sys.path.insert(0, str(Path(sys.prefix) / "older-sdk"))
        return V4
    reply.raise_for_status()
    return V5
