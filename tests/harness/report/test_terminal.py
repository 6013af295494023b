import re
import subprocess
import sys

from afterfold.report.terminal import render_run
from afterfold.schema import Cost
from support.synthetic_runs import BACKENDS, make_cell, make_cells, save_packed_run, update_cell

RENDER_SCRIPT = """
import sys, afterfold
from afterfold.report.terminal import render_run
print(render_run(afterfold.load(sys.argv[1])))
assert not {"pandas", "matplotlib"} & set(sys.modules)
"""


def test_output_fits_80_columns_and_needs_no_pandas_or_matplotlib(tmp_path):
    save_packed_run(tmp_path, make_cells(dict.fromkeys(BACKENDS, 1), 3, 3))
    command = [sys.executable, "-c", RENDER_SCRIPT, tmp_path]
    text = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    assert max(map(len, text.splitlines())) <= 80
    assert {"unmarked", "abandoned", "conflicting", "compactions"} <= set(text.split())
    assert re.search(r"\nsupermemory \(storage only\) +100 +100 ", text)


def test_transcript_table_gives_totals(tmp_path):
    cost = Cost(rereads=1, reread_tokens=100, saved_rereads=2, saved_reread_tokens=700)
    cells = [
        update_cell(make_cell("bm25", name, 0, [True, False]), family="transcript", cost=cost)
        for name in "abc"
    ]
    rows = [line.split() for line in render_run(save_packed_run(tmp_path, cells)).splitlines()]
    values = [value for row in rows if row[:1] == ["bm25"] for value in row[1:]]
    assert values[:7] == ["6", "50", "50", "9", "6", "2,400", "2,100"]


def test_dataset_has_no_session_cost_table(tmp_path):
    cell = update_cell(make_cell("bm25", "locomo", 0, [True]), family="dataset")
    text = render_run(save_packed_run(tmp_path, [cell]))
    assert "Backend cost" in text and "Session cost" not in text
