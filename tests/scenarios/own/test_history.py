"""`-s git:PATH`."""

import shutil
import subprocess

import msgspec
import pytest

from afterfold.errors import InputError
from afterfold.sources.protocol import SourceOptions
from afterfold.sources.registry import load_sources
from afterfold_scenarios.own.history import read_history
from afterfold_scenarios.schema import Edit, Question
from support.validity import Trial, compute_recall

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")

NOUNS = ("order", "invoice", "parcel", "refund", "ledger", "coupon", "basket", "tariff")
KINDS = ("new", "old", "test", "draft")
VERBS = ("load", "check", "store", "merge", "print", "count", "split", "price", "audit", "route")


def run_git(directory, *arguments):
    command = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com", *arguments]
    subprocess.run(command, cwd=directory, check=True, capture_output=True)


def commit_files(directory, message, files):
    for name, text in files.items():
        (directory / name).parent.mkdir(exist_ok=True)
        (directory / name).write_text(text)
    run_git(directory, "add", "--all")
    run_git(directory, "commit", "-m", message)


def build_module(noun, argument):
    padding = "".join(f"    total += record.{verb}_{noun}_amount * weight\n" for verb in VERBS)
    return "".join(
        f"def {verb}_{noun}(record):\n{padding}    return {verb}_{noun}_row({argument})\n\n\n"
        for verb in VERBS
    )


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    directory = tmp_path_factory.mktemp("git") / "my@shop"
    directory.mkdir()
    run_git(directory, "init")

    def build_modules(nouns, argument):
        names = [f"{kind}_{noun}" for noun in nouns for kind in KINDS]
        return {f"shop/{name}.py": build_module(name, argument) for name in names}

    modules = build_modules(NOUNS, "record")
    commit_files(directory, "Start", modules | {".env": "A=EXCLUDED", "conf.py": "x = 1\n"})
    for noun in NOUNS:
        commit_files(directory, f"Pass the {noun} total", build_modules([noun], "total"))
    commit_files(directory, "Configure", {"conf.py": 'DB_PASSWORD = "EXCLUDED-made-up"\n'})
    commit_files(
        directory, 'Use password = "EXCLUDED-too"', {"shop/résumé.py": "def run_all():\n    pass\n"}
    )
    (directory / "shop/new_order.py").write_text("EXCLUDED: not committed\n")
    return directory


def read_tree(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def test_commits_become_a_private_session_and_the_repository_is_unchanged(repository):
    before = read_tree(repository)
    (source,) = load_sources([f"git:{repository}"], SourceOptions(65_536))
    script = source.build_script(0)
    assert read_tree(repository) == before
    assert (source.name, source.is_private) == ("git-my-shop", True)
    text = msgspec.json.encode(script).decode()
    assert "Pass the parcel total" in text
    assert "EXCLUDED" not in text and str(repository) not in text
    assert sum(isinstance(step, Question) for step in script.steps) == 40
    assert any(isinstance(step, Edit) for step in script.steps)
    trial = Trial(script)
    assert len(trial.timeline.compactions) >= 3
    assert compute_recall(trial.score_full_context()) == 1


def test_a_range_selects_its_commits(repository):
    scenario = read_history(f"{repository}@HEAD~5..HEAD~3")
    requests = [change.request for change in scenario.snapshot.changes]
    assert requests == ["Pass the coupon total", "", "", "", "Pass the basket total", "", "", ""]


@pytest.mark.parametrize(
    ("suffix", "message"),
    [
        ("/missing", "no such directory"),
        ("/..", "not a git repository"),
        ("@HEAD", "write the range as"),
        ("@--output=..x", "write the range as"),
        ("@unknown..HEAD", "bad revision"),
        ("@HEAD..HEAD", "no commit"),
    ],
)
def test_a_bad_request_names_its_cause(repository, suffix, message):
    with pytest.raises(InputError, match=message):
        load_sources([f"git:{repository}{suffix}"], SourceOptions(65_536))


def test_a_secret_excludes_its_file_or_commit_message(repository):
    snapshot = read_history(f"{repository}@HEAD~2..HEAD").snapshot
    assert [(each.path, each.request) for each in snapshot.changes] == [("shop/résumé.py", None)]
    assert not {".env", "conf.py"} & set(snapshot.files)
