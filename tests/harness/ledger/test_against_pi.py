"""The same random ledgers and settings, put to the real pi package and to afterfold."""

import json
from collections import Counter
from random import Random

import msgspec
import pytest

from afterfold.ledger import Session, Settings, UserMessage, load_settings, read_ledger
from afterfold.summarisers import extractive
from support.pi import Case, ask_pi, describe_case, find_disagreements
from support.random_ledgers import RandomLedger

pytestmark = pytest.mark.pi

LEDGERS = 1000


def build_random_case(seed, directory):
    ledger, random = RandomLedger(seed), Random(f"settings {seed}")
    path = directory / f"{seed}.jsonl"
    path.write_bytes(ledger.to_bytes())
    settings = Settings(
        enabled=random.random() < 0.9,
        reserve_tokens=random.choice([0, 500, 16_384]),
        keep_recent_tokens=random.choice([0, 1, 50, 200, 200, 1000, 3000, 20_000]),
        branch_reserve_tokens=random.choice([0, 500, 16_384]),
    )
    destination = random.choice([None, *range(len(ledger.entries))])
    return Case(path, settings, random.choice([600, 1000, 4000, 64_000]), destination)


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    directory = tmp_path_factory.mktemp("ledgers")
    return [build_random_case(seed, directory) for seed in range(LEDGERS)]


def test_no_disagreement_on_random_ledgers(cases):
    assert find_disagreements(cases) == []


def test_random_ledgers_cover_every_type_of_cut(cases):
    cuts = [describe_case(case)["cut"] for case in cases[:500]]
    cut_types = Counter(cut and (cut["splitTurn"], cut["previousSummary"] is None) for cut in cuts)
    assert len(cut_types) == 5
    assert min(cut_types.values()) >= 15


def test_pi_opens_what_we_compact_rewind_and_save(cases, tmp_path):
    saved = []
    for number, case in enumerate(cases[:150]):
        session = Session(case.settings, case.window, extractive, ledger=read_ledger(case.path))
        session.compact(1000)
        first = session.append(UserMessage("try this", 2000))
        session.append(UserMessage("and this", 3000))
        session.rewind(first, 4000, summarise=True)
        if number % 10 == 0:
            session.restart()
        session.append(UserMessage("carry on", 5000))
        path = tmp_path / case.path.name
        path.write_bytes(session.ledger.to_bytes())
        saved.append(Case(path, case.settings, case.window))
        assert describe_case(saved[-1])["tokens"] == session.tokens
    assert find_disagreements(saved) == []


def test_settings_are_layered_as_pi_layers_them(tmp_path, monkeypatch):
    random = Random(0)

    def sample_fields(**fields):
        return {key: value for key, value in fields.items() if random.random() < 0.6}

    def draw_budgets():
        return sample_fields(
            reserveTokens=random.randrange(3), keepRecentTokens=random.randrange(9999)
        )

    requests, actual = [], []
    for number in range(60):
        project, user = tmp_path / f"project{number}", tmp_path / f"user{number}"
        model = None
        for directory in (project / ".pi", user):
            overrides = {"a/b": draw_budgets(), "a/c": draw_budgets()}
            compaction = draw_budgets() | sample_fields(
                enabled=random.random() < 0.5, modelOverrides=overrides
            )
            directory.mkdir(parents=True)
            content = sample_fields(
                compaction=compaction, branchSummary=draw_budgets(), theme="dark"
            )
            if "modelOverrides" in content.get("compaction", {}):
                model = "a/b"  # afterfold refuses a model that has no override
            (directory / "settings.json").write_text(json.dumps(content))
        monkeypatch.setenv("PI_CODING_AGENT_DIR", str(user))
        actual.append(msgspec.structs.astuple(load_settings(project, model)))
        requests.append({"ask": "settings", "project": project, "user": user, "model": "a/b"})
    keys = ("enabled", "reserveTokens", "keepRecentTokens", "branchReserveTokens")
    assert [tuple(answer[key] for key in keys) for answer in ask_pi(requests)] == actual
