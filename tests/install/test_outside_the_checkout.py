"""afterfold as a user gets it: installed elsewhere, without the checkout on sys.path."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

import afterfold

pytestmark = pytest.mark.install

CHECKOUT = Path(__file__).parents[2]


def run_command(*command, cwd):
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    process = subprocess.run(command, cwd=cwd, env=variables, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def create_environment(directory, *requirements):
    run_command(find_uv_bin(), "venv", "--python", sys.executable, cwd=directory)
    run_command(find_uv_bin(), "pip", "install", "--python", ".venv", *requirements, cwd=directory)
    return directory / ".venv/bin"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    directory = tmp_path_factory.mktemp("dist")
    run_command(find_uv_bin(), "build", "--out-dir", directory, cwd=CHECKOUT)
    return next(directory.glob("*.whl"))


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_quick_suite_runs(origin, wheel, tmp_path):
    bin_directory = create_environment(
        tmp_path, wheel if origin == "wheel" else f"git+{CHECKOUT.as_uri()}"
    )
    output = run_command(bin_directory / "afterfold", "run", "--out", "first run", cwd=tmp_path)
    cells = afterfold.load(tmp_path / "first run").cells
    assert set(cells.status) == {"ok"}
    assert {"pi-markdown", "hybrid", "mem0", "langmem"} <= set(cells.backend)
    next_commands = output.partition("Next:\n")[2].splitlines()
    assert next_commands
    for command in next_commands:
        run_command("sh", "-c", command, cwd=tmp_path)


def test_external_backend_runs_with_its_own_dependencies(wheel, tmp_path):
    project = shutil.copytree(CHECKOUT / "examples/backend", tmp_path / "project")
    bin_directory = create_environment(project, f"{wheel}[test]", ".")
    names = ("-b", "fuzzy", "-b", "fuzzy_memory:FuzzyMemory")
    run_command(
        bin_directory / "afterfold", "run", *names, "-s", "login-fix", "--out", "run", cwd=project
    )
    by_name, by_path = afterfold.load(project / "run").cells.recall
    assert by_name == by_path > 0
    assert " passed" in run_command(bin_directory / "pytest", "-q", cwd=project)
