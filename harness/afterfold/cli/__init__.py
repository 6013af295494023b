"""The command line. Each command imports what it needs when it runs, so that help is instant."""

import gc
import io
import logging
import sys

import click

from afterfold.cli.audit import audit
from afterfold.cli.compare import compare
from afterfold.cli.listing import list_names
from afterfold.cli.report import report
from afterfold.cli.run import run
from afterfold.cli.tune import tune
from afterfold.errors import InputError, RunStopped, translate_os_errors

app = click.Group(
    commands=[run, report, compare, audit, tune, list_names],
    help="Measure what a coding agent still knows after compaction, and what memory costs.",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
click.version_option(package_name="afterfold", message="%(prog)s %(version)s")(app)


def _configure_logging(context: click.Context, option: click.Parameter, is_verbose: bool) -> None:
    if is_verbose:
        logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
        # Libraries stay at WARNING: their debug output may contain request bodies.
        logging.getLogger("afterfold").setLevel(logging.DEBUG)


_add_verbose_option = click.option(
    "-v",
    "--verbose",
    is_flag=True,
    expose_value=False,
    callback=_configure_logging,
    help="Log diagnostics to stderr.",
)
for _command in [app, *app.commands.values()]:
    _add_verbose_option(_command)


def main() -> None:
    gc.set_threshold(50_000)  # a ledger is many small, long-lived objects
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a file name need not be UTF-8
    try:
        with translate_os_errors("access"):
            app(prog_name="afterfold")
    except (InputError, RunStopped) as error:
        print(f"afterfold: {' '.join(str(error).split())}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
