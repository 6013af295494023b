"""Scores one cell at one budget."""

from collections.abc import Iterable
from statistics import fmean

import msgspec
from msgspec.structs import replace

from afterfold.matching import SCORER_VERSION
from afterfold.replay.timeline import Timeline
from afterfold.schema import NOT_QUESTIONS, Cell, CellFiles, ProbeResult
from afterfold.scoring.budget import RetrievalIndex
from afterfold.scoring.cost import bill_cell
from afterfold.scoring.edits import score_edits
from afterfold.scoring.evidence import score_evidence
from afterfold.scoring.excerpts import build_probe_details
from afterfold.scoring.needs import score_needs
from afterfold.scoring.recall import score_recall


def score_cell(cell: Cell, timeline: Timeline, retrieved: RetrievalIndex) -> CellFiles:
    """Set the costs of `cell` and return it with its probe results. Calls no backend or model."""
    budget, cell.scorer_version = cell.key.budget, SCORER_VERSION
    probes = score_recall(timeline, retrieved, budget) + score_needs(timeline, retrieved, budget)
    excerpts = msgspec.json.encode(build_probe_details(timeline, retrieved))
    rewrites = cell.track == "model" and (cell.spend is None or cell.spend.model_calls > 0)
    probes += score_evidence(timeline, retrieved, budget, rewrites)
    edits = score_edits(timeline, retrieved, budget)
    # A scenario's recall is that of its questions, so its edits are reported apart, as needs.
    probes += [replace(edit, kind="need") for edit in edits] if cell.traits.has_facts else edits
    bill_cell(cell, timeline, retrieved, probes)
    return CellFiles(cell, probes, ledger=timeline.ledger_bytes, excerpts=excerpts)


def select_questions(probes: Iterable[ProbeResult]) -> list[ProbeResult]:
    """Return the `probes` that count towards recall."""
    return [probe for probe in probes if probe.kind not in NOT_QUESTIONS]


def compute_mean(values: Iterable[float | None]) -> float | None:
    """Return the mean of the `values` that are not None, or None if there are none."""
    known = [value for value in values if value is not None]
    return fmean(known) if known else None
