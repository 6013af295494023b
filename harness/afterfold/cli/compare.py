"""`afterfold compare`."""

import sys
from pathlib import Path
from typing import Any

from click import argument, command, option

from afterfold.errors import InputError


@command()
@argument("base", type=Path)
@argument("new", type=Path)
@option("--tolerance", default=0.0, metavar="POINTS", help="How far recall may fall. Default: 0.")
@option(
    "--cost-tolerance",
    type=float,
    metavar="PERCENT",
    help="How far each cost may rise. Default: 2.",
)
@option(
    "--latency-tolerance",
    type=float,
    metavar="PERCENT",
    help="How far write and search latency may rise. Default: a large rise is only reported.",
)
@option("--strict", is_flag=True, help="Fail on any lost probe.")
@option(
    "--across",
    multiple=True,
    metavar="WHAT",
    help="Allow a difference: track, model, scenario-version, scorer, budget or settings.",
)
@option("--exact/--noisy", default=None, help="Default: exact, unless a model or server took part.")
@option("--markdown", type=Path, metavar="FILE", help="Also write Markdown.")
@option("--junit", type=Path, metavar="FILE", help="Also write JUnit XML.")
def compare(
    base: Path, new: Path, markdown: Path | None, junit: Path | None, **options: Any
) -> None:
    """Exit with 1 if recall fell, cost rose or a cell failed.

    BASE is the baseline run, full or packed. NEW is a run of the same cells.
    """
    from afterfold.analysis import regression
    from afterfold.report.comparison import render_junit, render_markdown
    from afterfold.storage.outputs import write_outputs

    given_options = {name: value for name, value in options.items() if value is not None}
    comparison = regression.compare(base, new, **given_options)
    print(comparison)
    formats = ((markdown, render_markdown), (junit, render_junit))
    write_outputs([(path, render(comparison)) for path, render in formats if path])
    if comparison.outcome == "undecided":
        check = next(check for check in comparison.checks if check.outcome == "undecided")
        raise InputError(f"{check.backend}, {check.measure}: {check.remark}.")
    if comparison.outcome == "regression":
        sys.exit(1)
