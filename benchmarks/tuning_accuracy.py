"""Checks `afterfold tune` against the corpus: its bill, its estimate of re-reads, and its speed.

Usage: python benchmarks/tuning_accuracy.py [PATH...]. The default is the downloaded corpus.
The exit status is 1 if a target is missed.
"""

import hashlib
import resource
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from statistics import median

import afterfold
from afterfold.billing.prices import DEFAULT_MODEL
from afterfold.sources.corpus_files import list_corpus_files
from afterfold.tuning.rereads import ERROR_FACTORS, measure_rereads
from afterfold.tuning.sessions import load_sessions

ROUNDS = 3


def check_bill(paths):
    frame = afterfold.tune(paths, price_as=DEFAULT_MODEL).sessions.query("recorded_dollars > 0")
    frame["error"] = (frame.simulated_dollars / frame.recorded_dollars - 1).abs()
    for name, rows in [*frame.groupby("agent"), ("all", frame)]:
        recorded, simulated = rows.recorded_dollars.sum(), rows.simulated_dollars.sum()
        print(
            f"{name}: {len(rows)} sessions, ${recorded:,.2f} recorded, ${simulated:,.2f} simulated"
            f" ({simulated / recorded - 1:+.1%}); median error {rows.error.median():.1%},"
            f" largest {rows.error.max():.0%}"
        )
    return abs(simulated / recorded - 1) <= 0.05 and frame.error.median() <= 0.1


def check_rereads(paths):
    """Estimate each repository's re-reads from those of all the others."""
    repositories = {file.sha256: file.repository for file in list_corpus_files()}
    sessions, groups = load_sessions(paths)[0], defaultdict(list)
    for session in sessions:
        digest = hashlib.sha256(Path(session.recorded.path).read_bytes()).hexdigest()
        if session.boundaries and digest in repositories:
            groups[repositories[digest]].append(session)
    ratios = []
    for name, held_out in groups.items():
        others = measure_rereads(s for key in groups if key != name for s in groups[key])
        own = measure_rereads(held_out)
        ratios += [own.share / others.share, own.reread_calls / own.read_tokens]
        ratios[-1] /= others.share * others.calls_per_token
        print(
            f"{name}: {own.compaction_count} compactions, {own.reread_tokens:,} re-read tokens,"
            f" {others.share * own.read_tokens:,.0f} estimated; recorded over estimated:"
            f" tokens {ratios[-2]:.2f}, calls {ratios[-1]:.2f}"
        )
    print("All:", measure_rereads(sessions))
    return all(ERROR_FACTORS[0] <= ratio <= ERROR_FACTORS[1] for ratio in ratios)


def measure_cpu_seconds(*arguments):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "-m", "afterfold", *arguments], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def check_speed(paths):
    audit, tune = (
        median(measure_cpu_seconds(command, *paths) for _ in range(ROUNDS))
        for command in ("audit", "tune")
    )
    print(f"CPU seconds: audit {audit:.2f}, tune {tune:.2f} ({tune / audit:.1f} times)")
    return tune <= 5 * audit


if __name__ == "__main__":
    downloaded = [str(file.cache_path) for file in list_corpus_files() if file.cache_path.exists()]
    results = [
        check(sys.argv[1:] or downloaded) for check in (check_bill, check_rereads, check_speed)
    ]
    sys.exit(not all(results))
