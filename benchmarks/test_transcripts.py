"""`afterfold audit` as a whole process, alone and beside ccusage. `-s` prints the figures."""

import json
import os
import re
import resource
import shutil
import subprocess
from itertools import takewhile
from pathlib import Path
from random import Random
from statistics import median
from time import perf_counter

import pytest

from support.measure import AFTERFOLD, measure_command
from support.transcripts import (
    Compact,
    FileEdit,
    FileRead,
    Prompt,
    encode_claude_code,
    encode_codex,
    encode_pi,
    write_records,
)

ROUNDS = 3
MAX_REPLAY_RATIO = {"real": 16, "generated": 40}
"""A guard against regressions. The target of 5 is not met: see docs/speed.md."""
CCUSAGE_ROUNDS = 9
CCUSAGE_FIELDS = {
    "input_tokens": "inputTokens",
    "cache_read_tokens": "cacheReadTokens",
    "cache_write_tokens": "cacheCreationTokens",
    "output_tokens": "outputTokens",
}
ACTIONS_PER_COMPACTION = 300


def generate_actions(random, megabytes):
    """Reads and edits sized as in real sessions, of text that holds 60,000 distinct names."""
    source = "".join(
        f'\tconst row{n}Id = await load("table_{n}"); // a step\n' for n in range(30_000)
    )

    def sample_text(median_size):
        size = min(int(random.lognormvariate(0, 1.3) * median_size), 50_000)
        start = random.randrange(len(source) - size)
        return source[start : start + size]

    def build_action(number):
        path, turn = f"src/m{random.randrange(200)}.ts", number % 12
        if number % ACTIONS_PER_COMPACTION == 0:
            return Compact(sample_text(5000))
        if turn == 1:
            return Prompt(sample_text(100))
        return (
            FileEdit(path, sample_text(300), sample_text(80))
            if turn % 2
            else FileRead(path, sample_text(2000), sample_text(80))
        )

    return map(build_action, range(1, megabytes * 1000))


def generate_file(path, encoder, megabytes, seed=0):
    path.touch()
    records = encoder(generate_actions(Random(seed), megabytes))
    write_records(path, takewhile(lambda _: path.stat().st_size < megabytes * 1e6, records))
    assert path.stat().st_size >= megabytes * 1e6


def run_audit(path):
    return measure_command(AFTERFOLD, "audit", path, prints="re-reads after compaction")


def measure_audit(benchmark, path):
    runs = []
    benchmark.pedantic(lambda: runs.append(run_audit(path)), rounds=ROUNDS)
    seconds, megabytes = sorted(runs)[ROUNDS // 2]
    benchmark.extra_info |= {"seconds": seconds, "peak_megabytes": megabytes}
    print(f"\n100 MB: {seconds:.2f} s, {megabytes:.0f} MB at most")
    assert seconds < 3
    assert megabytes < 500
    return seconds


@pytest.mark.parametrize("encoder", [encode_pi, encode_claude_code, encode_codex])
def test_one_file_of_100_mb_and_a_tenth_of_it(benchmark, tmp_path, encoder):
    generate_file(tmp_path / "small.jsonl", encoder, 10)
    generate_file(tmp_path / "large.jsonl", encoder, 100)
    large = measure_audit(benchmark, tmp_path / "large.jsonl")
    small, _ = run_audit(tmp_path / "small.jsonl")
    (tmp_path / "large.jsonl").unlink()
    print(f" 10 MB: {small:.2f} s")
    assert large <= 12 * small


def test_directory_of_100_mb(benchmark, tmp_path):
    for seed in range(50):
        generate_file(
            tmp_path / f"{seed}.jsonl",
            [encode_pi, encode_claude_code, encode_codex][seed % 3],
            2,
            seed,
        )
    measure_audit(benchmark, tmp_path)


def time_command(command, env, cwd):
    """Return the wall seconds, the CPU seconds of all its processes, and the output."""
    cpu_start, start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), perf_counter()
    output = subprocess.run(command, env=env, cwd=cwd, capture_output=True, check=True).stdout
    cpu_seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu_start
    return perf_counter() - start, cpu_seconds, output


def concatenate_transcripts(directory, path, megabytes):
    """Join Claude Code's files into one session, by removing the marks of their roots."""
    with path.open("wb") as output:
        for file in takewhile(
            lambda _: output.tell() < megabytes * 1e6, sorted(directory.iterdir())
        ):
            output.write(re.sub(rb'"parentUuid": ?null', b'"parentUuid":""', file.read_bytes()))
            output.write(b"\n")


@pytest.mark.parametrize("origin", ["real", "generated"])
def test_replay_of_100_mb_against_its_audit(benchmark, tmp_path, origin):
    path = tmp_path / "large.jsonl"
    if origin == "real":
        source = os.environ.get("TRANSCRIPTS") or pytest.skip("set TRANSCRIPTS to a directory")
        concatenate_transcripts(Path(source), path, 100)
    else:
        generate_file(path, encode_claude_code, 100)
    figures = benchmark.extra_info

    def measure_cpu(name, *arguments):
        cpu_start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        _, figures[f"{name}_megabytes"] = measure_command(AFTERFOLD, *arguments)
        figures[name] = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu_start

    measure_cpu("audit", "audit", path)
    replay = ("replay", "run", "-b", "bm25", "-s", path, "--out", tmp_path / "run")
    benchmark.pedantic(measure_cpu, replay, rounds=1)
    path.unlink()
    print(f"\n{origin}, in CPU seconds and peak megabytes: {figures}")
    assert figures["replay"] < MAX_REPLAY_RATIO[origin] * figures["audit"]


def test_claude_code_files_against_ccusage(benchmark, tmp_path):
    ccusage = os.environ.get("CCUSAGE") or pytest.skip("set CCUSAGE to ccusage's executable")
    source = os.environ.get("TRANSCRIPTS") or pytest.skip("set TRANSCRIPTS to a directory")
    copy = shutil.copytree(source, tmp_path / "claude/projects/copy")
    # With an empty home, neither program finds other transcripts or settings.
    env = {"PATH": os.environ["PATH"], "HOME": tmp_path, "CLAUDE_CONFIG_DIR": tmp_path / "claude"}
    commands = {
        "ccusage": [Path(ccusage).absolute(), "claude", "daily", "--offline", "--json"],
        "audit": [AFTERFOLD, "audit", copy],
        "audit --json": [AFTERFOLD, "audit", copy, "--json"],
    }
    rounds = []
    benchmark.pedantic(
        lambda: rounds.append({k: time_command(c, env, tmp_path) for k, c in commands.items()}),
        rounds=CCUSAGE_ROUNDS,
    )
    for name in commands:
        wall, cpu = (median(each[name][index] for each in rounds) for index in (0, 1))
        benchmark.extra_info[name] = {"seconds": wall, "cpu_seconds": cpu}
        print(f"\n{name}: {wall:.2f} s, {cpu:.2f} CPU seconds", end="")
    expected = json.loads(rounds[0]["ccusage"][2])["totals"]
    records = list(map(json.loads, rounds[0]["audit --json"][2].splitlines()))
    for name, peer_name in CCUSAGE_FIELDS.items():
        total = sum(record["usage"][name] for record in records)
        assert total == pytest.approx(expected[peer_name], rel=0.01)
