import re
import struct
from base64 import b64encode
from datetime import date, timedelta

import pytest

from afterfold.conformance.suite import AT
from afterfold_adapters import Event, Signal
from afterfold_adapters.baselines.openclaw import SPEC
from afterfold_adapters.baselines.openclaw.index import Chunk, Index, split_text
from support.frameworks import ModelSuite, delete_recordings
from support.upstream import get_prompt

DAY = timedelta(days=1)


def build_reply(request):
    """Saves each line that holds a value like heron-2209; a line with "always" is lasting."""
    conversation = get_prompt(request).partition("<conversation>")[2]
    lines = [line for line in conversation.splitlines() if re.search(r"[A-Za-z]-\d{2,}\b", line)]
    lasting = [line for line in lines if "always" in line]
    return {"daily": [line for line in lines if line not in lasting], "lasting": lasting}


def add_then_signal(driver, text, kind, at=AT):
    driver.worker.add([Event("user", text, at)])
    driver.worker.signal(Signal(kind, at))


def start_session(driver, at):
    driver.worker.signal(Signal("session_start", at))
    return driver.worker.standing_text(at=at)


class TestModel(ModelSuite):
    backend = "openclaw"
    build_reply = staticmethod(build_reply)

    @pytest.mark.framework
    def test_leaves_no_process_or_port(self, pool, models):
        super().test_leaves_no_process_or_port(models)

    def test_calls_the_model_once_per_compaction_or_session_end(self, driver):
        call_counts = []
        for kind in "rewind", "compaction", "session_end":
            add_then_signal(driver, f"Before the {kind}: rail-1001.", kind)
            call_counts.append(
                sum(call.kind == "chat" for call in driver.worker.caller.take_calls())
            )
        driver.send_signal("compaction")
        assert call_counts == [0, 1, 1]
        assert driver.worker.caller.calls == []
        assert driver.worker.contents()[0].count("rail-1001") == 3

    def test_session_starts_with_rules_and_two_days_of_notes(self, driver):
        for _ in range(2):
            add_then_signal(driver, "We always deploy to rail-1000.", "session_end")
        for day in 1, 2, 3:
            add_then_signal(
                driver, f"Used rail-100{day}. {'x' * 1200} far-9999", "session_end", AT + day * DAY
            )
        text = start_session(driver, AT + 3 * DAY)
        assert re.findall(r"[a-z]+-\d{4}", text) == ["rail-1000", "rail-1003", "rail-1002"]

    @pytest.mark.parametrize(
        "reply",
        ['```json\n{"daily": ["rail-1001"]}\n```', {"daily": "rail-1001", "lasting": None}],
    )
    def test_reads_a_loosely_formed_reply(self, driver, upstream, monkeypatch, reply):
        delete_recordings()
        monkeypatch.setattr(upstream, "generate_reply", lambda request: reply)
        add_then_signal(driver, "Anything.", "compaction")
        assert driver.worker.contents() == ["- rail-1001"]


class FixedCosineGateway:
    """A gateway that embeds each text at a given cosine to every query."""

    embedding_dimensions = 2

    def __init__(self, cosines):
        self.cosines, self.embedded = cosines, []

    def post(self, path, request):
        self.embedded += request["input"]
        cosines = [self.cosines.get(text, 1.0) for text in request["input"]]
        vectors = [struct.pack("<2f", c, (1 - c * c) ** 0.5) for c in cosines]
        return {"data": [{"embedding": b64encode(vector)} for vector in vectors]}


def search_texts(cosines, query="question", days=None):
    index = Index(FixedCosineGateway(cosines))
    index.replace_chunks([Chunk(text, (days or {}).get(text)) for text in cosines])
    return [chunk.text for chunk in index.search_chunks(query, AT, SPEC.options["min_score"])]


def test_vector_only_hit_needs_a_cosine_of_half():
    assert search_texts({"low": 0.49, "enough": 0.51, "high": 0.9}) == ["high", "enough"]


def test_keyword_match_outranks_a_higher_cosine():
    assert search_texts({"near": 0.7, "cache": 0.6, "far": 0.1}, "the cache") == ["cache", "near"]


def test_keyword_matches_below_the_minimum_stay_only_when_nothing_is_better():
    assert search_texts({"cache": 0.1, "far": 0.2}, "the cache") == ["cache"]
    assert search_texts({"cache": 0.1, "near": 0.9}, "the cache") == ["near"]


def test_a_daily_note_counts_half_after_thirty_days_and_memory_md_does_not_age():
    cosines = {"month": 0.99, "week": 0.9, "lasting": 0.8}
    days = {"month": date(2024, 2, 13), "week": date(2024, 3, 7)}
    assert search_texts(cosines, days=days) == ["lasting", "week"]


def test_near_duplicate_ranks_below_a_different_note():
    cosines = {"a b c d e": 0.9, "a b c d e f": 0.89, "x y z": 0.86, "far": 0.1}
    assert search_texts(cosines) == ["a b c d e", "x y z", "a b c d e f"]


def test_only_changed_chunks_are_embedded_again():
    gateway = FixedCosineGateway({})
    index = Index(gateway)
    for last in "two", "two and three":
        index.replace_chunks([Chunk("one", None), Chunk(last, None)])
    assert gateway.embedded == ["one", "two", "two and three"]
    assert {chunk.text for chunk in index.search_chunks("two", AT, 0)} == {"one", "two and three"}


def test_chunks_overlap_by_whole_lines_and_lose_nothing():
    lines = [f"{n:099}" for n in range(40)]
    chunks = [chunk.splitlines() for chunk in split_text("\n".join(lines))]
    assert chunks == [lines[:16], lines[13:29], lines[26:]]
    assert list(map(len, split_text("x" * 4000))) == [1600, 1600, 800]


def test_it_is_skipped_without_a_model():
    assert "--model" in SPEC.get_skip_reason("verbatim", SPEC.options)
    assert SPEC.get_skip_reason("model", SPEC.options) is None
