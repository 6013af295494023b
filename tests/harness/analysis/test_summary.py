import pytest
from msgspec.structs import replace

import afterfold
from afterfold import findings, summarise
from afterfold.analysis.metrics import RECALL, TOKEN_PARTS, TOTAL_DOLLARS, TOTAL_TOKENS
from afterfold.schema import Cost
from support.synthetic_runs import (
    fail_cell,
    make_cell,
    make_cells,
    make_unfinished,
    save_packed_run,
    update_cell,
)

RATES = {"pi-markdown": 0.4, "hybrid": 0.7, "mem0": 0.7, "letta": 0.9}


@pytest.fixture
def summarise_cells(tmp_path):
    def summarise_cells(cells, **options):
        (summary,) = summarise(save_packed_run(tmp_path, cells), **options)
        return summary

    return summarise_cells


def test_differences_are_paired(summarise_cells):
    summary = summarise_cells(
        [
            make_cell(
                name,
                f"story-{scenario_index}",
                seed,
                [n < 6 * scenario_index + seed + gain for n in range(40)],
            )
            for name, gain in (("pi-markdown", 0), ("bm25", 2))
            for scenario_index in range(5)
            for seed in range(3)
        ]
    )
    assert summary.figures["bm25", "recall"].low < summary.get_value("pi-markdown", RECALL)
    difference = summary.differences["bm25", "recall", "pi-markdown"]
    assert (difference.value, difference.verdict) == (pytest.approx(0.05), "higher")


def test_verbatim_track_compares_frameworks_with_hybrid_and_names_no_best(summarise_cells):
    summary = summarise_cells(make_cells(RATES))
    assert summary.differences["mem0", "recall", "hybrid"].verdict == "tie"
    assert summary.differences["letta", "recall", "hybrid"].verdict == "higher"
    assert summary.best_frameworks == []
    assert "No framework is named best" in " ".join(findings(summary))


@pytest.mark.parametrize(("mem0", "expected"), [(0.7, {"letta"}), (0.9, {"letta", "mem0"})])
def test_model_track_names_the_best_or_a_tie(summarise_cells, mem0, expected):
    summary = summarise_cells(make_cells(RATES | {"mem0": mem0}, track="model"))
    assert set(summary.best_frameworks) == expected


@pytest.mark.parametrize(
    ("scenarios", "seeds", "expected"), [(6, 2, "seeds (2)"), (2, 30, "scenarios (2)")]
)
def test_small_sample_has_no_intervals(summarise_cells, scenarios, seeds, expected):
    summary = summarise_cells(make_cells(RATES, scenarios, seeds, "model"))
    assert findings(summary)[0].startswith(f"Too few {expected}")
    assert {figure.low for figure in summary.figures.values()} == {None}
    assert {difference.verdict for difference in summary.differences.values()} == {"too few"}
    assert summary.best_frameworks == []


def test_dataset_is_clustered_by_conversation(summarise_cells):
    cells = [update_cell(each, family="dataset") for each in make_cells({"bm25": 0.5}, 1, 4)]
    figure = summarise_cells(cells).figures["bm25", "recall"]
    assert figure.low < figure.value < figure.high


def test_transcripts_are_clustered_by_repository(summarise_cells):
    cells = [
        update_cell(scored, family="transcript", repository=f"r{index % 2}", encrypted_summaries=2)
        for index, scored in enumerate(make_cells({"bm25": 0.5}, seeds=1))
    ]
    summary = summarise_cells(cells)
    assert summary.too_few == "repositories (2)"
    assert "12 encrypted summaries" in findings(summary)[0]


def test_backend_with_a_failed_or_outdated_cell_is_not_ranked(summarise_cells):
    cells = make_cells(RATES)
    cells[-1], cells[0] = fail_cell(cells[-1]), update_cell(cells[0], scenario_version="0")
    summary = summarise_cells(cells)
    assert set(summary.backends) == {"hybrid", "mem0"}
    assert findings(summary)[-1].startswith("Not ranked: pi-markdown (scenarios or their versions")
    assert findings(summary)[-1].endswith("letta (1 of 30 cells failed).")


def stop_run(cells, is_finished):
    return [each if is_finished(each.cell.key) else make_unfinished(each) for each in cells]


