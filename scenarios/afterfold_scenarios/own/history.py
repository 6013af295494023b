"""`-s git:PATH`: a scenario whose background work is a repository's own commits."""

import os
import re
import subprocess
from hashlib import sha256
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from afterfold_scenarios.errors import ScenarioError
from afterfold_scenarios.format.document import Document
from afterfold_scenarios.format.validation import (
    DEFINITIONS_DIRECTORY,
    convert_document,
    merge_includes,
)
from afterfold_scenarios.loading import LoadedScenario, compute_version
from afterfold_scenarios.own.files import (
    ALWAYS_SKIPPED,
    MAX_PADDING_FILE_BYTES,
    is_excluded_text,
)
from afterfold_scenarios.own.ignore import IgnoreRules
from afterfold_scenarios.own.secrets import contains_secret
from afterfold_scenarios.workspaces.snapshot import FileChange, Snapshot

MAX_COMMITS = 500
DEFAULT_CHANGE_COUNT = 80
"""Without a range, the latest commits that have this many file changes are used."""
MAX_CHANGE_COUNT = 600
MAX_COMMIT_FILES = 6
MAX_UNCHANGED_FILES = 300
MAX_REQUEST_CHARACTERS = 600
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")
_FILE_MODES = ("100644", "100755")

_Commit = tuple[str, str, list[tuple[str, str]]]
"""A commit's hash, its message, and the path and new blob of each file that it changes."""


def read_history(request: str) -> LoadedScenario:
    """Return the scenario for `request`, which is `PATH` or `PATH@REV..REV`.

    Only committed text is read, through the filter that applies to an own scenario's directory.

    Raises:
        ScenarioError: The path is no repository, the range is unknown, or it changes no text.
    """
    path, revisions = _split_request(request)
    repository = _Repository(path)
    commits = repository.list_commits(revisions or "HEAD")
    commits = _limit_commits(
        commits, MAX_CHANGE_COUNT if revisions else DEFAULT_CHANGE_COUNT, bool(revisions)
    )
    snapshot = _build_snapshot(repository, commits) if commits else None
    if not snapshot or not snapshot.changes:
        raise ScenarioError(
            f"git:{request}: no commit after the first adds or changes a text file that is free "
            "of secrets. Give a repository or a range with more history."
        )
    name = "git-" + re.sub(r"[^\w-]+", "-", path.resolve().name)[:40]
    name += f"-{sha256(revisions.encode()).hexdigest()[:6]}" * bool(revisions)
    document = Document(DEFINITIONS_DIRECTORY / "git-history.yaml", label=f"git:{request}")
    definition = replace(merge_includes(convert_document(document)), name=name)
    if not any(file.endswith((".ts", ".tsx", ".js")) for file in snapshot.files):
        definition = replace(definition, values=definition.values | {"run": ["make"]})
    scenario = LoadedScenario(compute_version(definition, snapshot), document, definition, snapshot)
    scenario.generate(0)  # A repository with too little text is reported before the run starts.
    return scenario


def _split_request(request: str) -> tuple[Path, str]:
    """A path and a revision may both contain `@`, so the longest existing directory wins."""
    splits = [(request, "")]
    splits += [(request[: m.start()], request[m.end() :]) for m in re.finditer("@", request)][::-1]
    for text, revisions in splits:
        if text and os.path.isdir(path := os.path.expanduser(text)):  # noqa: PTH111, PTH112
            if text != request and (".." not in revisions or revisions.startswith("-")):
                raise ScenarioError(f"git:{request}: write the range as git:PATH@REV..REV.")
            return Path(path), revisions
    raise ScenarioError(f"git:{request}: no such directory. Use git:PATH or git:PATH@REV..REV.")


def _limit_commits(commits: list[_Commit], change_count: int, keeps_oldest: bool) -> list[_Commit]:
    """Take commits, given newest first, up to `change_count` changes. Return them oldest first."""
    selected = []
    for commit in commits[::-1] if keeps_oldest else commits:
        selected.append(commit)
        if (change_count := change_count - min(len(commit[2]), MAX_COMMIT_FILES)) <= 0:
            break
    return selected if keeps_oldest else selected[::-1]


