import msgspec
import pytest
from msgspec.structs import replace

import afterfold
from afterfold import InputError
from afterfold.billing.tokens import Bill, Tokens
from afterfold.schema import CellFiles
from afterfold.scoring.excerpts import ProbeDetail
from afterfold.storage.directory import RunDirectory
from support.simulation import simulate_gate
from support.synthetic_runs import (
    fail_cell,
    make_cell,
    make_cells,
    make_manifest,
    make_probe,
    make_unfinished,
    save_packed_run,
    update_cell,
)


@pytest.fixture
def compare_cells(tmp_path):
    def compare_cells(base, new, **options):
        runs = save_packed_run(tmp_path / "base", base), save_packed_run(tmp_path / "new", new)
        return afterfold.compare(*runs, **options)

    return compare_cells


def make_half_recalled(backend="bm25", track="verbatim"):
    """30 cells that recall probes 0 to 19 of 40. Probes 0, 8, 16, 24 and 32 are `marked`."""
    cells = make_cells({backend: 0}, track=track)
    for scored in cells:
        scored.probes = [make_probe(index, index < 20) for index in range(40)]
    return cells


def flip_probes(cells, *indexes):
    for scored in cells:
        for index in indexes:
            scored.probes[index] = make_probe(index, not scored.probes[index].recalled)


def get_failures(comparison):
    return {check.measure: check.outcome for check in comparison.checks if check.outcome != "pass"}


def test_fall_in_overall_recall_fails_past_the_tolerance(compare_cells):
    base, new = make_half_recalled(), make_half_recalled()
    assert compare_cells(base, new).outcome == "pass"
    flip_probes(new[3:4], 1)
    comparison = compare_cells(base, new)
    assert get_failures(comparison) == {"recall": "regression"}
    assert "lost: bm25, story-0, seed 3, q01 (unmarked), now not retrieved" in str(comparison)
    assert compare_cells(base, new, tolerance=1).outcome == "pass"
    assert compare_cells(base, new, exact=False).outcome == "pass"
    assert compare_cells(new, base).outcome == "pass"


def test_balanced_flips_pass_and_are_listed_but_fail_when_strict(compare_cells):
    base, new = make_half_recalled(), make_half_recalled()
    flip_probes(new[:21], 0, 24)
    comparison = compare_cells(base, new)
    text = str(comparison)
    assert comparison.outcome == "pass" and "21 lost, 21 gained" in text
    assert (text.count("  lost: "), text.count("  gained: ")) == (20, 20)
    strict = compare_cells(base, new, strict=True, tolerance=5)
    assert get_failures(strict) == {"lost probes": "regression"}
    assert compare_cells(base, base, strict=True).outcome == "pass"


def test_gain_in_one_kind_does_not_hide_a_fall_in_another(compare_cells):
    base, new = make_half_recalled(), make_half_recalled()
    flip_probes(new[:20], 0, 39)
    assert get_failures(compare_cells(base, new)) == {"recall: marked": "regression"}
    assert compare_cells(base, new, tolerance=14).outcome == "pass"


@pytest.mark.parametrize("lost_count", [1, 5])
def test_improvement_passes_although_it_loses_one_question(compare_cells, lost_count):
    base, new = make_half_recalled()[:5], make_half_recalled()[:5]
    flip_probes(new[:lost_count], 0)
    flip_probes(new, 21, 22, 23, 29)
    comparison = compare_cells(base, new)
    assert comparison.outcome == "pass"
    assert sum(flip.lost for flip in comparison.flips) == lost_count


@pytest.mark.parametrize("track", ["verbatim", "model"])
def test_cost_may_rise_only_within_the_tolerance(compare_cells, track):
    base = make_half_recalled(track=track)
    new = [update_cell(e, cost=replace(e.cell.cost, input_tokens=1_030_000)) for e in base]
    assert get_failures(compare_cells(base, new)) == {"input tokens": "regression"}
    assert compare_cells(base, new, cost_tolerance=3).outcome == "pass"


def set_cache_writes(cells, tokens):
    return [update_cell(each, bill=Bill(Tokens(cache_write=tokens))) for each in cells]


def test_dollars_are_checked_if_the_base_has_a_bill(compare_cells):
    base = set_cache_writes(make_half_recalled(), 1_000_000)
    comparison = compare_cells(base, set_cache_writes(base, 1_030_000))
    assert get_failures(comparison) == {"total dollars": "regression"}
    assert "$2.500 → $2.575" in str(comparison)


@pytest.mark.parametrize(("tokens", "expected"), [(1100, "pass"), (2100, "regression")])
def test_a_backend_that_only_gains_may_cost_more_in_proportion(compare_cells, tokens, expected):
    base = set_cache_writes([make_cell("bm25", "s", 0, [True, False])], 1000)
    new = set_cache_writes([make_cell("bm25", "s", 0, [True, True])], tokens)
    assert compare_cells(base, new).outcome == expected


def test_cost_that_is_no_longer_metered_is_undecided(compare_cells):
    base = make_half_recalled()
    assert compare_cells(base, [update_cell(e, spend=None) for e in base]).outcome == "undecided"