def test_stopped_run_is_ranked_on_the_seeds_that_all_backends_finished(summarise_cells):
    cells = make_cells(RATES, track="model")
    expected = summarise_cells([each for each in cells if each.cell.key.seed < 3])
    summary = summarise_cells(
        stop_run(
            cells, lambda key: key.backend != "mem0" or (key.seed, key.scenario) < (3, "story-2")
        )
    )
    assert (summary.figures, summary.differences) == (expected.figures, expected.differences)
    assert summary.best_frameworks == ["letta"]
    assert "Ranked on the 3 of 5 seeds" in findings(summary)[0]


def test_backend_that_finished_nothing_does_not_unrank_the_others(summarise_cells):
    summary = summarise_cells(stop_run(make_cells(RATES), lambda key: key.backend != "mem0"))
    assert len(summary.group.ranked_cells) == 30
    assert findings(summary)[-1] == "Not ranked: mem0 (30 of 30 cells unfinished)."


def test_stopped_transcript_run_is_ranked_on_the_common_transcripts(summarise_cells):
    cells = [update_cell(each, family="transcript") for each in make_cells(RATES, seeds=1)]
    summary = summarise_cells(
        stop_run(cells, lambda key: key.backend == "hybrid" or key.scenario < "story-4")
    )
    assert set(summary.backends) == set(RATES)
    assert "Ranked on the 4 of 6 cells" in findings(summary)[0]


def test_unmetered_cost_is_unknown_and_off_the_frontier(summarise_cells):
    cells = make_cells(RATES)
    cells[-1] = update_cell(cells[-1], spend=None)
    summary = summarise_cells(cells, price_as="gpt-4o")
    assert summary.get_value("letta", TOTAL_TOKENS) is None
    assert summary.get_value("letta", TOTAL_DOLLARS) is None
    assert summary.find_frontier() == [summary.backends[1]]


def test_settings_families_and_unreadable_languages_are_not_pooled(tmp_path):
    plain = make_cell("bm25", "story", 0, [True])
    others = [
        update_cell(make_cell("bm25", "zh", 0, [False]), language="zh-Hant"),
        update_cell(make_cell("bm25", "mine", 0, [False]), family="transcript"),
        update_cell(make_cell("bm25", "story", 0, [False]), key=replace(plain.cell.key, budget=1)),
    ]
    summaries = summarise(save_packed_run(tmp_path, [plain, *others]))
    assert [summary.get_value("bm25", RECALL) for summary in summaries] == [1, 0, 0, 0]


def test_double_the_tokens_is_as_significant_as_half(summarise_cells):
    def compare_tokens(expensive, cheap):
        cells = make_cells({expensive: 0.5, cheap: 0.5}, scenarios=4)
        for scored in cells:
            key = scored.cell.key
            factor = 1.5 + int(key.scenario[-1]) ** 2 / 4 if key.backend == expensive else 1
            scored.cell.cost = Cost(input_tokens=int(1000 * factor))
        return summarise_cells(cells).differences["bm25", "total tokens", "pi-markdown"]

    more, fewer = compare_tokens("bm25", "pi-markdown"), compare_tokens("pi-markdown", "bm25")
    assert (more.verdict, fewer.verdict) == ("higher", "lower")
    assert (more.value, more.p) == pytest.approx((1.375, fewer.p))


def test_unknown_price_is_an_error(summarise_cells):
    with pytest.raises(afterfold.InputError, match="No price is known"):
        summarise_cells(make_cells(RATES, 1, 1), price_as="no-such-model")


def test_budget_curve_agrees_with_rescoring(real_run):
    (summary,) = summarise(real_run)
    rescored = real_run.at_budget(150).cells
    for backend, recall in zip(rescored.backend, rescored.recall, strict=True):
        expected = [recall, summary.get_value(backend, RECALL)]
        assert summary.compute_recall_by_budget(backend, [150, 500]) == expected


def test_token_parts_add_up_to_the_total(real_run):
    (summary,) = summarise(real_run)
    total = sum(summary.get_value("pi-markdown", part) for part in TOKEN_PARTS)
    assert total == pytest.approx(summary.get_value("pi-markdown", TOTAL_TOKENS))
