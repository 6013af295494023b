"""The scenarios that ship with afterfold."""

from collections.abc import Sequence
from typing import Self

from afterfold.sources.own_scenario import convert_errors
from afterfold.sources.protocol import Source, SourceOptions
from afterfold_scenarios.catalog import SCENARIOS
from afterfold_scenarios.schema import Script


class BuiltinScenarioSource(Source):
    """`-s NAME`: an entry of the scenario catalog."""

    is_private = False

    def __init__(self, name: str, options: SourceOptions) -> None:
        with convert_errors():
            SCENARIOS[name].download_workspace()
        self.name, self.seeds, self._options = name, options.seeds, options
        self.version, self.language = SCENARIOS[name].version, SCENARIOS[name].language

    @staticmethod
    def accepts_request(request: str) -> bool:
        return request in SCENARIOS

    @classmethod
    def load_sources(cls, requests: Sequence[str], options: SourceOptions) -> list[Self]:
        return [cls(name, options) for name in requests]

    def build_script(self, seed: int) -> Script:
        window, length = self._options.window, self._options.length
        with convert_errors():
            return SCENARIOS[self.name].generate(seed, window=window, length=length)
