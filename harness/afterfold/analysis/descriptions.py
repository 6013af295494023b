"""The text that accompanies a run's scores: its track, departures, problems and outcomes."""

from collections import defaultdict

from afterfold.analysis.run import Run
from afterfold.schema import CellKey, ProbeResult

TRACK_DESCRIPTIONS = {
    "verbatim": "verbatim track: real storage and search, no model. It ranks no framework.",
    "model": "model track: the whole pipeline, extraction included.",
}

_NOTES_WITHHELD = "Its notes may quote your text, so they need --include-transcripts."
_SOURCES = {"recent": "the recent context", "summary": "a summary", "memory": "memory"}
_READER_OUTCOMES = {None: "not scored", True: "answered correctly", False: "answered incorrectly"}


def describe_script(key: CellKey) -> str:
    """Return the scenario and seed of `key`."""
    return f"{key.scenario}, seed {key.seed}"


def describe_outcome(probe: ProbeResult) -> str:
    """Return where the probe was recalled from, or why it was missed."""
    if probe.recalled:
        text = f"recalled from {_SOURCES[probe.found_in]}" if probe.found_in else "recalled"
        return text + ", beside an outdated value" * probe.conflicting
    if probe.score:
        return f"{probe.score:.0%} recovered"
    if probe.recalled is None:
        return _READER_OUTCOMES[probe.correct]
    if probe.miss == "cut by budget" and probe.least_budget:
        return f"cut by budget: it needs {probe.least_budget:,} tokens"
    return probe.miss or "missed"


def list_departures(run: Run, include_private_text: bool = False) -> list[str]:
    """List, for each backend, how it departed from its vendor's set-up."""
    notes_by_backend: dict[str, dict[str, None]] = {}
    for cell in (scored.cell for scored in run.scored if scored.cell.status == "ok"):
        version = "" if "==" in cell.key.backend else cell.backend_version
        notes = notes_by_backend.setdefault(f"{cell.key.backend} {version}".strip(), {})
        if cell.storage_only:
            notes["Storage only."] = None
        notes |= dict.fromkeys(cell.notes)
        if cell.private_notes:
            notes |= dict.fromkeys(
                cell.private_notes if include_private_text else [_NOTES_WITHHELD]
            )
        if cell.error_rate:
            script = describe_script(cell.key)
            notes[f"{cell.error_rate:.1%} of its writes and searches failed on {script}."] = None
    return [f"{name}: {' '.join(notes)}" for name, notes in notes_by_backend.items() if notes]


def list_problems(run: Run, include_private_text: bool = False) -> list[str]:
    """List the cells that have no score, one line for each backend, status and reason.

    The reason of a private cell may quote the user's text, so it needs `include_private_text`.
    """
    keys_by_problem: defaultdict[tuple[str, str, str | None], list[CellKey]] = defaultdict(list)
    for cell in (scored.cell for scored in run.scored if scored.cell.status != "ok"):
        reason = cell.reason if include_private_text else cell.shareable_reason
        keys_by_problem[cell.key.backend, cell.status, reason].append(cell.key)
    return [
        f"{backend}: {status} ({scope}). {reason}"
        for (backend, status, reason), keys in keys_by_problem.items()
        for scope in [describe_script(keys[0]) if len(keys) == 1 else f"{len(keys)} cells"]
    ]
