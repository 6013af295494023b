"""The worker process: calls a backend's methods at the harness's request.

This file is run by path, in an environment that may hold neither afterfold nor its dependencies.
"""

import hashlib
import importlib
import importlib.util
import signal
import sys
import time
import traceback
from contextlib import ExitStack
from importlib.machinery import ExtensionFileLoader, SourceFileLoader
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any


class SourceHasher:
    """Hashes modules as they are imported, since their files may be edited during the run."""

    def __init__(self) -> None:
        self.packages = {"afterfold_adapters"}
        """Other packages are hashed only if they are not installed in the environment."""
        self.hashes: dict[str, str] = {}
        self._wrap_loader(SourceFileLoader)
        self._wrap_loader(ExtensionFileLoader)

    def _wrap_loader(self, loader_type: Any) -> None:
        original = loader_type.exec_module

        def exec_module(loader: Any, module: object) -> None:
            is_installed = str(loader.path).startswith((sys.prefix, sys.base_prefix))
            if loader.name.partition(".")[0] in self.packages or not is_installed:
                self.hashes[loader.name] = hashlib.sha256(loader.get_data(loader.path)).hexdigest()
            original(loader, module)

        loader_type.exec_module = exec_module


class Host:
    """Holds the backend. Each method serves the `Worker` method of the same name."""

    def __init__(self, shared: ExitStack, sources: SourceHasher) -> None:
        self.shared, self.sources = shared, sources
        self.backend: Any = None
        self.clock: Any = None

    def start(self, target: str, setup: object, follow_clock: bool) -> None:
        module, _, name = target.partition(":")
        self.sources.packages.add(module.partition(".")[0])
        self.backend_class = getattr(importlib.import_module(module), name)
        if hasattr(self.backend_class, "serve"):
            self.shared.enter_context(self.backend_class.serve(setup))
        self.shared.callback(self.close)
        if follow_clock:
            # time_machine imports pytest if it is installed, which triples a worker's start-up.
            is_pytest_hidden = sys.modules.setdefault("pytest", None) is None  # type: ignore[arg-type]
            import time_machine

            if is_pytest_hidden:
                del sys.modules["pytest"]
            travel = time_machine.travel(time.time(), tick=False)
            self.clock = self.shared.enter_context(travel)

    def open(self, setup: object) -> None:
        self.backend = self.backend_class(setup)

    def close(self) -> None:
        backend, self.backend = self.backend, None
        if hasattr(backend, "close"):
            backend.close()

    def get_source_hashes(self) -> dict[str, str]:
        return self.sources.hashes

    def is_metered(self) -> bool:
        return bool(getattr(self.backend, "is_metered", True))

    def describe_tools(self) -> tuple[bool, str]:
        text = self.backend.tool_definitions() if hasattr(self.backend, "tool_definitions") else ""
        searches_by_tool = bool(getattr(self.backend, "searches_by_tool", False))
        return searches_by_tool, _validate_texts("tool_definitions", [text])[0]

    def add(self, events: object) -> None:
        self.backend.add(events)

    def search(self, query: str, limit: int) -> list[str]:
        return _validate_texts("search", self.backend.search(query, limit))

    # A class that does not subclass `MemoryBackend` may omit the remaining methods.

    def signal(self, signal: object) -> None:
        if hasattr(self.backend, "signal"):
            self.backend.signal(signal)

    def settle(self) -> None:
        if hasattr(self.backend, "settle"):
            self.backend.settle()

    def standing_text(self) -> str:
        text = self.backend.standing_text() if hasattr(self.backend, "standing_text") else ""
        return _validate_texts("standing_text", [text])[0]

    def contents(self) -> list[str] | None:
        texts = self.backend.contents() if hasattr(self.backend, "contents") else None
        return None if texts is None else _validate_texts("contents", texts)

    def count(self) -> int | None:
        count = self.backend.count() if hasattr(self.backend, "count") else None
        return None if count is None else int(count)

    def notes(self) -> list[str]:
        texts = self.backend.notes() if hasattr(self.backend, "notes") else None
        return [] if texts is None else _validate_texts("notes", texts)


def _validate_texts(method: str, result: Any) -> list[str]:
    """Return `result` as plain `str`s: the harness may be unable to unpickle a subclass."""
    if result is None or isinstance(result, str):
        raise TypeError(f"{method}() must return a list of str, not {type(result).__name__}")
    texts = list(result)
    for text in texts:
        if not isinstance(text, str):
            raise TypeError(f"{method}() must return text, not {type(text).__name__}")
    return [_replace_surrogates(str(text)) for text in texts]


def _replace_surrogates(text: str) -> str:
    """Replace each lone surrogate, which UTF-8 and so the run directory cannot hold."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _import_adapters(directory: Path) -> None:
    """Import by path: the parent directory holds packages that must stay off `sys.path`."""
    spec = importlib.util.spec_from_file_location(directory.name, directory / "__init__.py")
    assert spec and spec.loader
    sys.modules[directory.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)


def _handle_sigterm(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    sys.exit(143)


def main() -> None:
    descriptor, adapters, *search_path = sys.argv[1:]
    sys.path[:0] = search_path
    sources = SourceHasher()
    _import_adapters(Path(adapters))
    signal.signal(signal.SIGTERM, _handle_sigterm)
    with Connection(int(descriptor)) as harness, ExitStack() as shared:
        host = Host(shared, sources)
        while True:
            try:
                method, arguments, at = harness.recv()
            except (EOFError, ConnectionError):
                signal.signal(signal.SIGTERM, signal.SIG_IGN)  # let the clean-up finish
                return
            started, result, error = time.monotonic(), None, None
            try:
                if host.clock and at:
                    host.clock.move_to(at.timestamp())
                result = getattr(host, method)(*arguments)
            except Exception as raised:
                traceback.print_exc()
                error = _replace_surrogates(f"{type(raised).__name__}: {raised}")
            harness.send((result, error, (started, time.monotonic())))


if __name__ == "__main__":
    main()
