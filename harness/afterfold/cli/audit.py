"""`afterfold audit`."""

import gc
import sys

from click import argument, command, option


@command()
@argument("paths", metavar="PATH...", nargs=-1, required=True)
@option("--details", is_flag=True, help="Also describe each transcript and its compactions.")
@option("--json", "as_json", is_flag=True, help="Print one line of JSON for each transcript.")
@option(
    "--pi-settings",
    metavar="PATH",
    help="pi's settings.json, or a project's directory. Implies --details.",
)
def audit(paths: tuple[str, ...], details: bool, as_json: bool, pi_settings: str | None) -> None:
    """Show what your own sessions cost, and why.

    PATH is a transcript of pi, Claude Code or Codex CLI, or a directory of them.
    """
    gc.disable()  # Transcripts hold no reference cycles, so collection only costs time.
    try:
        _print_audit(paths, details or bool(pi_settings), as_json, pi_settings)
    finally:
        gc.enable()


def _print_audit(
    paths: tuple[str, ...], details: bool, as_json: bool, pi_settings: str | None
) -> None:
    import msgspec

    from afterfold.report import audit as report

    if as_json:
        result = report.audit(paths, pi_settings)
        sys.stdout.buffer.write(msgspec.json.Encoder().encode_lines(result.records))
        for line in result.notices:
            print(line, file=sys.stderr)
    elif details:
        result = report.audit(paths, pi_settings)
        print(result.format_details(), result, sep="\n\n")
    else:
        print(report.summarise_transcripts(paths))
