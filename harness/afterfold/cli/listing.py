"""`afterfold list`."""

from typing import get_args

import click


@click.command("list")
def list_names() -> None:
    """List the backends, scenarios and suites."""
    from afterfold.report.table import Table
    from afterfold_scenarios.catalog import SCENARIOS
    from afterfold_scenarios.suites import SUITES, read_suite

    _print_backends()
    scenario_rows = [[name, scenario.about] for name, scenario in SCENARIOS.items()]
    print(Table(["Scenario", "description"], scenario_rows, text_columns=(0, 1)), end="\n\n")
    suites = {name: read_suite(path) for name, path in SUITES.items()}
    suite_rows = [[name, str(s.seeds or 1), ", ".join(s.scenarios)] for name, s in suites.items()]
    print(Table(["Suite", "seeds", "scenarios"], suite_rows, text_columns=(0, 2)))


def _print_backends() -> None:
    from afterfold.backends.environments import is_installed
    from afterfold.backends.selection import choose_backends, discover_specs
    from afterfold.report.table import Table
    from afterfold_adapters import Track

    rows, descriptions = [], []
    for backend in choose_backends(discover_specs()):
        spec, environment = backend.spec, backend.spec.environment
        skips = {track: spec.get_skip_reason(track, backend.options) for track in get_args(Track)}
        tracks = ", ".join(track for track, reason in skips.items() if not reason) or "see below"
        state, size = "plug-in" if backend.is_own else "built in", "-"
        if environment:
            state = "installed" if is_installed(backend) else "not installed"
            size = f"{environment.size_mb:,} MB"
        rows.append([spec.name, backend.version or "-", tracks, state, size])
        reasons = dict.fromkeys(filter(None, skips.values()))
        descriptions.append([spec.name, ". ".join([spec.description, *reasons])])
    headings = ["Backend", "version", "tracks", "state", "size"]
    print(Table(headings, rows, text_columns=range(4)), end="\n\n")
    print(Table(["Backend", "description"], descriptions, text_columns=(0, 1)), end="\n\n")
