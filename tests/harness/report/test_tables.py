import pytest
from msgspec.structs import replace

from afterfold import summarise
from afterfold.analysis.metrics import TOTAL_DOLLARS
from afterfold.billing.tokens import Bill, Tokens
from afterfold.report import tables
from afterfold.report.exports import render_markdown
from afterfold.schema import Cost, Spend
from support.synthetic_runs import make_cells, save_packed_run, update_cell


def test_sweep_is_compared_with_the_defaults_of_pi(tmp_path):
    cells = make_cells({"bm25": 0.5})
    swept = [
        update_cell(e, key=replace(e.cell.key, keep_recent_tokens=1), cost=Cost(input_tokens=10**5))
        for e in cells
    ]
    run = save_packed_run(tmp_path, swept + cells)
    table = tables.by_settings(summarise(run))
    defaults, other = table.rows
    assert table.markdown() in render_markdown(run, summarise(run))
    assert defaults[3].text == "20,000"
    assert (other[6].detail, other[8].text, other[8].tone) == ("tie (+0 to +0)", "-90.0%", "good")


@pytest.mark.parametrize(("bill", "expected"), [(None, None), (Bill(), "unknown")])
def test_unmetered_cost_shows_as_unknown_and_dollars_need_a_bill(tmp_path, bill, expected):
    cells = [update_cell(each, spend=None, bill=bill) for each in make_cells({"bm25": 0.5})]
    table = tables.headline(summarise(save_packed_run(tmp_path, cells))[0])
    row = dict(zip(table.headings, map(str, table.rows[0]), strict=True))
    assert (row["Total tokens"], row.get("$ total")) == ("unknown", expected)


@pytest.mark.parametrize(
    ("spend", "expected"),
    [
        (Spend(dollars=0.5), 2.5 + 0.5),
        (Spend(1, 1_000_000, 0, 0, dollars=None), 2.5 + 2.5),
        (Spend(1, None, None, None, dollars=None), None),
    ],
)
def test_total_dollars_include_the_calls_of_the_backend(tmp_path, spend, expected):
    bill = Bill(Tokens(input=1_000_000))
    cells = [update_cell(each, spend=spend, bill=bill) for each in make_cells({"bm25": 0.5}, 1, 1)]
    (summary,) = summarise(save_packed_run(tmp_path, cells), "gpt-4o")
    assert summary.get_value("bm25", TOTAL_DOLLARS) == pytest.approx(expected)
