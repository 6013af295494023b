import json
from pathlib import Path

import pytest

NOTEBOOKS = sorted((Path(__file__).parents[3] / "notebooks").glob("*.ipynb"))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook_is_stored_with_its_outputs(path):
    outputs = [
        out for cell in json.loads(path.read_bytes())["cells"] for out in cell.get("outputs", ())
    ]
    assert any("image/png" in out.get("data", ()) for out in outputs)
    assert not any(out["output_type"] == "error" or out.get("name") == "stderr" for out in outputs)


@pytest.mark.notebooks
@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook_executes(path, tmp_path):
    import nbformat
    from nbclient import NotebookClient

    (tmp_path / "notebooks").mkdir()
    (tmp_path / "results").symlink_to(path.parents[1] / "results")
    resources = {"metadata": {"path": tmp_path / "notebooks"}}
    executed = NotebookClient(nbformat.read(path, 4), timeout=1800, resources=resources).execute()
    assert any(
        "image/png" in out.get("data", ()) for c in executed.cells for out in c.get("outputs", ())
    )
