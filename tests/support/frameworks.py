"""What every real framework is put through. The chat model is scripted; nothing else is."""

import re
import signal
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

from afterfold.backends.environments import install_environment
from afterfold.backends.selection import choose_backends
from afterfold.conformance import Conformance
from afterfold.conformance.leaks import find_leaks
from afterfold.gateway.models import Models
from afterfold.paths import get_recordings_directory
from afterfold.runner.pool import open_worker_pool
from afterfold_scenarios.catalog import SCENARIOS
from support.scripts import build_three_sessions, run_cell
from support.upstream import CHAT, EMBEDDER, Upstream, get_prompt


def create_scripted_models(upstream):
    return Models(CHAT, upstream.url, EMBEDDER, upstream.url)


def delete_recordings():
    with closing(sqlite3.connect(get_recordings_directory() / "recordings.sqlite")) as database:
        database.executescript("DELETE FROM replies; DELETE FROM vectors;")


class VerbatimSuite(Conformance):
    """Subclass this for the `verbatim` track, with the real embedding model."""

    def test_scores_a_cell_with_no_chat_call(self, pool):
        files = run_cell(pool, self.backend, build_three_sessions())
        assert files.cell.status == "ok", files.cell.reason
        assert [probe.recalled for probe in files.probes] == [True] * 3
        assert [call for call in files.calls if call.kind == "chat"] == []


class ModelSuite(Conformance):
    """Subclass this for the `model` track, and write `build_reply`."""

    hang_timeout = 20
    """How long a framework may sit in its retries before a faulty cell is given up."""

    @staticmethod
    def build_reply(request):
        raise NotImplementedError

    @pytest.fixture(scope="class")
    @classmethod
    def upstream(cls):
        with Upstream(cls.build_reply) as upstream:
            yield upstream

    @pytest.fixture(scope="class")
    @classmethod
    def models(cls, upstream):
        return create_scripted_models(upstream)

    @pytest.mark.usefixtures("pool")
    def test_leaves_no_process_or_port(self, models):
        """The hardest ending only: the others start the same processes on the other track."""
        assert find_leaks(self.backend, models, signal.SIGKILL) == []

    def test_meters_every_call_and_replays_without_the_upstream(self, pool, upstream):
        assert pool.access.gateway.dimensions
        delete_recordings()
        upstream.log.clear()
        first = run_cell(pool, self.backend, build_three_sessions())
        assert first.cell.status == "ok", (first.cell.reason, first.log)
        assert [probe.recalled for probe in first.probes] == [True] * 3

        live = [call for call in first.calls if not call.replayed]
        assert sum(call.kind == "chat" for call in live) == len(upstream.chat_log) > 0
        assert sum(c.usage.input for c in live) == sum(e.input_tokens for e in upstream.log)
        assert sum(c.usage.output for c in live) == sum(e.output_tokens for e in upstream.log)
        # The gateway masks an ISO date; any other spelling of today would expire the recording.
        today = datetime.now(UTC)
        spelt = rf"({today:%b}\w* 0?{today.day}|\b0?{today.day} {today:%b})[a-z]*,? {today.year}"
        assert not [e for e in upstream.chat_log if re.search(spelt, get_prompt(e.request))]

        refused = []
        upstream.intercept = lambda handler: (
            refused.append(handler.request_json) or (handler.send_json({}, 400) or True)
        )
        try:
            with open_worker_pool(pool.access.models) as another:
                another.access.gateway.dimensions = pool.access.gateway.dimensions
                again = run_cell(another, self.backend, build_three_sessions())
        finally:
            upstream.intercept = lambda handler: False
        assert refused == []
        assert (again.probes, again.cell.spend) == (first.probes, first.cell.spend)

    @pytest.mark.parametrize(
        ("fault", "cause"),
        [("embeddings", "embedding call failed"), ("wrong keys", "wrong keys"), ("truncated",) * 2],
    )
    def test_a_model_fault_makes_the_cell_invalid(self, pool, upstream, fault, cause):
        assert pool.access.gateway.dimensions
        delete_recordings()
        upstream.fault = fault
        try:
            cell = run_cell(pool, self.backend, build_three_sessions(), self.hang_timeout).cell
        finally:
            upstream.fault = None
        assert cell.status == "invalid", cell.reason
        assert cause in cell.reason


def measure_model_usage(backend, build_reply, scenario="login-fix"):
    """The model calls and prompt tokens that a backend spends for 1,000 tokens written."""
    install_environment(choose_backends([backend])[0])
    with (
        Upstream(build_reply) as upstream,
        open_worker_pool(create_scripted_models(upstream)) as pool,
    ):
        cell = run_cell(pool, backend, SCENARIOS[scenario].generate(0)).cell
    assert cell.status == "ok", cell.reason
    thousands = cell.written_tokens / 1000
    return cell.spend.model_calls / thousands, cell.spend.model_input_tokens / thousands
