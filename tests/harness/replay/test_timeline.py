import pytest

from afterfold.replay.summaries import replay_summaries
from afterfold.replay.timeline import ProbeEvent, build_timeline
from afterfold_adapters import Signal
from afterfold_scenarios.catalog import SCENARIOS
from afterfold_scenarios.schema import Assistant, User
from support.scripts import DEFAULTS


@pytest.fixture(scope="module")
def timeline():
    return build_timeline(SCENARIOS["login-fix"].generate(0), DEFAULTS)


def test_every_message_is_sent_once_and_before_it_can_leave_the_context(timeline):
    sent_count, signals = 0, []
    for index, event in timeline.events:
        if isinstance(event, list):
            sent_count += len(event)
            assert event[0].role != "tool"
        elif isinstance(event, ProbeEvent) or event.kind in ("rewind", "compaction"):
            turns = [
                s for s in timeline.script.steps[: index + 1] if isinstance(s, User | Assistant)
            ]
            assert sent_count == sum(1 + len(getattr(turn, "calls", ())) for turn in turns)
        if isinstance(event, Signal):
            signals.append(event.kind)
    assert signals.count("compaction") == len(timeline.compactions) >= 3
    assert (signals[0], signals[-1], "rewind" in signals) == ("session_start", "session_end", True)


def test_stored_summaries_are_replayed_in_order(timeline):
    stored = [summary.swapcase() for summary in timeline.summaries]
    rebuilt = build_timeline(timeline.script, DEFAULTS, replay_summaries(stored))
    assert (rebuilt.summaries, rebuilt.compactions) == (stored, timeline.compactions)
