"""The manual's Python examples run as written, and its links resolve."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from afterfold_scenarios.cache import get_cache_directory
from support.cli import run_afterfold

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md")), ROOT / "results/README.md"]
EXAMPLES = [
    pytest.param(code, id=f"{page.stem}-{index}")
    for page in PAGES
    for index, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
]
BACKEND = "from afterfold_adapters.baselines.search.bm25 import Bm25\nclass MyMemory(Bm25): ...\n"


@pytest.fixture(scope="module")
def user_directory(tmp_path_factory):
    """A home directory with the files that the examples name."""
    directory = tmp_path_factory.mktemp("user")
    for module in ("my_module", "my_memory"):
        (directory / f"{module}.py").write_text(BACKEND)
    for sessions in (".codex/sessions", ".claude/projects"):
        (directory / sessions).mkdir(parents=True)
        shutil.copy(ROOT / "tests/fixtures/format-1/session.jsonl", directory / sessions)
    for arguments in (
        "run -b pi-markdown -b bm25 --out runs/mine",
        "run -b my_memory:MyMemory --out runs/base",
        "report runs/base --pack baseline",
    ):
        result = run_afterfold(*arguments.split(), cwd=directory)
        assert result.returncode == 0, result.stderr
    return directory


@pytest.mark.docs
@pytest.mark.parametrize("code", EXAMPLES)
def test_python_example_runs(code, user_directory):
    (user_directory / "example.py").write_text(code)
    is_test = re.search(r"^(def test_|class Test)", code, re.MULTILINE)
    result = subprocess.run(
        [sys.executable, *(["-m", "pytest"] if is_test else []), "example.py"],
        cwd=user_directory,
        env=os.environ
        | {"HOME": str(user_directory), "AFTERFOLD_CACHE": str(get_cache_directory())},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr


def list_anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_relative_links_resolve(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text()):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in list_anchors(target), link
