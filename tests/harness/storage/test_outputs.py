"""Outputs are written whole, and never over a run's files or an input."""

import os
import resource
import stat
from pathlib import Path

import pytest

from afterfold import InputError
from afterfold.storage.outputs import write_outputs

REPORT = "# afterfold report"
USER_FILES = {
    "a.jsonl.zst": "data",
    "album.json": '{"track": 1}',
    "README.md": "# afterfold",
    "data.csv": "track,backend",
    "index.html": "<title>Home</title>",
    ".env": "NAME=value",
    "scenario": "folder: .",
}


def read_tree(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def test_failed_write_leaves_every_file_unchanged(tmp_path):
    write_outputs([(tmp_path / "a.md", REPORT), (tmp_path / "b.html", REPORT)])
    before, limits = read_tree(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))  # fails as a full disk does
    try:
        with pytest.raises(InputError, match=r"Cannot write .*b\.html: File too large"):
            write_outputs([(tmp_path / "a.md", "new"), (tmp_path / "b.html", "new" * 100)])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert read_tree(tmp_path) == before


@pytest.mark.parametrize(
    ("path", "message"),
    [
        *(
            (path, "belongs to the run")
            for path in (
                *("run/run.json", "run/../run/RUN.json", "run/.gitignore", "run/cells.json.gz"),
                *("run/cells/a/ledger.jsonl", "run/scripts/a", "run/calls/a", "link.md"),
            )
        ),
        *((path, "is not a report") for path in USER_FILES),
        ("run/../first.md", "Two outputs"),
        ("run", "Is a directory"),
    ],
)
def test_protected_path_is_refused(tmp_path, path, message):
    (tmp_path / "run").mkdir()
    for name, text in {"run/run.json": "{}", **USER_FILES}.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "link.md").symlink_to("run/run.json")
    before = read_tree(tmp_path)
    with pytest.raises(InputError, match=message):
        write_outputs([(tmp_path / "first.md", "new"), (tmp_path / path, "new")])
    assert read_tree(tmp_path) == before


def test_report_is_replaced_through_a_link_and_keeps_its_mode(tmp_path):
    report, link = tmp_path / "report.json", tmp_path / "link.json"
    write_outputs([(report, REPORT)])
    report.chmod(0o640)
    link.symlink_to(report)
    write_outputs([(link, "new")])
    assert (report.read_text(), stat.S_IMODE(report.stat().st_mode)) == ("new", 0o640)
    write_outputs([(tmp_path / "page.html", REPORT)])
    write_outputs([(tmp_path / "page.html", "private")], is_private=True)
    assert stat.S_IMODE((tmp_path / "page.html").stat().st_mode) == 0o600


def test_empty_file_and_redirected_descriptor_are_written(tmp_path):
    (tmp_path / "summary").touch()
    with (tmp_path / "log").open("w") as log:
        print("earlier output", file=log, flush=True)
        write_outputs([(tmp_path / "summary", "a"), (Path(f"/dev/fd/{log.fileno()}"), "b")])
    assert (tmp_path / "summary").read_text() == "a"
    assert (tmp_path / "log").read_text().endswith("b")


def test_pipe_is_written_directly(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_outputs([(pipe, "text")])
        assert reader.read() == b"text"
