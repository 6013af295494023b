"""A user's own scenario file."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from afterfold.errors import InputError
from afterfold.matching import Passage, build_target
from afterfold.paths import expand_path
from afterfold.sources.protocol import Source, SourceOptions
from afterfold_adapters import ToolCall
from afterfold_scenarios.errors import ScenarioError
from afterfold_scenarios.schema import Call, Fact, Script


class OwnScenarioSource(Source):
    """`-s FILE.yaml`."""

    def __init__(self, path: Path, options: SourceOptions) -> None:
        from afterfold_scenarios.own import read_scenario

        with convert_errors():
            self._scenario = scenario = read_scenario(path, match_fact)
        self.name, self.version, self.language = scenario.name, scenario.version, scenario.language
        self.seeds, self._window = options.seeds, options.window

    @staticmethod
    def accepts_request(request: str) -> bool:
        path = expand_path(request)
        return path.suffix.lower() in (".yaml", ".yml") and path.is_file()

    @classmethod
    def load_sources(cls, requests: Sequence[str], options: SourceOptions) -> list[Self]:
        return [cls(expand_path(request), options) for request in requests]

    def build_script(self, seed: int) -> Script:
        with convert_errors():
            return self._scenario.generate(seed, self._window)


def match_fact(call: Call | None, text: str, subjects: Sequence[str], value: str) -> bool:
    """Return whether scoring would accept `text` as evidence. It belongs to `call` if given."""
    if call:
        text = f"{ToolCall('', call.tool, call.arguments).line}\n{text}"
    return Passage(text).states_fact(build_target(Fact(tuple(subjects), value), "", text), value)


@contextmanager
def convert_errors() -> Iterator[None]:
    """Raise a `ScenarioError` as an `InputError`."""
    try:
        yield
    except ScenarioError as error:
        raise InputError(str(error)) from None
