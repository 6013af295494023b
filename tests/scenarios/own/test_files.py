"""Which of the user's files become padding."""

import shutil
import subprocess

import pytest

from afterfold_scenarios.errors import ScenarioError
from afterfold_scenarios.format.document import Document
from afterfold_scenarios.format.validation import read_definition
from afterfold_scenarios.own.files import read_project_files

FILES = {
    *("a.py", "a.log", "keep.log", "data.csv", "private/a.md"),
    *("src/b.py", "src/b.log", "src/data.csv", "src/out/c.py", "src/out/c.log", "out/d.py"),
}
needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs git")


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    write_files(tmp_path / "project", dict.fromkeys(FILES, "text\n"))
    return tmp_path / "project"


def write_files(directory, files):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)


def run_git(directory, *arguments):
    command = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com", *arguments]
    return subprocess.run(command, cwd=directory, check=True, capture_output=True, text=True).stdout


def list_padding(project, fields="", folder="project"):
    path = project.parent / "mine.yaml"
    path.write_text(f"folder: {folder}\nsteps: [say: Hello]\nquestions: [ask: Which]\n{fields}")
    document = Document(path)
    return set(read_project_files(document, read_definition(document)).files)


@needs_git
@pytest.mark.parametrize(
    "ignore_files",
    [
        {".gitignore": "*.log\n!keep.log\n"},
        {".gitignore": "*\n!*/\n!*.py\n"},
        {".gitignore": "/out/\n**/data.csv\n\\\n!\n"},
        {".gitignore": "out/\n!src/out/c.py\n"},
        {".gitignore": "src/**\n!*.py\nout\n!out/**\n"},
        {".gitignore": "src/*\n!src/out\n*.log\n"},
        {".gitignore": "*.log\nout/\n", "src/.gitignore": "!out/\n!b.log\n/data.csv\n"},
        {".git/info/exclude": "private\n*.log\n", ".gitignore": "!keep.log\r\n"},
        {"../.config/git/ignore": "*.csv\n", ".git/info/exclude": "!/data.csv\n"},
        {"../.gitconfig": "[core]\nexcludesFile = ~/ignore\n", "../ignore": "*.csv\n"},
        {"../.gitignore": "*.py\n", ".gitignore": "a.log\n"},
    ],
)
def test_ignore_rules_agree_with_git(project, ignore_files):
    run_git(project, "init")
    write_files(project, ignore_files)
    expected = FILES & set(run_git(project, "ls-files", "--others", "--exclude-standard").split())
    assert list_padding(project) == expected != FILES
    in_src = {path.removeprefix("src/") for path in expected if path.startswith("src/")}
    assert list_padding(project, folder="project/src") == in_src


@needs_git
def test_exclude_file_applies_in_a_worktree(project):
    for arguments in ("init", "add .", "commit -m first", "worktree add ../linked"):
        run_git(project, *arguments.split())
    write_files(project, {".git/info/exclude": "local.md\n", "../linked/local.md": "text\n"})
    assert list_padding(project, folder="linked") == FILES


def test_exclude_file_applies_without_git_installed(project, monkeypatch):
    monkeypatch.setenv("PATH", str(project))
    write_files(project, {".git/info/exclude": "private\n"})
    assert list_padding(project) == FILES - {"private/a.md"}


def test_folder_that_is_itself_ignored_keeps_the_other_rules(project):
    write_files(project, {".gitignore": "src/\n*.log\n"})
    assert list_padding(project, folder="project/src") == {"b.py", "data.csv", "out/c.py"}


@pytest.mark.parametrize(
    "skip",
    [
        "|\n  # mine, all of it\n  private/\n  *.csv\n",
        "private/, *.csv",
        "[./private, '*.CSV']",
        "\n  - private/*\n  - '**/data.csv'\n",
        "private, *.csv, *.log, !*.log",
    ],
)
def test_skip_applies_in_every_form(project, skip):
    expected = FILES - {"private/a.md", "data.csv", "src/data.csv"}
    assert list_padding(project, f"skip: {skip}") == expected


@pytest.mark.parametrize(
    ("skip", "message"),
    [
        ("[project/private]", "'project/private' matches nothing. Patterns are relative to"),
        ("private/ *.csv", "'private/ *.csv' matches nothing"),
        (">\n  private/\n  *.csv\n", "'private/ *.csv' matches nothing"),
        ("private, privat", "'privat' matches nothing"),
        ("['#tmp.md']", "#tmp.md' matches nothing"),
        ("[private/, '!private/a.md']", "is inside a skipped directory"),
        ("'a\\'", "is not a valid .gitignore pattern"),
    ],
)
def test_skip_pattern_without_effect_is_an_error(project, skip, message):
    with pytest.raises(ScenarioError, match="line 4: field 'skip'") as raised:
        list_padding(project, f"skip: {skip}")
    assert message in str(raised.value)


def test_skip_may_name_a_file_that_git_ignores(project):
    write_files(project, {".gitignore": "private/\n"})
    assert list_padding(project, "skip: private/a.md") == FILES - {"private/a.md"}
