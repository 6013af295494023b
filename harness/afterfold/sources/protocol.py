"""The `Source` protocol: where the scripts of a run come from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from afterfold.compaction import CompactionConfig
from afterfold.schema import Family
from afterfold_scenarios.schema import Script


@dataclass(frozen=True)
class SourceOptions:
    """The settings of a run that affect its scripts."""

    window: int
    """The context window that generated scenarios are sized for."""
    seed_count: int | None = None
    """None means one seed of a scenario, and every conversation of a dataset."""
    length: float = 1.0
    """The fraction of its full length that a built-in scenario has."""
    transcript_configs: Sequence[CompactionConfig] = ()
    """Replace a transcript's recorded compactions, and determine its probes."""
    first_seed: int = 0
    """Applies to generated scenarios only."""

    @property
    def seeds(self) -> range:
        return range(self.first_seed, self.first_seed + (self.seed_count or 1))


class Source(Protocol):
    """A named family of scripts, one for each seed. Subclass it to inherit the defaults."""

    name: str
    version: str
    """Changes whenever a seed would give a different script."""
    seeds: range
    family: Family = "scenario"
    language: str = "en"
    is_private: bool = True
    """Whether the scripts hold the user's text."""
    repository: str = ""
    """Sources that share a repository are one cluster in the statistics."""
    encrypted_summaries: int = 0
    """How many recorded summaries are played as empty, because the file does not show them."""
    notices: Sequence[str] = ()
    """Printed before the run."""

    @staticmethod
    def accepts_request(request: str) -> bool:
        """Return whether `request`, a value of `-s`, names a source of this type."""

    @classmethod
    def load_sources(cls, requests: Sequence[str], options: SourceOptions) -> Sequence["Source"]:
        """Return the sources that the accepted `requests` name.

        Raises:
            InputError: A request names input that is unreadable or invalid.
        """

    def build_script(self, seed: int) -> Script:
        """Return the script of `seed`, which is one of `seeds`."""


class PrebuiltSource(Source):
    """One script, already built, so that it can be sent to another machine."""

    def __init__(self, script: Script, seed: int = 0, origin: Source | None = None) -> None:
        self._script, self.seeds = script, range(seed, seed + 1)
        self.name, self.version = (origin or script).name, (origin or script).version
        if origin:
            self.family, self.language = origin.family, origin.language
            self.is_private, self.repository = origin.is_private, origin.repository
            self.encrypted_summaries = origin.encrypted_summaries

    @staticmethod
    def accepts_request(request: str) -> bool:
        return False

    @classmethod
    def load_sources(cls, requests: Sequence[str], options: SourceOptions) -> list[Source]:
        return []

    def build_script(self, seed: int) -> Script:
        return self._script
