import json
from pathlib import Path

from afterfold.runner.plan import Request, make_plan
from afterfold.sources.protocol import SourceOptions
from afterfold.sources.registry import load_sources
from support.transcripts import (
    Compact,
    FileEdit,
    FileRead,
    Prompt,
    encode_pi,
    make_code,
    write_records,
)

OWN_SCENARIO = Path(__file__).parents[3] / "examples/scenario/bakery.yaml"
SESSION = [
    Prompt("Go"),
    FileRead("a.py", make_code("a")),
    Compact(),
    Prompt("Edit"),
    FileEdit("a.py", make_code("a")),
]


def write_locomo(path, conversation_count):
    conversation = {
        "speaker_a": "A",
        "speaker_b": "B",
        "session_1_date_time": "1:56 pm on 8 May, 2023",
        "session_1": [{"speaker": "A", "dia_id": "D1:1", "text": "Hello"}],
    }
    samples = [
        {"sample_id": f"c{index}", "conversation": conversation, "qa": []}
        for index in range(conversation_count)
    ]
    path.write_text(json.dumps(samples))
    return f"locomo:{path}"


def test_only_builtin_scenarios_are_public(tmp_path):
    transcript = write_records(tmp_path / "s.jsonl", encode_pi(SESSION))
    requests = ["login-fix", OWN_SCENARIO, write_locomo(tmp_path / "l.json", 1), transcript]
    sources = load_sources(map(str, requests), SourceOptions(65_536))
    assert [(source.family, source.is_private) for source in sources] == [
        ("scenario", False),
        ("scenario", True),
        ("dataset", True),
        ("transcript", True),
    ]


def test_suite_seeds_limit_a_dataset(tmp_path):
    dataset, suite = write_locomo(tmp_path / "l.json", 4), tmp_path / "suite.toml"
    for text, seed_option, expected in [("", None, 4), ("seeds = 2", None, 2), ("seeds = 2", 3, 3)]:
        suite.write_text(text)
        plan = make_plan(Request(suite, ["bm25"], [dataset], seed_option))
        assert [job.seed for job in plan.jobs] == list(range(expected))


def test_directory_without_compaction_does_not_stop_the_others(tmp_path):
    write_records(tmp_path / "a/short.jsonl", encode_pi(SESSION[:2]))
    write_records(tmp_path / "b/long.jsonl", encode_pi(SESSION))
    (source,) = load_sources([str(tmp_path / "a"), str(tmp_path / "b")], SourceOptions(65_536))
    assert source.name == "long"
    assert "Transcripts skipped because they have no probe: 1." in source.notices
