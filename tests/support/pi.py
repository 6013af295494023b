"""Runs the same cases through the real pi package and through afterfold.

To check that pi opens a file and sees what we see: `assert find_disagreements([Case(path)]) == []`.
"""

import json
import os
import subprocess
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import msgspec
from filelock import FileLock
from platformdirs import user_cache_path

from afterfold.ledger import (
    Session,
    Settings,
    count_message_tokens,
    flatten_messages,
    prepare_branch,
    prepare_compaction,
    project_context,
    read_ledger,
)
from afterfold.ledger.session import NO_HISTORY
from afterfold.ledger.transcript import BRANCH_INTRO, COMPACTION_INTRO

PACKAGE = "@earendil-works/pi-coding-agent"
VERSION = "1.12.0"
OFFLINE_VARIABLES = {"PI_OFFLINE": "1", "PI_TELEMETRY": "0", "PI_SKIP_VERSION_CHECK": "1"}


@cache
def install_pi():
    """Install the package in the user's cache on first use, and return its directory."""
    root = user_cache_path("afterfold-tests", ensure_exists=True) / f"pi-{VERSION}"
    with FileLock(f"{root}.lock"):
        if not (root / "installed").exists():
            flags = ["--prefix", root, "--ignore-scripts", "--no-audit", "--no-fund"]
            subprocess.run(["npm", "install", *flags, f"{PACKAGE}@{VERSION}"], check=True)
            (root / "installed").touch()
    return root / "node_modules" / PACKAGE


def ask_pi(requests):
    """Return one response for each request, from one node process. See `pi_driver.mjs`."""
    process = subprocess.run(
        ["node", Path(__file__).with_name("pi_driver.mjs"), install_pi()],
        input=json.dumps(requests, default=str).encode(),
        stdout=subprocess.PIPE,
        env=os.environ | OFFLINE_VARIABLES,
        check=True,
    )
    return json.loads(process.stdout)


@dataclass
class Case:
    path: Path
    settings: Settings = field(default_factory=Settings)
    window: int = 64_000
    destination: int | None = None
    """The index of the entry to rewind to; None for before the root."""

    @property
    def branch_budget(self):
        return self.window - self.settings.branch_reserve_tokens

    def build_request(self):
        return {
            "ask": "describe",
            "path": self.path,
            "settings": {
                "enabled": self.settings.enabled,
                "reserveTokens": self.settings.reserve_tokens,
                "keepRecentTokens": self.settings.keep_recent_tokens,
            },
            "window": self.window,
            "destination": self.destination,
            "branchBudget": self.branch_budget,
        }


def describe_with_pi(cases):
    """pi's descriptions, with its three stock sentences swapped for ours of the same length."""
    intros, *answers = ask_pi([{"ask": "intros"}, *(case.build_request() for case in cases)])
    text = json.dumps(answers)
    actual = [BRANCH_INTRO, COMPACTION_INTRO, NO_HISTORY]
    for expected, own in zip([*intros, "No prior history."], actual, strict=True):
        assert len(expected) == len(own)
        text = text.replace(expected, own)
    return json.loads(text)


def describe_case(case):
    ledger = read_ledger(case.path)
    entry_indexes = {entry.id: index for index, entry in enumerate(ledger.entries)}
    target = None if case.destination is None else ledger.entries[case.destination].id
    branch = prepare_branch(ledger, target, case.branch_budget)
    session = Session(case.settings, case.window, lambda request: "SUMMARY", ledger=ledger)
    description = {
        "entries": len(ledger.entries),
        **_describe_messages(session.context()),
        "tokens": session.tokens,
        "shouldCompact": case.settings.should_compact(session.tokens, case.window),
        "cut": None,
        "branch": {
            "entries": [entry_indexes[entry.id] for entry in branch.entries],
            **_describe_messages(branch.messages),
            "files": msgspec.to_builtins(branch.files),
        },
    }
    plan = prepare_compaction(project_context(ledger, ledger.leaf), case.settings)
    if session.compact(0):
        saved = ledger.entries[-1]
        description["cut"] = {
            "firstKept": entry_indexes[saved.first_kept_entry_id],
            "splitTurn": plan.is_split_turn,
            "tokensBefore": saved.tokens_before,
            "previousSummary": plan.previous_summary,
            "counts": [len(plan.history), len(plan.prefix)],
            "history": flatten_messages(plan.history),
            "prefix": flatten_messages(plan.prefix),
            "files": saved.details,
            "summary": saved.summary,
        }
    return description


def _describe_messages(messages):
    return {
        "messageTokens": list(map(count_message_tokens, messages)),
        "transcript": flatten_messages(messages),
    }


def find_disagreements(cases):
    """(file name, topic) for everything on which pi and afterfold differ."""
    pairs = zip(cases, map(describe_case, cases), describe_with_pi(cases), strict=True)
    return [
        (case.path.name, topic)
        for case, actual, expected in pairs
        for topic in expected
        if actual[topic] != expected[topic]
    ]
