"""The user's copy of a published dataset."""

from collections.abc import Sequence
from typing import Self

from afterfold.errors import InputError
from afterfold.paths import expand_path
from afterfold.sources.protocol import Source, SourceOptions
from afterfold_scenarios.datasets.dataset import DatasetError
from afterfold_scenarios.datasets.locomo import read_locomo
from afterfold_scenarios.datasets.longmemeval import read_longmemeval
from afterfold_scenarios.schema import Script

DATASETS = {"locomo": read_locomo, "longmemeval": read_longmemeval}


class DatasetSource(Source):
    """`-s NAME:PATH`. Each conversation is one seed."""

    family = "dataset"

    def __init__(self, request: str, options: SourceOptions) -> None:
        self.name, _, path = request.partition(":")
        if not path:
            raise InputError(f"Give the path of your copy: {self.name}:PATH.")
        try:
            self._dataset = dataset = DATASETS[self.name](expand_path(path))
        except DatasetError as error:
            raise InputError(str(error)) from None
        if not dataset.conversation_count:
            raise InputError(f"{path} holds no conversations.")
        self.version, self.seeds = (
            dataset.version,
            range(dataset.conversation_count)[: options.seed_count],
        )

    @staticmethod
    def accepts_request(request: str) -> bool:
        return request.partition(":")[0] in DATASETS

    @classmethod
    def load_sources(cls, requests: Sequence[str], options: SourceOptions) -> list[Self]:
        return [cls(request, options) for request in requests]

    def build_script(self, seed: int) -> Script:
        return self._dataset.build_script(seed)
