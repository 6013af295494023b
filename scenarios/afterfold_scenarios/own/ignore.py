"""Git's ignore rules and a scenario's `skip` patterns. Matching is case-insensitive."""

import os
import re
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern


@dataclass(frozen=True)
class IgnoreRules:
    """Patterns in `.gitignore` syntax, relative to `directory`."""

    directory: Path
    patterns: list[GitIgnoreSpecPattern]

    @classmethod
    def parse_patterns(cls, directory: Path, lines: Iterable[str]) -> "IgnoreRules":
        """Raises `ValueError` for a malformed pattern."""
        # pathspec's `a/**` matches `a` itself, and git's does not.
        lines = (re.sub(r"/\*\*(/?)\s*$", r"/**/*\1", line.lower()) for line in lines)
        return cls(directory, list(map(GitIgnoreSpecPattern, lines)))

    def check_path(self, path: Path, is_directory: bool) -> bool | None:
        """Returns True if `path` is ignored, False if `!` includes it, and None otherwise."""
        relative = path.relative_to(self.directory).as_posix()
        # pathspec also matches what is below a matching directory. Git tests each entry alone.
        for pattern in reversed(self.patterns):
            is_anchored = "/" in str(pattern.pattern).rstrip(" /")
            subject = (relative if is_anchored else path.name).lower() + "/" * is_directory
            if (result := pattern.match_file(subject)) and not (
                result.match.lastgroup and result.match.end() < len(subject)
            ):
                return pattern.include
        return None


def is_git_ignored(rules: list[IgnoreRules], path: Path, is_directory: bool) -> bool:
    """The last of `rules` that mentions `path` decides."""
    results = (each.check_path(path, is_directory) for each in reversed(rules))
    return next((result for result in results if result is not None), False)


def load_directory_rules(directory: Path) -> list[IgnoreRules]:
    """Returns the rules that `directory` adds, in order of increasing precedence.

    Raises:
        OSError: An ignore file exists but cannot be read.
    """
    files = [directory / ".gitignore"]
    if (directory / ".git").exists():
        user_config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        user_file = _query_git(directory, "config", "--path", "core.excludesFile")
        # In a worktree or a submodule, `.git` is a file that points elsewhere.
        exclude_file = _query_git(directory, "rev-parse", "--git-path", "info/exclude")
        files[:0] = [
            directory / (user_file or user_config / "git/ignore"),
            directory / (exclude_file or ".git/info/exclude"),
        ]
    return [_read_rules(directory, file) for file in files if file.is_file()]


def load_parent_rules(root: Path) -> list[IgnoreRules]:
    """Returns the rules of the directories above `root`, up to the top of its repository."""
    rules: list[IgnoreRules] = []
    for child, parent in zip((root, *root.parents), root.parents, strict=False):
        if (child / ".git").exists():
            break
        rules[:0] = load_directory_rules(parent)
    return rules


def _read_rules(directory: Path, file: Path) -> IgnoreRules:
    lines = file.read_text(encoding="utf-8-sig", errors="surrogateescape").splitlines()
    return IgnoreRules.parse_patterns(directory, filter(is_valid_pattern, lines))  # as git does


def is_valid_pattern(pattern: str) -> bool:
    try:
        IgnoreRules.parse_patterns(Path(), [pattern])
    except (ValueError, re.error):
        return False
    return True


def _query_git(directory: Path, *arguments: str) -> str:
    """Returns git's output, or an empty string if git fails or is not installed."""
    try:
        result = subprocess.run(["git", *arguments], cwd=directory, capture_output=True)
    except FileNotFoundError:
        return ""
    return os.fsdecode(result.stdout).strip()
