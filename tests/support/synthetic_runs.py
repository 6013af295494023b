"""Runs of any size with synthetic outcomes, for testing code that reads a run."""

import random
from itertools import product
from typing import get_args

from msgspec.structs import replace

from afterfold.analysis.run import Run
from afterfold.gateway.models import Models
from afterfold.schema import FORMAT, Cell, CellKey, Cost, Manifest, ProbeResult, Spend
from afterfold.storage.directory import PackedRun, RunDirectory, ScoredCell
from afterfold_scenarios.schema import Kind

KINDS = get_args(Kind)[:8]
FRAMEWORKS = ("mem0", "letta", "memos", "cognee", "graphiti", "langmem", "supermemory")
BACKENDS = ("compaction-only", "pi-markdown", "openclaw", "bm25", "hybrid", "full-context")
BACKENDS += FRAMEWORKS
MODEL = Models("a-model", "http://localhost:1/v1")


def make_probe(index, recalled):
    return ProbeResult(
        f"q{index:02}",
        KINDS[index % len(KINDS)],
        recalled,
        float(recalled),
        found_in="memory" if recalled else None,
        miss=None if recalled else "not retrieved",
        least_budget=50 * index if recalled else None,
        compactions_survived=index % 3,
    )


def make_cell(backend, scenario, seed, outcomes, track="verbatim"):
    cell = Cell(
        CellKey(backend, scenario, seed, 65_536, 16_384, 20_000, 2000),
        track,
        "ok",
        scenario_version="1",
        framework=backend in FRAMEWORKS,
        cost=Cost(input_tokens=1_000_000, cached_input_tokens=900_000, reread_tokens=9000),
        spend=Spend(),
    )
    return ScoredCell(cell, [make_probe(index, bool(each)) for index, each in enumerate(outcomes)])


def make_cells(rates, scenarios=6, seeds=5, track="verbatim", random_seed=0):
    """`rates` gives each backend's probability of recall. A cell has 40 probes."""
    draw = random.Random(random_seed).random
    return [
        make_cell(backend, f"story-{scenario}", seed, [draw() < rate for _ in range(40)], track)
        for (backend, rate), scenario, seed in product(
            rates.items(), range(scenarios), range(seeds)
        )
    ]


def make_manifest(track="verbatim"):
    models = MODEL if track == "model" else Models()
    return Manifest(FORMAT, "0", "2025", "a machine", models, False, True, 0, 65_536, {}, {}, [])


def save_packed_run(path, cells):
    packed = PackedRun(cells, [[] for _ in cells], [])
    RunDirectory(path).save_packed(make_manifest(cells[0].cell.track), packed)
    return Run(path)


def update_cell(scored, **fields):
    return ScoredCell(replace(scored.cell, **fields), scored.probes)


def fail_cell(scored, reason="It crashed."):
    return ScoredCell(replace(scored.cell, status="failed", reason=reason, cost=None), [])


def make_unfinished(scored):
    """As `Run` fills in a cell that was planned but never started."""
    return ScoredCell(
        Cell(scored.cell.key, scored.cell.track, "failed", "Not run.", unfinished=True), []
    )
