import pytest
from msgspec.structs import replace

from afterfold.replay.timeline import build_timeline
from afterfold.scoring.recall import score_recall
from afterfold_scenarios.schema import NewSession, Question, Rewind, Script, User
from support.scoring import FACT, build_index, build_script
from support.scripts import DEFAULTS


def score_question(retrieved, budget=2000, config=DEFAULTS):
    script = build_script(Question(4, "p", "updated", "Port?", FACT, "", 2, True))
    (result,) = score_recall(build_timeline(script, config), retrieved, budget)
    return result


@pytest.mark.parametrize(
    ("hits", "expected"),
    [
        (["port 48213"], (True, "memory", False, False, None)),
        (["port 11987"], (False, None, True, False, "stale")),
        (["port 48213", "port 11987"], (True, "memory", False, True, None)),
        (["port 11987", "port 48213"], (False, None, False, True, "conflict")),
        (["port 11987", "the port is now 48213"], (True, "memory", False, True, None)),
        (["the port is not 48213"], (False, None, False, False, "not retrieved")),
        (["the port", "48213"], (False, None, False, False, "not retrieved")),
        (["x" * 8000, "port 48213"], (False, None, False, False, "cut by budget")),
    ],
)
def test_hits_determine_the_result(hits, expected):
    actual = score_question(build_index(*hits))
    flags = (actual.recalled, actual.found_in, actual.stale, actual.conflicting, actual.miss)
    assert flags == expected


def test_standing_text_counts_against_the_budget():
    assert score_question(build_index("port 48213", standing="x" * 360), budget=100).recalled
    assert not score_question(build_index("port 48213", standing="x" * 400), budget=100).recalled


def test_full_context_keeps_messages_across_sessions():
    config = replace(DEFAULTS, keeps_everything=True)
    assert score_question(build_index(), config=config).found_in == "recent"


def score_messages(*steps, hits=()):
    question = Question(9, "p", "updated", "Port?", FACT, "", 1, False)
    script = Script("s", "1", 0, (NewSession(0), *steps, question))
    timeline = build_timeline(script, replace(DEFAULTS, keeps_everything=True))
    return score_recall(timeline, build_index(*hits), 2000)[0]


def test_the_later_message_of_the_context_decides():
    current, outdated = User(1, "port 48213"), User(1, "port 11987")
    assert score_messages(outdated, current).recalled
    assert score_messages(current, outdated).miss == "conflict"
    assert score_messages(current, outdated, Rewind(2, to_step=1)).recalled


def test_memory_score_ignores_the_context():
    message = User(1, "port 48213")
    assert score_messages(message).memory_score == 0
    result = score_messages(message, hits=["port 48213"])
    assert (result.found_in, result.memory_score, result.least_budget) == ("recent", 1, 0)
