"""The conformance tests."""

import re
import signal
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Literal

import pytest

from afterfold.backends.environments import install_environment
from afterfold.backends.selection import choose_backends
from afterfold.backends.worker import Worker
from afterfold.conformance.leaks import find_leaks
from afterfold.gateway.models import Models
from afterfold.replay.check import CHECK_TIME, check_backend
from afterfold.replay.events import add_chunks
from afterfold.replay.memory import MeteredMemory
from afterfold.runner.pool import WorkerPool, open_worker_pool
from afterfold_adapters import Event, Signal, ToolCall

AT = datetime(2024, 3, 14, 10, 30, tzinfo=UTC)


class MemoryDriver:
    """Opens an empty memory in `worker`, and drives it as a cell would."""

    def __init__(self, worker: Worker) -> None:
        self.worker = worker
        worker.caller.take_calls()
        worker.open(AT)
        self.send_signal("session_start")

    def send_signal(self, kind: Literal["session_start", "compaction", "session_end"]) -> None:
        self.worker.signal(Signal(kind, AT))

    def add_events(self, *events: Event) -> None:
        self.worker.add(list(map(add_chunks, events)))

    def add_message(self, text: str) -> None:
        self.add_events(Event("user", text, AT), Event("assistant", "Noted.", AT))

    def retrieve_text(self, query: str) -> str:
        """Signal a compaction, and return the hits and the standing text joined."""
        self.send_signal("compaction")
        self.worker.settle(at=AT)
        hits = self.worker.search(query, 100, at=AT)
        return "\n".join([*hits, self.worker.standing_text(at=AT)])


class Conformance:
    backend: str
    """The backend under test, as a value of `-b`."""

    @pytest.fixture(scope="class")
    @classmethod
    def models(cls) -> Models:
        """The `verbatim` track. For `model`, override this with `Models(NAME, URL)`."""
        return Models()

    @pytest.fixture(scope="class")
    @classmethod
    def pool(cls, models: Models) -> Iterator[WorkerPool]:
        (backend,) = choose_backends([cls.backend])
        if reason := backend.spec.get_skip_reason(models.track, backend.options):
            pytest.skip(reason)
        install_environment(backend)
        with open_worker_pool(models) as pool:
            yield pool

    @pytest.fixture
    def worker(self, pool: WorkerPool) -> Iterator[Worker]:
        with pool.lease_worker(choose_backends([self.backend])[0]) as worker:
            yield worker
            print(worker.log)

    @pytest.fixture
    def driver(self, worker: Worker) -> MemoryDriver:
        return MemoryDriver(worker)

    def test_finds_what_was_written(self, worker: Worker) -> None:
        worker.caller.take_calls()
        memory = MeteredMemory(worker, CHECK_TIME, lambda: None)
        check_backend(memory)
        assert not any(call.fault for call in memory.calls)

    def test_isolates_cells(self, worker: Worker) -> None:
        first = MemoryDriver(worker)
        first.add_message("Remember that the payroll export runs on the server heron-2209.")
        assert "heron-2209" in first.retrieve_text("Which server runs the payroll export?")
        worker.close()
        second = MemoryDriver(worker)
        second.add_message("Remember that the invoice export runs on the server ibis-6617.")
        retrieved = second.retrieve_text(
            "Which server runs the payroll export or the invoice export?"
        )
        assert "ibis-6617" in retrieved
        assert "heron-2209" not in retrieved

    def test_keeps_tool_output(self, driver: MemoryDriver) -> None:
        call = ToolCall("call_1", "bash", {"command": "./release --status"})
        driver.add_events(
            Event("user", "Check on the release.", AT),
            Event("assistant", "", AT, (call,)),
            Event("tool", "The release candidate has the build id osprey-3864.", AT, (call,)),
            Event("user", "Remember that.", AT),
        )
        assert "osprey-3864" in driver.retrieve_text(
            "What is the build id of the release candidate?"
        )

    def test_dates_memories_by_the_event_not_the_run(self, driver: MemoryDriver) -> None:
        driver.add_message("Remember that the search index moved today to the server tern-5140.")
        retrieved = driver.retrieve_text("When did the search index move, and to which server?")
        assert "tern-5140" in retrieved
        assert not re.search(rf"(?<![\w-]){datetime.now(UTC).year}\b", retrieved)

    def test_keeps_chinese(self, driver: MemoryDriver) -> None:
        driver.add_message("記：備份伺服器的名稱是 egret-9053，放在台北機房。")
        retrieved = driver.retrieve_text("備份伺服器的名稱是什麼？")
        assert "egret-9053" in retrieved
        assert "備份伺服器" in retrieved

    def test_reaches_the_end_of_a_50_kb_message(self, driver: MemoryDriver) -> None:
        log = "".join(f"the worker finished a page of the {n % 7} queue\n" for n in range(1200))
        driver.add_message(f"{log}Remember that the archive job runs on the server crane-7726.")
        assert "crane-7726" in driver.retrieve_text("Which server runs the archive job?")

    def test_accepts_empty_input(self, driver: MemoryDriver) -> None:
        call = ToolCall("call_1", "bash", {"command": "true"})
        assert "stilt" not in driver.retrieve_text("Which server runs the mail relay?")
        driver.add_events(Event("user", "", AT), Event("assistant", "", AT))
        driver.add_events(Event("assistant", "", AT, (call,)), Event("tool", "", AT, (call,)))
        driver.add_message("Remember that the mail relay runs on the server stilt-4408.")
        assert "stilt-4408" in driver.retrieve_text("Which server runs the mail relay?")

    def test_is_searchable_as_soon_as_it_has_settled(self, driver: MemoryDriver) -> None:
        jobs = {"thumbnail": "avocet-1182", "ledger": "dunlin-7395", "sitemap": "godwit-2651"}
        for job, server in jobs.items():
            driver.add_message(f"Remember that the {job} job runs on the server {server}.")
        for job, server in reversed(jobs.items()):
            assert server in driver.retrieve_text(f"Which server runs the {job} job?")

    @pytest.mark.usefixtures("pool")
    @pytest.mark.parametrize("stop_signal", [None, signal.SIGINT, signal.SIGKILL], ids=str)
    def test_leaves_no_process_or_port(
        self, models: Models, stop_signal: signal.Signals | None
    ) -> None:
        assert find_leaks(self.backend, models, stop_signal) == []
