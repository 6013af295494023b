import runpy
import sys
from pathlib import Path

import msgspec
import pytest

import afterfold
from afterfold.compaction import STRATEGIES, CompactionConfig, CompactionStrategy, Cut, Item
from afterfold.compaction.registry import normalise_request
from afterfold.errors import InputError
from afterfold.ledger import Settings
from afterfold.replay.playback import Playback
from afterfold.report import tables
from afterfold.report.terminal import render_run
from afterfold.runner.plan import make_plan
from afterfold.runner.request import Request
from afterfold.schema import CellKey
from afterfold_scenarios.schema import Assistant, Call, Compact, NewSession, Script, User

EXAMPLES = Path(__file__).parents[3] / "examples"


def test_equal_strategies_have_one_spelling():
    assert normalise_request(" pi,instructions=") == "pi"
    request = "claude-code,rounds=0,files=5,file_tokens=5e3"
    assert normalise_request(request) == "claude-code,file_tokens=5000,rounds=0"


@pytest.mark.parametrize(
    ("compaction", "message"),
    [
        ("pie", "Unknown compaction strategy 'pie'. Did you mean 'pi'"),
        ("pi,codex", "its own --compaction"),
        ("codex,user_token=1", "Did you mean 'user_tokens'"),
        ("masking,results=-1", ">= 0 for `results`"),
        ("masking,results=many", "Expected `int`.* for `results`"),
        ("codex,threshold=20000", "above the 20,000 that are kept"),
        ("pi,threshold=70000", "at most the window of 65,536"),
        ("missing_module:Strategy", "No module named 'missing_module'"),
        ("os:getcwd", "not a subclass"),
    ],
)
def test_an_invalid_strategy_is_refused_before_the_run(compaction, message):
    with pytest.raises(InputError, match=message):
        make_plan(Request(compaction=compaction))


@pytest.mark.parametrize(
    ("cut", "message"),
    [
        (Cut(9), "has 3 items"),
        (Cut(2), "separates a tool result"),
        (Cut(3, {1: 5}), "carried has 1"),
        (Cut(masked=[0]), "masked has 0"),
        (7, "AttributeError"),
    ],
)
def test_an_invalid_cut_names_the_strategy(monkeypatch, cut, message):
    class Fixed(CompactionStrategy):
        def select_cut(self, items, context_tokens, config):
            return cut

    monkeypatch.setitem(STRATEGIES, "fixed", Fixed)
    steps = (NewSession(0), User(0, "u"), Assistant(0, calls=(Call("bash", {}, "o"),)), Compact(0))
    config = CompactionConfig(65_536, Settings(), strategy="fixed")
    with pytest.raises(InputError, match=f"'fixed' failed with.*{message}"):
        Playback(Script("s", "1", 0, steps), config).play()


def test_a_suite_sweeps_pi_settings_only_where_they_apply(tmp_path):
    suite = tmp_path / "suite.toml"
    suite.write_text('compaction = ["pi", "codex"]\nkeepRecentTokens = [1, 2]')
    plan = make_plan(Request(suite, backends=["bm25"], scenarios=["login-fix"], budget=2000))
    assert [job.keys[0].settings for job in plan.jobs] == [
        "window 65,536, reserve 16,384, keep 1, budget 2,000",
        "window 65,536, reserve 16,384, keep 2, budget 2,000",
        "compaction codex; window 65,536, budget 2,000",
    ]


def test_the_default_strategy_is_not_stored():
    assert b"compaction" not in msgspec.json.encode(CellKey("b", "s", 0, 1, 2, 3, 4))


def test_the_example_runs_resumes_and_is_compared(tmp_path, monkeypatch):
    module = tmp_path / "keep_reads.py"
    module.write_text((EXAMPLES / "strategy/keep_reads.py").read_text())
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    own = "keep_reads:KeepReads,files=3"

    def run_strategies(out, *compaction):
        scenarios = [EXAMPLES / "scenario/bakery.yaml"]
        options = {"backends": ["compaction-only"], "scenarios": scenarios, "out": out}
        return afterfold.run(compaction=compaction, **options)

    run = run_strategies("both", own, "pi")
    assert list(run.cells.compaction) == [own, "pi"]
    assert run.cells.compactions.min() > 0
    assert list(run.at_budget(2000).cells.recall) == list(run.cells.recall)
    table = tables.by_settings(afterfold.summarise(run))
    assert [row[1].text for row in table.rows] == ["pi", own]
    assert own in render_run(run).partition("By compaction: bakery")[2]
    assert run_strategies("both", own, "pi").cells.seconds.equals(run.cells.seconds)
    with pytest.raises(InputError, match=f"was run with --compaction {own}, pi, not pi"):
        run_strategies("both", "pi")
    with pytest.raises(InputError, match="sweep compaction with no value in common"):
        afterfold.compare(run, run_strategies("codex", "codex"))

    module.write_text(module.read_text() + "# changed\n")
    with pytest.raises(InputError, match="other code for the compaction"):
        run_strategies("both", own, "pi")
    with pytest.raises(InputError, match="other code for the compaction"):
        run.at_budget(500)


def test_the_example_carries_the_latest_read_of_an_edited_file():
    strategy = runpy.run_path(str(EXAMPLES / "strategy/keep_reads.py"))["KeepReads"]()
    items = [Item("user", 10)]
    for tool, path in [("read", "a"), ("read", "b"), ("read", "a"), ("edit", "a")]:
        items += [Item("assistant", 10), Item("tool", 900, tool, path)]
    assert strategy.select_cut(items, 50_000, None) == Cut(7, carried={6: 4000})
