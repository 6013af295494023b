"""Cells stored by release 0.1.0."""

import pytest

from afterfold.schema import Cell, CellKey
from afterfold.storage.migrations import migrate_cell


@pytest.mark.parametrize(
    ("backend", "family", "is_withheld"),
    [("mine:A", "transcript", True), ("bm25", "transcript", False), ("mine:A", "scenario", False)],
)
def test_own_backend_notes_on_private_source_are_withheld(backend, family, is_withheld):
    key = CellKey(backend, "login-fix", 0, 65536, 16384, 20000, 2000)
    cell = Cell(key, "verbatim", "ok", family=family, notes=["text"])
    migrate_cell(cell)
    assert (cell.notes, cell.private_notes) == (([], ["text"]) if is_withheld else (["text"], []))
