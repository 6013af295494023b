"""Applies a function to files in several processes, when that is safe and saves time."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from afterfold.errors import RunStopped

T = TypeVar("T")

MIN_BYTES_PER_PROCESS = 8_000_000

_MAX_PROCESS_COUNT = 8
_CHUNKS_PER_PROCESS = 16

_inherited: list[Callable[[Path], Any]] = []
"""In a child process, the function to apply. It is inherited, so it need not be picklable."""


def map_files(function: Callable[[Path], T], paths: Sequence[Path]) -> Iterator[T]:
    """Yield `function` of each path, in order. Its results must be picklable.

    Raises:
        RunStopped: A child process was killed.
    """
    process_count = _choose_process_count(paths)
    if process_count < 2:
        yield from map(function, paths)
        return
    import multiprocessing
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    context = multiprocessing.get_context("fork")
    pool = ProcessPoolExecutor(process_count, context, _inherited.append, (function,))
    chunk_size = max(1, len(paths) // (process_count * _CHUNKS_PER_PROCESS))
    try:
        yield from pool.map(_call_inherited, paths, chunksize=chunk_size)
    except BrokenProcessPool:
        raise RunStopped("A process that read transcripts was killed. Is memory short?") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _call_inherited(path: Path) -> Any:
    return _inherited[0](path)


def _choose_process_count(paths: Sequence[Path]) -> int:
    # Forking copies other threads' locks in a held state, and spawning imports `__main__` again.
    if not hasattr(os, "fork") or threading.active_count() > 1:
        return 1
    total_bytes = 0
    for path in paths:
        with suppress(OSError):
            total_bytes += path.stat().st_size
    has_affinity = hasattr(os, "sched_getaffinity")
    core_count = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
    return min(core_count, len(paths), total_bytes // MIN_BYTES_PER_PROCESS, _MAX_PROCESS_COUNT)
