"""Reads the user's directory once: the files that steps name, and those usable as padding."""

import os
import re
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from afterfold_scenarios.format.document import Document
from afterfold_scenarios.format.fields import Definition, to_list
from afterfold_scenarios.format.validation import list_actions
from afterfold_scenarios.generator.tools import normalise_path
from afterfold_scenarios.own.ignore import (
    IgnoreRules,
    is_git_ignored,
    is_valid_pattern,
    load_directory_rules,
    load_parent_rules,
)
from afterfold_scenarios.own.secrets import contains_secret
from afterfold_scenarios.run_output import is_report, is_run_directory
from afterfold_scenarios.workspaces.snapshot import Snapshot

MAX_NAMED_FILE_BYTES = 2**20
MAX_PADDING_FILE_BYTES = 2**18
MAX_PADDING_CHARACTERS = 2**23
MAX_ENTRIES = 200_000
MAX_LINE_LENGTH = 2000
"""A longer line is a sign of minified code or data."""

ALWAYS_SKIPPED = """.* node_modules __pycache__ venv site-packages vendor dist build target *.lock
*-lock.json *.env *.env.* *.pem *.key *.p12 *.pfx *.ppk *.gpg *.asc *.ovpn *.tfvars *.tfstate*
id_rsa* id_dsa* id_ecdsa* id_ed25519* *secret* *credential* *password* *passwd* *api?key* *apikey*
keys keys.* token token.json token.txt kubeconfig* *.svg"""
# Other scenarios and afterfold's own output hold answers, and would change the scenario's version.
_SCENARIO = re.compile(r"^(?:questions|facts):", re.M)


def read_project_files(document: Document, definition: Definition) -> Snapshot:
    """Reads the files under `definition.folder`.

    Raises:
        ScenarioError: A named file or an ignore file is unreadable, or `skip` matches nothing.
    """
    root = document.path.parent / os.path.expanduser(definition.folder or ".")  # noqa: PTH111
    if not os.path.isdir(root):  # noqa: PTH112 - unlike pathlib's, these never raise
        raise document.create_error("folder", f"no such directory: {root}")
    root = root.resolve()
    named: dict[str, str] = {}
    created = set(map(normalise_path, definition.files))
    for parent, action in list_actions("steps", definition.steps):
        if new_path := (action.write and action.write.path) or (action.move and action.move.to):
            created.add(normalise_path(new_path))
        owner = action.edit or action.move
        name = "edit.path" if action.edit else "move.path" if action.move else "read"
        path = normalise_path(owner.path if owner else action.read or "")
        if (owner or action.read) and path not in named and path not in created:
            try:
                named[path] = _read_named_file(root, path)
            except (OSError, ValueError, RuntimeError) as error:
                field = f"{parent}.{name}"
                problem = getattr(error, "strerror", None) or error
                raise document.create_error(field, f"{path[:200]}: {problem}") from None

    padding, size = {}, 0
    try:
        for file in _walk_files(document, root, _parse_skip(document, root, definition)):
            path = file.relative_to(root).as_posix()
            if path not in named and path.isprintable() and (text := _read_padding_file(file)):
                padding[path] = text
                if (size := size + len(text)) > MAX_PADDING_CHARACTERS:
                    break
    except OSError as error:
        raise document.create_error(
            "folder", f"cannot read {error.filename}: {error.strerror}"
        ) from None
    return Snapshot(padding, plot_files=named)


def _read_named_file(root: Path, path: str) -> str:
    file = root / path
    if Path(path).is_absolute() or ".." in Path(path).parts:
        raise ValueError("give a relative path within `folder`")
    if not file.resolve().is_relative_to(root):
        raise ValueError("a symbolic link leads out of `folder`")
    return _read_text(file, MAX_NAMED_FILE_BYTES)


def _read_text(file: Path, max_bytes: int) -> str:
    if not file.is_file():
        raise ValueError("no such file in `folder`")
    if file.stat().st_size > max_bytes:
        raise ValueError(f"larger than {max_bytes >> 10:,} KB")
    try:
        if "\0" not in (text := file.read_text(encoding="utf-8-sig")):
            return text
    except UnicodeError:
        pass
    raise ValueError("not UTF-8 text")