@pytest.mark.parametrize("track", ["verbatim", "model"])
def test_latency_is_reported_and_checked_only_with_a_tolerance(compare_cells, track):
    base, jittered, slow = (
        [update_cell(each, search_ms=ms, write_ms=1) for each in make_half_recalled(track=track)]
        for ms in (1.5, 2.4, 302)
    )
    comparison = compare_cells(base, slow)
    assert comparison.outcome == "pass"
    assert "search latency rose, 1.5 ms → 302.0 ms" in str(comparison)
    gated = compare_cells(base, slow, latency_tolerance=50)
    assert get_failures(gated) == {"search ms": "regression"}
    assert compare_cells(base, slow, latency_tolerance=30_000).outcome == "pass"
    assert compare_cells(base, jittered, latency_tolerance=0).outcome == "pass"
    assert compare_cells(base, jittered).notes == []


@pytest.mark.parametrize("name", ["tolerance", "cost_tolerance", "latency_tolerance"])
@pytest.mark.parametrize("value", [-1, float("nan"), float("inf")])
def test_invalid_tolerance_is_named(name, value):
    with pytest.raises(InputError, match=f"--{name.replace('_', '-')} must be"):
        afterfold.compare("base", "new", **{name: value})


@pytest.mark.parametrize(
    ("base_state", "new_state", "expected"),
    [
        ("ok", "failed", "regression"),
        ("ok", "missing", "regression"),
        ("ok", "skipped", "regression"),
        ("ok", "unfinished", "undecided"),
        ("failed", "failed", "regression"),
        ("failed", "invalid", "regression"),
        ("failed", "ok", "undecided"),
        ("missing", "failed", "regression"),
        ("missing", "ok", "pass"),
        ("skipped", "failed", "regression"),
        ("skipped", "skipped", "pass"),
    ],
)
def test_backend_without_scores_in_either_run(compare_cells, base_state, new_state, expected):
    def make_run(state):
        scored = make_cell("mine", "story-0", 0, [True])
        scored = (
            make_unfinished(scored) if state == "unfinished" else update_cell(scored, status=state)
        )
        return [make_cell("bm25", "story-0", 0, [True]), *[scored] * (state != "missing")]

    comparison = compare_cells(make_run(base_state), make_run(new_state))
    assert comparison.outcome == expected
    assert {c.backend for c in comparison.checks if c.outcome != "pass"} <= {"mine"}


def test_repaired_cell_passes_and_is_noted(compare_cells):
    cells = make_half_recalled()
    comparison = compare_cells([fail_cell(cells[0]), *cells[1:]], cells)
    assert comparison.outcome == "pass" and "It crashed" in str(comparison)


def test_base_without_any_score_never_passes(compare_cells):
    cells = make_half_recalled()
    failed = list(map(fail_cell, cells))
    assert compare_cells(failed, failed).outcome == "regression"
    with pytest.raises(InputError, match="cannot serve as a base"):
        compare_cells(failed, cells)


@pytest.mark.parametrize(
    ("change_cell", "across", "expected"),
    [
        (lambda e: update_cell(e, track="model"), ["track", "model"], "track verbatim → model"),
        (lambda e: update_cell(e, scenario_version="2"), ["scenario-version"], "version 1 → 2"),
        (lambda e: update_cell(e, scorer_version=2), ["scorer"], "scorer version 1 → 2"),
        (
            lambda e: update_cell(e, key=replace(e.cell.key, budget=500)),
            ["budget"],
            "budget 2,000 → 500",
        ),
    ],
)
def test_different_runs_need_the_difference_named(compare_cells, change_cell, across, expected):
    base = make_half_recalled()
    new = list(map(change_cell, base))
    with pytest.raises(InputError, match=f"--across {across[0]}"):
        compare_cells(base, new)
    comparison = compare_cells(base, new, across=across)
    assert comparison.outcome == "pass" and expected in str(comparison)


@pytest.mark.parametrize("private", [False, True])
def test_flips_hide_the_text_of_private_cells(tmp_path, private):
    for name, recalled in (("base", True), ("new", False)):
        scored = update_cell(make_cell("bm25", "mine", 0, [recalled]), private=private)
        scored.probes[0].answer = "secret answer"
        excerpts = msgspec.json.encode({"q00": ProbeDetail("secret query")})
        directory = RunDirectory(tmp_path / name)
        directory.save_manifest(replace(make_manifest(), planned=[scored.cell.key]))
        directory.save_cell(CellFiles(scored.cell, scored.probes, excerpts=excerpts))
    comparison = afterfold.compare(tmp_path / "base", tmp_path / "new")
    assert len(comparison.flips) == 1
    assert ["secret" in str(comparison), "secret" in repr(comparison)] == [not private] * 2


def test_fall_in_one_scenario_is_not_taken_for_noise(compare_cells):
    base, new = make_half_recalled(track="model"), make_half_recalled(track="model")
    flip_probes(new[:5], *range(12))
    assert get_failures(compare_cells(base, new))["recall"] == "regression"


@pytest.mark.parametrize("seeds", [1, 2])
def test_small_noisy_comparison_is_undecided(compare_cells, seeds):
    base, new = (make_cells({"mem0": 0.6}, 2, seeds, "model", each) for each in (0, 1))
    comparison = compare_cells(base, new)
    assert comparison.outcome == "undecided" and "too small to tell" in str(comparison)


def test_noisy_gate_tells_a_drop_from_noise(tmp_path):
    assert simulate_gate(tmp_path, 30, backend_count=1)["pass"] >= 0.9
    assert simulate_gate(tmp_path, 30, drop=0.05, backend_count=1)["regression"] >= 0.9
