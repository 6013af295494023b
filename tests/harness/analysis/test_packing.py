import gzip

import pytest
from msgspec.structs import replace

import afterfold
from afterfold import InputError
from afterfold.gateway.calls import Call, Usage
from afterfold.schema import CellFiles
from afterfold.storage.directory import RunDirectory
from support.cli import run_afterfold
from support.synthetic_runs import (
    fail_cell,
    make_cell,
    make_cells,
    make_manifest,
    save_packed_run,
    update_cell,
)


def test_a_packed_run_opens_like_the_full_one(real_run, tmp_path):
    packed = afterfold.pack(real_run, tmp_path)
    assert packed.cells.equals(real_run.cells) and packed.probes.equals(real_run.probes)
    assert afterfold.compare(packed, real_run).outcome == "pass"
    with pytest.raises(InputError, match="is packed"):
        packed.at_budget(100)
    with pytest.raises(InputError, match="is packed"):
        afterfold.run(backends=["bm25"], out=tmp_path)


def test_packing_never_overwrites_a_full_run(real_run):
    with pytest.raises(InputError, match="not a packed run"):
        afterfold.pack(real_run, real_run.path)


@pytest.mark.parametrize("status", ["failed", "invalid", "skipped", "not run"])
def test_baseline_is_not_replaced_by_a_run_without_scores(tmp_path, status):
    first, second = make_cells({"bm25": 0.5}, 1, 2)
    baseline = save_packed_run(tmp_path / "baseline", [first, second])
    directory = RunDirectory(tmp_path / "broken")
    directory.save_manifest(replace(make_manifest(), planned=[first.cell.key, second.cell.key]))
    directory.save_cell(CellFiles(first.cell, first.probes))
    if status != "not run":
        directory.save_cell(CellFiles(replace(second.cell, status=status)))
    with pytest.raises(InputError, match="was not replaced: 1 of the 2 cells"):
        afterfold.pack(afterfold.load(directory.path), baseline.path)
    assert afterfold.load(baseline.path).scored == [first, second]


def test_baseline_is_replaced_by_a_run_that_loses_no_cell(tmp_path):
    first, second, third = make_cells({"bm25": 0.5}, 1, 3)
    save_packed_run(tmp_path / "baseline", [fail_cell(first), fail_cell(second)])
    better = save_packed_run(
        tmp_path / "new", [first, fail_cell(second), update_cell(third, status="skipped")]
    )
    assert afterfold.pack(better, tmp_path / "baseline").scored == better.scored


def test_packing_drops_paths_and_keeps_the_totals_of_calls(tmp_path):
    broken = fail_cell(
        make_cell("bm25", "story", 0, []), f"No {tmp_path}/store.db at /v1/embeddings"
    )
    directory = RunDirectory(tmp_path / "full")
    directory.save_manifest(replace(make_manifest(), planned=[broken.cell.key]))
    directory.save_cell(
        CellFiles(broken.cell, calls=[Call("chat", 0, 1, Usage(10, 2, 3), 0.5)] * 4)
    )
    packed = afterfold.pack(afterfold.load(directory.path), tmp_path / "packed")
    assert packed.cells.reason[0] == "No …/store.db at /v1/embeddings"
    assert packed.calls[["input_tokens", "dollars"]].sum().tolist() == [40, 2]


@pytest.mark.parametrize("command", ["report", "compare"])
def test_a_damaged_or_newer_run_is_named(tmp_path, command):
    save_packed_run(tmp_path, make_cells({"bm25": 0.5}, 1, 1))
    arguments = [command, *[tmp_path] * (1 + (command == "compare"))]
    (tmp_path / "cells.json.gz").write_bytes(gzip.compress(b'{"scored": [')[:-4])
    done = run_afterfold(*arguments)
    assert done.returncode == 2 and "cells.json.gz is damaged" in done.stderr
    (tmp_path / "run.json").write_text('{"format": 99}')
    done = run_afterfold(*arguments)
    assert done.returncode == 2 and "format 99" in done.stderr
