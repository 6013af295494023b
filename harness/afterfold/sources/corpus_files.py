"""The list of public transcripts, and their download into the cache."""

import csv
import hashlib
import logging
import os
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote, urlsplit

import msgspec
from msgspec import Struct, field

from afterfold.errors import InputError, translate_os_errors
from afterfold.gateway.models import is_loopback
from afterfold.storage.atomic import write_files
from afterfold_scenarios.cache import get_cache_directory

DEFAULT_BASE_URL = "https://raw.githubusercontent.com"
BASE_URL_VARIABLE = "AFTERFOLD_CORPUS_URL"
TIMEOUT_SECONDS = 20

logger = logging.getLogger(__name__)


class DownloadError(Exception):
    """A file is unavailable, or its content is not what the list describes."""


class CorpusFile(Struct, frozen=True):
    """One row of `corpus.tsv`."""

    repository: str
    commit: str
    path: str
    sha256: str
    size: int = field(name="bytes")
    compactions: int

    @property
    def name(self) -> str:
        return f"{self.repository.partition('/')[2]}-{self.sha256[:8]}"

    @property
    def cache_path(self) -> Path:
        return get_cache_directory() / "corpus" / f"{self.sha256}.jsonl"

    def matches_content(self, content: bytes) -> bool:
        return hashlib.sha256(content).hexdigest() == self.sha256


def list_corpus_files() -> list[CorpusFile]:
    """Return the rows of the shipped list."""
    table = files("afterfold_scenarios.datasets").joinpath("corpus.tsv").read_text("utf-8")
    rows = list(csv.DictReader(table.splitlines(), delimiter="\t"))
    return msgspec.convert(rows, list[CorpusFile], strict=False)


def get_base_url() -> str:
    """Return the URL that serves `REPOSITORY/COMMIT/PATH`.

    Raises:
        InputError: `BASE_URL_VARIABLE` is not an HTTP or HTTPS URL.
    """
    url = os.environ.get(BASE_URL_VARIABLE) or DEFAULT_BASE_URL
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url.rstrip("/")
    raise InputError(f"{BASE_URL_VARIABLE} must be an http:// or https:// URL.")


def fetch_file(file: CorpusFile, base_url: str) -> None:
    """Make sure that `file.cache_path` holds the file, and download it if it does not.

    Raises:
        DownloadError: The request failed, or the content has another hash.
        InputError: The cache cannot be written.
    """
    with suppress(OSError):
        if file.matches_content(file.cache_path.read_bytes()):
            return
    content = _download_bytes(
        f"{base_url}/{file.repository}/{file.commit}/{quote(file.path)}", file.size
    )
    if not file.matches_content(content):
        raise DownloadError("its SHA-256 differs from the listed one")
    with translate_os_errors("write", file.cache_path):
        write_files({file.cache_path: content})


def _download_bytes(url: str, size: int) -> bytes:
    from http.client import HTTPException
    from urllib.error import HTTPError
    from urllib.request import ProxyHandler, build_opener

    logger.info("Downloading %s", url)
    opener = build_opener(ProxyHandler({} if is_loopback(url) else None))
    try:
        with opener.open(url, timeout=TIMEOUT_SECONDS) as response:
            return bytes(response.read(size + 1))
    except HTTPError as error:
        error.close()
        raise DownloadError(f"HTTP status {error.code}") from None
    except (OSError, HTTPException, ValueError) as error:
        raise DownloadError(str(getattr(error, "reason", error))) from None
