from random import Random

import pytest
from msgspec.structs import replace

from afterfold.compaction import CompactionConfig, create_strategy
from afterfold.compaction.cut import PLACEHOLDER, list_items
from afterfold.ledger import Settings, prepare_compaction, project_context
from afterfold.replay.playback import Playback
from afterfold.replay.timeline import build_timeline
from afterfold_adapters import Signal
from afterfold_scenarios.schema import (
    Assistant,
    Call,
    Compact,
    NewSession,
    Script,
    Unanswerable,
    User,
)

CONFIG = CompactionConfig(300, Settings(reserve_tokens=100, keep_recent_tokens=50))
MESSAGES = [User(1, letter * 400) for letter in "abcd"]  # 100 tokens each


def make_script(*steps):
    return Script("s", "1", 0, (NewSession(0), *steps, Unanswerable(2, "p", "?")))


def make_call(path, tokens=50, tool="read"):
    return Assistant(1, calls=(Call(tool, {"path": path}, path * 4 * tokens),))


def play_script(script, **changes):
    """Return the steps that compacted, the summary requests, and the context at the end."""
    requests = []

    def summarise(request):
        requests.append(request)
        return f"S{len(requests)}"

    timeline = build_timeline(script, replace(CONFIG, **changes), summarise)
    signals = [(step, event) for step, event in timeline.events if isinstance(event, Signal)]
    assert [step for step, signal in signals if signal.kind == "compaction"] == timeline.compactions
    ((_, event),) = timeline.probe_events
    return timeline.compactions, requests, event.context


def list_texts(context, role):
    return [passage.text.split("\n")[-1] for passage in context.recent if passage.role == role]


def test_pi_is_the_default_and_keeps_the_newest_tokens():
    compactions, _, context = play_script(make_script(*MESSAGES))
    assert (compactions, list_texts(context, "user")) == ([4], ["c" * 400, "d" * 400])


@pytest.mark.parametrize("strategy", ["pi", "codex,user_tokens=1"])
def test_full_context_recorded_and_disabled_scripts_never_compact(strategy):
    script = make_script(*MESSAGES)
    assert play_script(script, strategy=strategy)[0] == [4]
    assert play_script(script, strategy=strategy, keeps_everything=True)[0] == []
    assert play_script(script, strategy=strategy, settings=Settings(enabled=False))[0] == []
    assert play_script(replace(script, auto_compact=False), strategy=strategy)[0] == []


def test_pi_cuts_token_counts_where_it_cuts_a_ledger():
    random, cut_count = Random(0), 0
    for _ in range(200):
        choices = [User(1, "u" * random.randrange(1, 200)), make_call("a", random.randrange(120))]
        steps = [*random.choices(choices, k=random.randrange(12)), random.choice(choices)]
        script = make_script(*steps, User(1, "u"))
        session = Playback(script, CONFIG, lambda _: "S").play().session
        items = list_items(session.context())
        cut = create_strategy("pi").select_cut(items, 0, CONFIG)
        projection = project_context(session.ledger, session.ledger.leaf)
        expected = prepare_compaction(projection, CONFIG.settings)
        assert bool(cut) == bool(expected)
        if cut:
            cut_count += 1
            removed_count = len(expected.history + expected.prefix) + bool(projection.compaction)
            assert cut.first_kept == removed_count
    assert cut_count > 100


@pytest.mark.parametrize("name", ["pi", "claude-code", "codex,user_tokens=9", "masking"])
def test_instructions_reach_every_summary_with_a_manual_focus(name):
    script = make_script(*MESSAGES, make_call("a", 60), Compact(1, "ports"))
    strategy = f"{name},threshold=280,instructions=Keep a=1, b=2"
    _, requests, _ = play_script(script, strategy=strategy)
    assert requests[0].focus == "Keep a=1, b=2"
    assert requests[-1].focus == "Keep a=1, b=2\nports"


def test_default_thresholds():
    def get_threshold(name, window):
        return create_strategy(name).get_threshold(CompactionConfig(window, Settings()))

    assert get_threshold("claude-code", 200_000) == 167_000
    assert get_threshold("codex", 272_000) == 244_800
    assert get_threshold("pi", 65_536) == get_threshold("masking", 65_536) == 49_152


def test_claude_code_keeps_the_last_round_and_names_changed_files_first():
    steps = [User(1, "task"), make_call("a", tool="edit"), *map(make_call, "bcd")]
    strategy = "claude-code,threshold=200,files=3"
    compactions, (request,), context = play_script(make_script(*steps), strategy=strategy)
    assert (compactions, len(request.messages)) == ([5], 7)
    assert context.summaries[0].text == "S1\n\n<recent-files>\na\nd\nc\n</recent-files>"
    assert (list_texts(context, "user"), list_texts(context, "tool")) == ([], ["d" * 200])


def test_claude_code_restores_small_files_at_each_compaction():
    steps = [make_call("a", 20), make_call("b", 200), make_call("c", 200)]
    strategy = "claude-code,threshold=200,rounds=0,file_tokens=20"
    compactions, requests, context = play_script(make_script(*steps), strategy=strategy)
    assert (compactions, requests[1].previous_summary[:2]) == ([2, 3], "S1")
    assert [passage.text for passage in context.recent] == ["[tool read: a]\n" + "a" * 80]


def test_codex_keeps_the_newest_user_messages_and_truncates_the_oldest():
    steps = [*MESSAGES[:2], make_call("x", 80), User(1, "c" * 40), make_call("y", 200)]
    strategy = "codex,user_tokens=130"
    compactions, requests, context = play_script(make_script(*steps), strategy=strategy)
    assert (compactions, requests[1].previous_summary) == ([3, 5], "S1")
    assert [passage.text for passage in context.recent] == ["a" * 80, "b" * 400, "c" * 40]
    assert [passage.text for passage in context.summaries] == ["S2"]


def test_masking_replaces_old_results_without_a_summary():
    script = make_script(User(1, "task"), *map(make_call, "abcd"))
    compactions, requests, context = play_script(script, strategy="masking,results=2,min_tokens=9")
    assert (compactions, requests, list_texts(context, "user")) == ([5], [], ["task"])
    assert list_texts(context, "tool") == [PLACEHOLDER, PLACEHOLDER, "c" * 200, "d" * 200]
    assert len(list_texts(context, "assistant")) == 4


@pytest.mark.parametrize(("min_tokens", "expected"), [(0, [2, 3, 4]), (80, [3])])
def test_masking_at_every_turn_waits_for_min_tokens(min_tokens, expected):
    strategy = f"masking,threshold=0,results=1,min_tokens={min_tokens}"
    assert play_script(make_script(*map(make_call, "abcd")), strategy=strategy)[0] == expected


def test_masking_falls_back_to_pi_when_nothing_can_be_masked():
    script = make_script(*MESSAGES)
    assert play_script(script, strategy="masking")[:2] == play_script(script)[:2]
