"""`afterfold report`."""

from pathlib import Path

from click import argument, command, option


@command()
@argument("run_directory", type=Path, metavar="RUN")
@option("--out", type=Path, metavar="FILE", help="The HTML page. Default: RUN/report.html.")
@option("--markdown", type=Path, metavar="FILE", help="Findings and tables.")
@option("--csv", type=Path, metavar="FILE", help="Figures and differences.")
@option("--probes-csv", type=Path, metavar="FILE", help="One row for each probe.")
@option("--json", type=Path, metavar="FILE", help="Findings and figures.")
@option("--chart", type=Path, metavar="FILE", help="Recall against dollars, as .svg or .png.")
@option("--pack", type=Path, metavar="DIR", help="Write only the scores; no page without --out.")
@option("--cell", metavar="BACKEND[:SCENARIO[:SEED]]", help="The cell whose timeline is drawn.")
@option("--price-as", metavar="MODEL", help="Reprice at this model's list prices.")
@option(
    "--include-transcripts",
    "include_private_text",
    is_flag=True,
    help="Include the text of your transcripts, own scenarios and datasets.",
)
def report(
    run_directory: Path,
    out: Path | None,
    markdown: Path | None,
    csv: Path | None,
    probes_csv: Path | None,
    json: Path | None,
    chart: Path | None,
    pack: Path | None,
    cell: str | None,
    price_as: str | None,
    include_private_text: bool,
) -> None:
    """Write a run's findings, tables and charts as one HTML page.

    RUN is a run directory, full or packed.
    """
    from afterfold.analysis import packing
    from afterfold.analysis.run import load
    from afterfold.analysis.summary import summarise
    from afterfold.errors import InputError
    from afterfold.report import exports
    from afterfold.storage.outputs import check_output_paths, write_outputs

    writes_page = out or not pack
    if price_as and not (writes_page or markdown or json or csv or chart):
        raise InputError("--price-as needs a page, --markdown, --json, --csv or --chart.")
    run = load(run_directory)
    summaries = summarise(run, price_as)
    # Everything is rendered before anything is written, so that bad input leaves no files.
    outputs: list[tuple[Path, str | bytes]] = []
    if chart:
        from afterfold.report import charts

        if not (frontier := charts.frontier(summaries[0])):
            raise InputError(f"{run_directory} has no backend with both recall and cost to chart.")
        outputs.append((chart, frontier.render_image(charts.get_image_format(chart))))
    if writes_page:
        from afterfold.report.page import render_page

        html = render_page(run, summaries, cell=cell, include_private_text=include_private_text)
        outputs.append((out or run.path / "report.html", html))
    if markdown:
        outputs.append((markdown, exports.render_markdown(run, summaries, include_private_text)))
    if json:
        outputs.append((json, exports.render_json(run, summaries, include_private_text)))
    # Excel reads a CSV file as UTF-8 only if it has a byte-order mark.
    if csv:
        outputs.append((csv, exports.render_figures_csv(summaries).encode("utf-8-sig")))
    if probes_csv:
        outputs.append(
            (probes_csv, exports.render_probes_csv(run, include_private_text).encode("utf-8-sig"))
        )
    if pack:
        check_output_paths(path for path, _ in outputs)
        print(f"Packed into {packing.pack(run, pack).path}")
    write_outputs(outputs, is_private=include_private_text)
    for path, _ in outputs:
        print(f"Wrote {path}")
