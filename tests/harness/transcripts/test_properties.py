"""Each reader against a plain model of the session, and against records of the wrong shape."""

import json
from collections import Counter
from contextlib import suppress
from random import Random

import msgspec
import pytest

import afterfold
from afterfold.compaction import CompactionConfig
from afterfold.ledger import Settings
from afterfold.replay.playback import Playback
from afterfold.sources.transcript_script import convert_transcript
from afterfold.transcripts.discovery import read_transcript
from afterfold_scenarios.schema import Edit, Script
from support.transcripts import (
    ENCODERS,
    Compact,
    FileEdit,
    FileRead,
    Prompt,
    make_code,
    write_records,
)

INVALID_VALUES = [
    None,
    "",
    "\ud83d\0\x1b[2J",
    -1,
    10**30,
    1.5,
    True,
    [],
    [None],
    [[]],
    {},
    {"type": []},
]


def generate_session(random):
    """Every file is read first. Each message has a number, so that no two queries are equal."""
    actions = [Prompt("Start"), *(FileRead(name, make_code(name)) for name in "abcd")]
    for index in range(random.randrange(5, 30)):
        name = random.choice("abcd")
        message = random.choice(
            [f"Step {index}.", f"Change `{make_code(name, 1).strip()}` in {index}."]
        )
        change = FileEdit(name, make_code(name), message, failed=random.random() < 0.2)
        options = [
            Prompt(f"More {index}"),
            FileRead(name, make_code(name), f"Read {index}."),
            change,
            Compact(),
        ]
        actions += random.choices(options, [1, 4, 3, 2])
    return actions


def compute_expected(actions):
    """Return the re-read paths after each compaction, and the paths of the possible probes."""
    rereads, probe_paths = [], []
    seen, dropped, missing, needed = set(), set(), set(), set()
    for action in actions:
        if isinstance(action, Compact):
            rereads.append([])
            dropped, missing, needed = set(seen), set(seen), set(seen)
        elif isinstance(action, Prompt):
            needed = set(missing)
        else:
            if isinstance(action, FileRead) and action.path in dropped:
                rereads[-1].append(f"/project/{action.path}")
            if isinstance(action, FileEdit) and not action.failed and action.path in needed:
                needed.remove(action.path)
                probe_paths.append(action.path)
            missing.discard(action.path)
            seen.add(action.path)
    return rereads, probe_paths


def corrupt_value(value, random):
    if random.random() < 0.02:
        return random.choice(INVALID_VALUES)
    if isinstance(value, dict):
        return {k: corrupt_value(v, random) for k, v in value.items() if random.random() > 0.02}
    return [corrupt_value(item, random) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize("encoder", ENCODERS)
def test_rereads_and_probes_are_the_same_for_every_agent(tmp_path, encoder):
    probe_count = 0
    for seed in range(60):
        actions = generate_session(Random(seed))
        path = write_records(tmp_path / "s.jsonl", encoder(actions))
        (audit,) = afterfold.audit(path).records
        steps = convert_transcript(read_transcript(path)).steps
        probes = [step for step in steps if isinstance(step, Edit)]
        rereads, probe_paths = compute_expected(actions)
        counts = [{file.path: file.count for file in past.rereads} for past in audit.compactions]
        assert counts == list(map(Counter, rereads)), seed
        assert sorted(p.query.split("\n")[0][-1] for p in probes) == sorted(probe_paths), seed
        assert not any(probe.lines[0][:8] in probe.query for probe in probes), seed
        calls = [call for step in steps for call in getattr(step, "calls", ())]
        replayed_tokens = sum(call.reread_tokens for call in calls)
        assert replayed_tokens == sum(past.reread_tokens for past in audit.compactions), seed
        probe_count += len(probes)
    assert probe_count > 50


@pytest.mark.parametrize("encoder", ENCODERS)
def test_malformed_records_give_a_result_or_an_input_error(tmp_path, encoder):
    small = CompactionConfig(300, Settings(reserve_tokens=50, keep_recent_tokens=50))
    played_count = 0
    for seed in range(80):
        random = Random(seed)
        records = [json.dumps(corrupt_value(r, random)) for r in encoder(generate_session(random))]
        path = write_records(tmp_path / "s.jsonl", records)
        with suppress(afterfold.InputError):
            audit = afterfold.audit(path)
            assert repr(audit).replace("\n", "").isprintable(), seed
            msgspec.json.encode(audit.records)
            script = convert_transcript(read_transcript(path), [small] if seed % 4 == 0 else [])
            stored = msgspec.json.decode(msgspec.json.encode(script), type=Script)
            Playback(stored, small).play().session.ledger.to_bytes()
            played_count += 1
    assert played_count > 60
