"""Fills in what older releases did not store."""

import re

from afterfold.schema import Cell
from afterfold_adapters.registry import BUILT_IN


def migrate_cell(cell: Cell) -> None:
    """Mark the private text in a cell of release 0.1.0, which had no private fields."""
    if cell.private:
        return
    # An own scenario's version is a digest of its files.
    if cell.traits.has_facts and re.fullmatch("[0-9a-f]{12}", cell.scenario_version):
        from afterfold_scenarios.catalog import SCENARIOS

        cell.private = cell.key.scenario not in SCENARIOS
    else:
        cell.private = cell.traits.has_answers
    is_built_in = cell.framework or cell.key.backend.partition(",")[0] in BUILT_IN
    if cell.is_private and not is_built_in:
        cell.private_notes, cell.notes = cell.private_notes + cell.notes, []
