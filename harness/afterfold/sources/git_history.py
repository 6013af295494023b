"""A scenario made from the commits of a user's repository."""

from collections.abc import Sequence
from typing import Self

from afterfold.sources.own_scenario import convert_errors
from afterfold.sources.protocol import Source, SourceOptions
from afterfold_scenarios.schema import Script

PREFIX = "git:"


class GitHistorySource(Source):
    """`-s git:PATH` or `-s git:PATH@REV..REV`."""

    def __init__(self, request: str, options: SourceOptions) -> None:
        from afterfold_scenarios.own.history import read_history

        with convert_errors():
            self._scenario = read_history(request.removeprefix(PREFIX))
        self.name, self.version = self._scenario.name, self._scenario.version
        self.seeds, self._options = options.seeds, options

    @staticmethod
    def accepts_request(request: str) -> bool:
        return request.startswith(PREFIX)

    @classmethod
    def load_sources(cls, requests: Sequence[str], options: SourceOptions) -> list[Self]:
        return [cls(request, options) for request in requests]

    def build_script(self, seed: int) -> Script:
        with convert_errors():
            return self._scenario.generate(seed, self._options.window, self._options.length)