def _build_snapshot(repository: "_Repository", commits: list[_Commit]) -> Snapshot:
    changed = [(path, blob) for _, _, files in commits for path, blob in files[:MAX_COMMIT_FILES]]
    changed_paths = {path for path, _ in changed}
    directories = {PurePosixPath(path).parent for path in changed_paths}
    tree = repository.list_files(f"{commits[0][0]}^")
    tree.sort(
        key=lambda f: (f[0] not in changed_paths, PurePosixPath(f[0]).parent not in directories)
    )
    tree = sorted(tree[: len(changed_paths) + MAX_UNCHANGED_FILES])
    texts = repository.read_texts(tree + changed)
    # A file that held a secret in any of these versions is left out in all of them.
    excluded = {path for path, blob in tree + changed if (path, blob) not in texts}
    changes = []
    for _, message, files in commits:
        request = message.strip()[:MAX_REQUEST_CHARACTERS]
        request = re.sub(r"(?m)^[\w-]+-[Bb]y: .*\n?", "", request).strip()
        commit_request = None if not request or contains_secret("", message) else request
        for path, blob in files[:MAX_COMMIT_FILES]:
            if path not in excluded:
                changes.append(FileChange(path, texts[path, blob], commit_request))
                commit_request = ""
    base_files = {path: texts[path, blob] for path, blob in tree if path not in excluded}
    return Snapshot(base_files, changes, is_ordered=True)


class _Repository:
    """Runs only commands that read objects. Paths are relative to `directory`."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._skipped = IgnoreRules.parse_patterns(Path(), ALWAYS_SKIPPED.split())

    def list_commits(self, revisions: str) -> list[_Commit]:
        """Return the first-parent commits that have a parent and change files, newest first."""
        output = self._run_git(
            *("log", "--first-parent", "-m", "--min-parents=1", f"--max-count={MAX_COMMITS}"),
            *("--raw", "-z", "--no-abbrev", "--no-renames", "--relative", "--no-show-signature"),
            *("--encoding=UTF-8", "--format=%x00%x00%H%x00%B", revisions, "--"),
        ).decode(errors="replace")
        commits = []
        for commit_hash, message, raw in re.findall(
            r"\0\0([0-9a-f]{40,64})\0([^\0]*)\0((?:\n?:[^\0]+\0[^\0]+\0)*)", output
        ):
            entries = re.findall(r":\d+ (\d+) \w+ (\w+) \w+\0([^\0]+)\0", raw)
            if files := [
                (path, blob) for mode, blob, path in entries if self._is_usable(mode, path)
            ]:
                commits.append((commit_hash, message, files))
        return commits

    def list_files(self, revision: str) -> list[tuple[str, str]]:
        output = self._run_git("ls-tree", "-r", "-z", revision).decode(errors="replace")
        entries = re.findall(r"(\d+) \w+ (\w+)\t([^\0]+)\0", output)
        return [(path, blob) for mode, blob, path in entries if self._is_usable(mode, path)]

    def read_texts(self, files: list[tuple[str, str]]) -> dict[tuple[str, str], str]:
        """Return the text of each path and blob that is small, UTF-8 and not excluded."""
        blobs = "".join(f"{blob}\n" for blob in dict.fromkeys(blob for _, blob in files))
        listing = self._run_git("cat-file", "--batch-check", stdin=blobs).decode()
        sizes = {blob: int(size) for blob, size in re.findall(r"(\w+) blob (\d+)", listing)}
        small = [blob for blob, size in sizes.items() if size <= MAX_PADDING_FILE_BYTES]
        output = self._run_git("cat-file", "--batch", stdin="".join(f"{b}\n" for b in small))
        contents, end = {}, -1
        for blob in small:
            start = output.index(b"\n", end + 1) + 1
            contents[blob] = output[start : (end := start + sizes[blob])]
        texts = {}
        for path, blob in dict.fromkeys(files):
            try:
                text = contents[blob].decode("utf-8-sig").replace("\r\n", "\n")
            except (KeyError, UnicodeError):
                continue
            if "\0" not in text and not is_excluded_text(PurePosixPath(path).name, text):
                texts[path, blob] = text
        return texts

    def _is_usable(self, mode: str, path: str) -> bool:
        file = Path(path)
        entries = [(file, False), *((parent, True) for parent in file.parents[:-1])]
        is_skipped = any(self._skipped.check_path(*entry) for entry in entries)
        return mode in _FILE_MODES and path.isprintable() and not is_skipped

    def _run_git(self, *arguments: str, stdin: str = "") -> bytes:
        # GIT_DIR and the like would select another repository. A partial clone must not fetch.
        environment = {k: v for k, v in os.environ.items() if k not in _REPOSITORY_VARIABLES}
        try:
            result = subprocess.run(
                ["git", "-C", self._directory, *arguments],
                input=stdin.encode(),
                capture_output=True,
                env=environment | {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""},
            )
        except OSError as error:
            raise ScenarioError(
                f"git:{self._directory}: cannot run git: {error.strerror}."
            ) from None
        if result.returncode:
            problem = result.stderr.decode(errors="replace").partition("\n")[0]
            raise ScenarioError(
                f"git:{self._directory}: {problem.removeprefix('fatal: ').rstrip('.')}."
            )
        return result.stdout
