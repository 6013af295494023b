"""`afterfold run`."""

import shlex
import shutil
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from click import argument, command, option

from afterfold.errors import InputError, RunStopped

if TYPE_CHECKING:
    from afterfold import Run


@command()
@argument("suite", default="quick")
@option(
    "-b",
    "--backend",
    "backends",
    multiple=True,
    metavar="BACKEND",
    help="NAME[==VERSION][,OPTION=VALUE], module:Class, or all. Repeatable.",
)
@option(
    "-s",
    "--scenario",
    "scenarios",
    multiple=True,
    metavar="SCENARIO",
    help="A name or a path. Repeatable.",
)
@option("--seeds", type=int, metavar="N", help="Seeds for each scenario.")
@option("--first-seed", type=int, metavar="N", help="For generated scenarios. Default: 0.")
@option("--budget", type=int, metavar="TOKENS", help="Retrieved per question. Default: 500.")
@option("--window", type=int, metavar="TOKENS", help="The context window. Default: 65536.")
@option(
    "--compaction",
    multiple=True,
    metavar="STRATEGY",
    help="pi (default), claude-code, codex, masking or module:Class, with [,OPTION=VALUE]."
    " Repeatable.",
)
@option("--pi-settings", metavar="PATH", help="pi's settings.json, or a project directory.")
@option(
    "--pi-model", metavar="PROVIDER/MODEL", help="Apply this model's overrides in those settings."
)
@option("--model", metavar="NAME", help="A chat model: runs the model track.")
@option("--base-url", metavar="URL", help="Its OpenAI-compatible server. Default: OpenAI.")
@option("--reasoning-effort", metavar="EFFORT", help="For all its calls. Default: none.")
@option("--embedding-model", metavar="NAME", help="Default: a small local model.")
@option("--embedding-url", metavar="URL", help="Its server. Default: --base-url.")
@option("--reader", is_flag=True, help="Have the chat model answer each question too.")
@option(
    "--check/--no-check",
    "check_model",
    default=True,
    help="Test the model's JSON, tools, speed and context.",
)
@option("--price-as", metavar="MODEL", help="For dollar figures. Default: claude-sonnet-5-6.")
@option("--max-cost", type=float, metavar="DOLLARS", help="Spending cap. Default: 5 if hosted.")
@option("--max-tokens", type=int, metavar="TOKENS", help="Token cap, in addition to --max-cost.")
@option("--timeout", type=float, metavar="SECONDS", help="For each backend call. Default: 60.")
@option("-j", "--jobs", type=int, metavar="N", help="Number of cells to run concurrently.")
@option("--scheduler", metavar="ADDRESS", help="Run the cells on this Dask cluster.")
@option("--dry-run", is_flag=True, help="Only estimate the tokens, price and time.")
@option("--out", metavar="DIR", help="The run directory. An existing run is resumed.")
def run(dry_run: bool, **arguments: Any) -> None:
    """Compare backends on scenarios, and print the table.

    SUITE is a suite's name (see `list`) or a TOML file. Default: quick.
    """
    options = {name: value for name, value in arguments.items() if value not in (None, ())}
    if dry_run:
        from afterfold.cli.estimate import print_estimate

        print_estimate(options)
        return

    from afterfold.analysis.run import load
    from afterfold.report.terminal import render_run
    from afterfold.runner import runner

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        result = runner.run(**options)
    except KeyboardInterrupt as interrupt:
        print("\nafterfold: Interrupted.", *getattr(interrupt, "__notes__", ()), file=sys.stderr)
        sys.exit(130)
    except runner.PartialRunError as error:
        with suppress(InputError):  # the run may have stopped before it wrote its manifest
            result = load(error.path)
            if any(each.cell.status == "ok" for each in result.scored):
                print(f"\n{render_run(result)}\n", flush=True)
        raise
    print(f"\n{render_run(result)}\n\nSaved in {result.path}. Next:")
    print(*(f"  {line}" for line in _suggest_commands(result)), sep="\n")
    if count := sum(each.cell.unfinished for each in result.scored):
        raise RunStopped(
            f"{count:,} of {len(result.scored):,} cells are unfinished and have no score."
            f" To resume, add --out {result.path}"
        )
    if any(each.cell.status in ("failed", "invalid") for each in result.scored):
        sys.exit(1)


def _suggest_commands(result: "Run") -> list[str]:
    """Return commands that work as typed, whether or not the environment is activated."""
    working_directory, python = Path.cwd(), Path(sys.executable)
    script = python.with_name("afterfold")

    def format_program(program: Path) -> str:
        if shutil.which(program.name) == str(program):
            return program.name
        if program.is_relative_to(working_directory):
            program = program.relative_to(working_directory)
        return shlex.quote(str(program))

    afterfold = (
        format_program(script) if script.exists() else f"{format_program(python)} -m afterfold"
    )
    path = str(result.path).replace("\\", "\\\\").replace('"', '\\"')
    statement = f'import afterfold; print(afterfold.load("{path}").cells)'
    commands = [
        f"{afterfold} report {shlex.quote(str(result.path))}",
        f"{format_program(python)} -c {shlex.quote(statement)}",
    ]
    if ok_keys := [each.cell.key for each in result.scored if each.cell.status == "ok"]:
        ledger = result.directory.get_cell_path(ok_keys[0]) / "ledger.jsonl"
        commands.append(f"{afterfold} audit {shlex.quote(str(ledger))}")
    return [*commands, f"{afterfold} list"]