def _read_padding_file(file: Path) -> str:
    """Returns an empty string if the file must not be used as padding."""
    try:
        text = _read_text(file, MAX_PADDING_FILE_BYTES)
    except (OSError, ValueError):
        return ""
    return "" if is_excluded_text(file.name, text) else text


def is_excluded_text(file_name: str, text: str) -> bool:
    """Returns whether a file is minified, holds a secret, or is afterfold's input or output."""
    return bool(
        max(map(len, text.split("\n"))) > MAX_LINE_LENGTH
        or (file_name.endswith((".yaml", ".yml")) and _SCENARIO.search(text))
        or is_report(text)
        or contains_secret(file_name, text)
    )


def _parse_skip(document: Document, root: Path, definition: Definition) -> IgnoreRules:
    """Patterns are separated by line breaks or commas, and each must match something."""
    # Only a block of several lines can have comments: a single `#name` is a file.
    items = (
        item if "\n" in item.strip() else re.sub(r"^\s*#", r"\\#", item)
        for item in to_list(definition.skip)
    )
    lines = (line.strip() for item in items for line in item.splitlines())
    patterns = [
        re.sub(r"^(!?)\./", r"\1/", pattern.strip())
        for line in lines
        if not line.startswith("#")
        for pattern in re.split(r"(?<!\\),", line)
        if pattern.strip()
    ]
    for pattern in patterns:
        if not is_valid_pattern(pattern):
            raise document.create_error(
                "skip", f"{pattern[:200]!r} is not a valid .gitignore pattern"
            )
        if not _matches_any_entry(IgnoreRules.parse_patterns(root, [pattern.removeprefix("!")])):
            problem = f"{pattern[:200]!r} matches nothing. Patterns are relative to {root}"
            raise document.create_error("skip", problem)
    rules = IgnoreRules.parse_patterns(root, patterns)
    for pattern in patterns:
        parents = Path(pattern[1:].lstrip("/")).parents[:-1] if pattern[0] == "!" else ()
        if any(rules.check_path(root / parent, True) for parent in parents):
            problem = f"{pattern[:200]!r} is inside a skipped directory. Skip `DIRECTORY/*` instead"
            raise document.create_error("skip", problem)
    return rules


def _matches_any_entry(rules: IgnoreRules) -> bool:
    """Searches breadth first, so that a large ignored directory is seldom entered."""
    pending = deque([rules.directory])
    while pending:
        for entry in _list_entries(pending.popleft()):
            if rules.check_path(Path(entry), entry.is_dir()):
                return True
            if entry.is_dir(follow_symlinks=False):
                pending.append(Path(entry))
    return False


def _walk_files(document: Document, root: Path, skip: IgnoreRules) -> Iterator[Path]:
    """Yields the files that no rule excludes, in a fixed order. Follows no symbolic link."""
    always_skipped = IgnoreRules.parse_patterns(root, ALWAYS_SKIPPED.split())
    pending = [(root, load_parent_rules(root))]
    entry_count = 0
    while pending:
        directory, git_rules = pending.pop()
        entries = _list_entries(directory)
        if (entry_count := entry_count + len(entries)) > MAX_ENTRIES:
            problem = f"holds over {MAX_ENTRIES:,} entries; name a subdirectory, or use `skip`"
            raise document.create_error("folder", problem)
        if not entries or is_run_directory(directory):
            continue
        git_rules = git_rules + load_directory_rules(directory)
        for entry in entries:
            path, is_directory = Path(entry), entry.is_dir(follow_symlinks=False)
            if (
                entry.is_symlink()
                or always_skipped.check_path(path, is_directory)
                or skip.check_path(path, is_directory)
                or is_git_ignored(git_rules, path, is_directory)
            ):
                continue
            if is_directory:
                pending.append((path, git_rules))
            else:
                yield path


def _list_entries(directory: Path) -> list[os.DirEntry[str]]:
    """An unreadable directory counts as empty."""
    try:
        with os.scandir(directory) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except OSError:
        return []
