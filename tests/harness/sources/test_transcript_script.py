import pytest

import afterfold
from afterfold.compaction import CompactionConfig
from afterfold.ledger import Settings
from afterfold.replay.timeline import build_timeline
from afterfold.schema import Cell, CellKey, RetrievalLog
from afterfold.scoring.budget import RetrievalIndex
from afterfold.scoring.score import score_cell
from afterfold.sources.transcript_script import convert_transcript
from afterfold.summarisers import extractive
from afterfold.transcripts.discovery import read_transcript
from afterfold_scenarios.schema import Assistant, Edit
from support.transcripts import (
    PEAR,
    PLUM,
    SESSION,
    Compact,
    FileEdit,
    FileRead,
    Microcompact,
    Prompt,
    encode_claude_code,
    encode_pi,
    make_code,
    write_records,
)

LARGE_WINDOW = CompactionConfig(65_536, Settings())


def score_log(timeline, log, budget=2000):
    cell = Cell(CellKey("b", "s", 0, 1, 1, 1, budget), "verbatim", "ok", family="transcript")
    return score_cell(cell, timeline, RetrievalIndex(log)).probes, cell.cost


@pytest.fixture
def script(tmp_path):
    return convert_transcript(
        read_transcript(write_records(tmp_path / "s.jsonl", encode_pi(SESSION)))
    )


def convert_records(tmp_path, records, configs=()):
    return convert_transcript(
        read_transcript(write_records(tmp_path / "s.jsonl", records)), configs
    )


def get_queries(script):
    return [step.query for step in script.steps if isinstance(step, Edit)]


def test_probe_precedes_its_reread_or_else_its_edit(script):
    probes = [(n, step) for n, step in enumerate(script.steps) if isinstance(step, Edit)]
    following = [next(s for s in script.steps[n:] if isinstance(s, Assistant)) for n, _ in probes]
    assert [step.calls[0].tool for step in following] == ["read", "edit"]
    assert [probe.query for _, probe in probes] == [
        "pear.py\nRound the totals\nFirst the pears.",
        "plum.py\nRound the totals\nNow this:",
    ]
    assert [bool(probe.reread) for _, probe in probes] == [True, False]
    assert [len(probe.lines) for _, probe in probes] == [7, 4]
    assert script.steps[probes[1][1].evidence_step].calls[0].output == PLUM


@pytest.mark.parametrize(
    ("hit", "scores", "saved"),
    [
        (make_code("pear", 1), [1 / 7, 0], 0),
        (PEAR, [4 / 7, 0], 0),
        (PEAR + make_code("fig"), [1, 0], 1),
    ],
)
def test_reread_is_saved_when_all_its_probed_lines_are_recovered(script, hit, scores, saved):
    timeline = build_timeline(script, LARGE_WINDOW, extractive)
    collected = RetrievalLog([hit], {event.probe.id: [0] for _, event in timeline.probe_events})
    results, cost = score_log(timeline, collected)
    assert [result.score for result in results] == pytest.approx(scores)
    assert (cost.saved_rereads, cost.rereads) == (saved, 1 - saved)
    assert sum(result.reread_tokens for result in results) == cost.reread_tokens
    assert score_log(timeline, collected, 0)[0][0].score == 0


def test_text_that_returned_before_the_request_is_not_a_probe(tmp_path):
    actions = [
        *SESSION[:6],
        Prompt("Now rename them"),
        FileEdit("pear.py", PEAR),
        FileEdit("plum.py", PLUM),
    ]
    assert get_queries(convert_records(tmp_path, encode_pi(actions))) == [
        "plum.py\nNow rename them"
    ]


def test_edits_that_would_share_a_query_are_one_probe(tmp_path):
    actions = [*SESSION[:5], FileEdit("pear.py", PEAR), FileEdit("pear.py", make_code("fig"))]
    script = convert_records(tmp_path, encode_pi([*actions, Compact(), FileEdit("pear.py", PEAR)]))
    (probe,) = (step for step in script.steps if isinstance(step, Edit))
    assert (probe.query, len(probe.lines)) == ("pear.py\nRound the totals", 7)


@pytest.mark.parametrize(("keeps_everything", "remaining"), [(False, 3), (True, 0)])
def test_replay_counts_the_same_rereads_as_audit(tmp_path, keeps_everything, remaining):
    script = convert_records(
        tmp_path, encode_pi([*SESSION, FileRead("plum.py", PLUM), FileRead("plum.py", PLUM)])
    )
    (past,) = afterfold.audit(tmp_path / "s.jsonl").records[0].compactions
    config = CompactionConfig(65_536, Settings(), keeps_everything=keeps_everything)
    _, cost = score_log(build_timeline(script, config), RetrievalLog())
    assert (cost.rereads, cost.rereads + cost.saved_rereads) == (remaining, past.reread_calls)
    assert cost.reread_tokens + cost.saved_reread_tokens == past.reread_tokens


def test_microcompaction_removes_only_its_results_from_the_replayed_context(tmp_path):
    actions = [
        *SESSION[:3],
        Microcompact(["c1"]),
        Prompt("On"),
        FileEdit("plum.py", PLUM),
        FileEdit("pear.py", PEAR),
    ]
    timeline = build_timeline(convert_records(tmp_path, encode_claude_code(actions)), LARGE_WINDOW)
    ((_, event),) = timeline.probe_events
    context = " ".join(passage.text for passage in event.context.recent)
    assert event.probe.query == "/project/pear.py\nOn"
    assert ("hunter2" in context, "fig_total" in context) == (True, False)
    assert len(timeline.compactions) == 1


def test_only_recorded_compactions_happen_and_keep_their_tail(tmp_path):
    records = list(encode_pi(SESSION))
    compaction = next(record for record in records if record["type"] == "compaction")
    compaction["firstKeptEntryId"] = "e3"
    script = convert_transcript(read_transcript(write_records(tmp_path / "s.jsonl", records)))
    tiny = CompactionConfig(20, Settings(reserve_tokens=5, keep_recent_tokens=5))
    timeline = build_timeline(script, tiny, extractive)
    assert len(timeline.compactions) == 1
    assert len(timeline.probe_events) == 1
    context = timeline.probe_events[0][1].context
    assert [passage.text for passage in context.summaries] == ["Work goes on."]
    assert PLUM in context.recent[1].text


def test_a_sweep_has_the_probes_of_every_strategy(tmp_path):
    reads = [FileRead("pear.py", PEAR), FileRead("plum.py", PLUM), FileRead("x.py", "x" * 4000)]
    edits = [FileEdit("plum.py", PLUM), FileEdit("pear.py", PEAR)]
    records = list(encode_pi([Prompt("Go"), *reads, *edits]))

    def list_probed_paths(*strategies):
        configs = [CompactionConfig(65_536, Settings(), strategy=each) for each in strategies]
        return [query[:4] for query in get_queries(convert_records(tmp_path, records, configs))]

    masking, codex = "masking,threshold=1000,results=2,min_tokens=0", "codex,threshold=1000"
    assert list_probed_paths("pi") == []
    assert list_probed_paths("pi", masking) == ["pear"]
    assert list_probed_paths(masking, codex) == ["plum", "pear"]
