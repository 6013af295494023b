"""The public transcripts of the suite `real`."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Self

from afterfold.errors import InputError
from afterfold.sources.corpus_files import (
    BASE_URL_VARIABLE,
    CorpusFile,
    DownloadError,
    fetch_file,
    get_base_url,
    list_corpus_files,
)
from afterfold.sources.protocol import SourceOptions
from afterfold.sources.transcript import TranscriptSource
from afterfold.transcripts.discovery import read_transcript

_PARALLEL_DOWNLOADS = 8


class CorpusSource(TranscriptSource):
    """`-s real`: one source for each compacted transcript of the list that has a probe."""

    is_private = False

    @staticmethod
    def accepts_request(request: str) -> bool:
        return request == "real"

    @classmethod
    def load_sources(cls, requests: Sequence[str], options: SourceOptions) -> list[Self]:
        files = [file for file in list_corpus_files() if file.compactions]
        available, notices = _fetch_files(files)
        counted: set[Hashable] = set()
        sources = []
        for file in available:
            source = cls(read_transcript(file.cache_path), options.transcript_configs, counted)
            source.name, source.repository, source.notices = file.name, file.repository, ()
            if source.probe_count:
                sources.append(source)
        if not sources:
            hint = "Give a smaller --window."
            if not available:
                hint = f"Check the network, or set {BASE_URL_VARIABLE} to a mirror."
            raise InputError(" ".join(["The suite real has no probes.", *notices, hint]))
        probe_count = sum(source.probe_count for source in sources)
        total = f"Transcripts with probes: {len(sources)} of {len(files)}. Probes: {probe_count:,}."
        sources[0].notices = [total, *notices]
        return sources


def _fetch_files(files: list[CorpusFile]) -> tuple[list[CorpusFile], list[str]]:
    """Return the files that are now in the cache, and one notice for each cause of failure."""
    base_url = get_base_url()
    available, failures = [], defaultdict(list)
    pool = ThreadPoolExecutor(_PARALLEL_DOWNLOADS)
    try:
        for file, future in [(file, pool.submit(fetch_file, file, base_url)) for file in files]:
            try:
                future.result()
                available.append(file)
            except DownloadError as error:
                failures[str(error)].append(file.name)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return available, [
        f"Skipped {', '.join(names) if len(names) <= 3 else f'{len(names)} transcripts'}:"
        f" the download failed ({cause})."
        for cause, names in failures.items()
    ]
