"""The input of the generator, whichever source it came from."""

from msgspec import Struct


class FileChange(Struct, frozen=True):
    path: str
    text: str
    """The file's text after the change."""
    request: str | None = None
    """The user's words. None derives them from the diff; "" continues the previous request."""


class Snapshot(Struct, frozen=True):
    files: dict[str, str]
    """The texts that background work may read, by path."""
    changes: list[FileChange] = []
    is_ordered: bool = False
    """Whether `changes` is a history, whose order the seed must not shuffle."""
    plot_files: dict[str, str] = {}
    """Files that only the plot's steps use."""
