"""What must hold in every output format."""

import csv
import json

import msgspec
import pytest
from click.testing import CliRunner
from msgspec.structs import replace

import afterfold
from afterfold.cli.report import report
from afterfold.report import exports
from afterfold.report.explorer import build_explorer_data
from afterfold.report.page import render_page
from afterfold.report.terminal import render_run
from afterfold.schema import CellFiles
from afterfold.scoring.excerpts import Excerpt, ProbeDetail
from afterfold.storage.directory import RunDirectory
from support.damaged import MARKUP
from support.synthetic_runs import (
    fail_cell,
    make_cell,
    make_cells,
    make_manifest,
    save_packed_run,
    update_cell,
)

FILE_NAMES = {"out": "r.html", "markdown": "r.md", "json": "r.json", "chart": "r.svg"}
FILE_NAMES |= {"csv": "figures.csv", "probes-csv": "probes.csv"}


@pytest.fixture(scope="module")
def outputs(real_run, tmp_path_factory):
    """The text of each output, by option."""
    directory = tmp_path_factory.mktemp("outputs")
    options = [f"--{option}={directory / name}" for option, name in FILE_NAMES.items()]
    arguments = [str(real_run.path), *options, "--price-as", "gpt-4o"]
    result = CliRunner().invoke(report, arguments, catch_exceptions=False)
    assert (result.exit_code, result.stderr) == (0, "")
    return {key: (directory / name).read_text("utf-8-sig") for key, name in FILE_NAMES.items()}


def parse_csv(text):
    return list(csv.DictReader(text.splitlines(keepends=True)))


def test_markup_stays_text(outputs):
    html, markdown = outputs["out"], outputs["markdown"]
    assert html.count("<img alt=") == 6
    assert "<img src=x" not in html and "<b>" not in html and "&lt;img src=x" in html
    assert r"\<b\>\$x\$" in markdown and r"\| \[link\]" in markdown
    assert parse_csv(outputs["probes-csv"])[-1]["first_hit"] == f"'{MARKUP}"


def test_formats_agree_on_recall(real_run, outputs):
    (group,) = json.loads(outputs["json"])["groups"]
    first_row = parse_csv(outputs["csv"])[0]
    assert group["figures"][0]["value"] == float(first_row["value"]) == real_run.cells.recall[0]


def test_price_as_applies_to_every_format(real_run, outputs):
    prices = afterfold.summarise(real_run, "gpt-4o")[0].prices
    expected = prices.compute_dollars(real_run.scored[0].cell.bill.total)
    assert expected != real_run.cells.total_dollars[0] > 0
    (group,) = json.loads(outputs["json"])["groups"]
    for rows in (group["figures"], parse_csv(outputs["csv"])):
        row = next(row for row in rows if row["measure"] == "total dollars")
        assert float(row["value"]) == pytest.approx(expected)
    assert f"{expected:,.3f}" in outputs["out"] and f"{expected:,.3f}" in outputs["markdown"]
    assert all("gpt-4o" in outputs[key] for key in ("out", "markdown", "json", "csv", "chart"))


def test_price_as_without_a_priced_output_is_an_error(real_run, tmp_path):
    arguments = [str(real_run.path), f"--pack={tmp_path / 'packed'}", "--price-as", "gpt-4o"]
    with pytest.raises(afterfold.InputError, match="--price-as needs"):
        CliRunner().invoke(report, arguments, catch_exceptions=False)


@pytest.mark.parametrize("fields", [{"family": "transcript"}, {"private": True}])
def test_private_text_is_left_out_unless_requested(tmp_path, monkeypatch, fields):
    monkeypatch.setattr("afterfold.report.page.trace", lambda *_: None)  # the cells have no script
    good, bad = (update_cell(make_cell(b, "mine", 0, [True]), **fields) for b in ("bm25", "mem0"))
    good.probes[0].answer = "secret answer"
    details = {"q00": ProbeDetail("secret query", excerpts=[Excerpt(1, "secret hit")])}
    directory = RunDirectory(tmp_path / "run")
    directory.save_manifest(replace(make_manifest(), planned=[good.cell.key, bad.cell.key]))
    directory.save_cell(CellFiles(good.cell, good.probes, excerpts=msgspec.json.encode(details)))
    directory.save_cell(CellFiles(fail_cell(bad, "secret cause").cell))
    run = afterfold.load(directory.path)
    summaries = afterfold.summarise(run)
    for is_requested in (False, True):
        texts = [
            render_page(run, summaries, include_private_text=is_requested),
            str(build_explorer_data(run, is_requested)),
            exports.render_probes_csv(run, is_requested),
            exports.render_markdown(run, summaries, is_requested),
            exports.render_json(run, summaries, is_requested),
        ]
        assert ["secret" in text for text in texts] == [is_requested] * 5
    packed = afterfold.pack(run, tmp_path / "packed")
    texts = [render_run(run), run.cells.to_csv(), run.probes.to_csv(), repr(packed.scored)]
    assert not any("secret" in text for text in texts)


def test_run_without_scores_lists_its_cells(tmp_path):
    run = save_packed_run(tmp_path, list(map(fail_cell, make_cells({"mem0": 0.5}, 1, 2))))
    summaries = afterfold.summarise(run)
    renderers = (render_page, exports.render_markdown, exports.render_json)
    for text in (render_run(run), *(render(run, summaries) for render in renderers)):
        assert "mem0: failed (2 cells). It crashed." in text
