"""The built-in scenarios by name. The generator is imported only when it is used."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from afterfold_scenarios.defaults import DEFAULT_QUESTION_COUNT, DEFAULT_WINDOW

if TYPE_CHECKING:
    from afterfold_scenarios.schema import Script

VERSION = "3"
"""Incremented when a change to the generator or a definition gives a seed other steps."""


@dataclass(frozen=True)
class Scenario:
    name: str
    about: str
    language: str = "en"
    version: str = VERSION

    def download_workspace(self) -> None:
        """Cache the scenario's package, if it is not cached yet. Raises as `generate` does."""
        from afterfold_scenarios.loading import load_builtin

        load_builtin(self.name)

    def generate(
        self,
        seed: int,
        window: int = DEFAULT_WINDOW,
        length: float = 1.0,
        question_count: int = DEFAULT_QUESTION_COUNT,
    ) -> "Script":
        """Return a script that compacts three times at `window`, made `length` times as long.

        Raises:
            ScenarioError: The workspace cannot be downloaded, or the size is out of range.
        """
        from afterfold_scenarios.loading import load_builtin

        return load_builtin(self.name).generate(seed, window, length, question_count)


SCENARIOS: dict[str, Scenario] = {
    scenario.name: scenario
    for scenario in (
        Scenario("login-fix", "Fix a bug in login.ts; the first attempt is rewound."),
        Scenario("repo-reorder", "Sort 34 files by the month written in each, over two days."),
        Scenario("refactor", "Change an API across many files, which go stale in memory."),
        Scenario("incident", "Trace an outage through logs that cannot be read again."),
        Scenario("workweek", "Five days of conventions that are set, changed and withdrawn."),
        Scenario("repo-reorder-zh", "Sort documents by month, in Traditional Chinese.", "zh"),
    )
}
