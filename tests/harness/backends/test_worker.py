from datetime import UTC, datetime

import pytest

from afterfold.backends.selection import choose_backends
from afterfold.backends.worker import BackendError, Worker
from afterfold.gateway.calls import Caller
from afterfold_adapters import Endpoint, Event, Signal

AT = datetime(2025, 1, 6, tzinfo=UTC)
MINIMAL_BACKEND = """
class Minimal:
    def __init__(self, setup):
        self.texts = []

    def add(self, events):
        self.texts += [event.text for event in events]

    def search(self, query, limit):
        return query if query == "str" else self.texts[:limit]
"""


def test_backend_with_only_add_and_search_gets_the_defaults(tmp_path, monkeypatch):
    (tmp_path / "minimal.py").write_text(MINIMAL_BACKEND)
    monkeypatch.chdir(tmp_path)
    (backend,) = choose_backends(["minimal:Minimal"])
    worker = Worker(backend, None, "verbatim", Endpoint("", "", None, "", 0), Caller())
    try:
        worker.open(AT)
        worker.add([Event("user", "a", AT), Event("user", "b", AT)])
        worker.signal(Signal("compaction", AT))
        worker.settle()
        with pytest.raises(BackendError, match=r"search\(\) must return a list of str, not str"):
            worker.search("str", 1)
        assert worker.search("any", 1) == ["a"]
        assert (worker.standing_text(), worker.notes()) == ("", [])
        assert (worker.contents(), worker.count()) == (None, None)
    finally:
        worker.stop()
