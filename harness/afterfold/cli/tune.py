"""`afterfold tune`."""

from pathlib import Path

from click import argument, command, option


@command()
@argument("paths", metavar="PATH...", nargs=-1, required=True)
@option("-b", "--backend", "backends", metavar="NAME", multiple=True, help="Also replay a memory.")
@option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@option("--html", type=Path, metavar="FILE", help="Write a page that draws cost against threshold.")
@option("--window", type=int, metavar="TOKENS", help="The context window. Default: inferred.")
@option("--price-as", metavar="MODEL", help="Price requests of unknown models as this model.")
def tune(
    paths: tuple[str, ...],
    backends: tuple[str, ...],
    as_json: bool,
    html: Path | None,
    window: int | None,
    price_as: str | None,
) -> None:
    """Recommend compaction settings from your own transcripts.

    PATH is a transcript of pi, Claude Code or Codex CLI, or a directory of them.
    """
    import msgspec

    from afterfold.storage.outputs import check_output_paths, write_outputs
    from afterfold.tuning import report, tuner

    check_output_paths([html] if html else [])
    tuning = tuner.tune(paths, backends, window=window, price_as=price_as)
    if html:
        write_outputs([(html, report.render_page(tuning))])
    print(msgspec.json.encode(tuning.record).decode() if as_json else report.render_text(tuning))
