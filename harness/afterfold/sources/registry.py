"""The types of source, and the lookup of a value of `-s` among them."""

from collections import defaultdict
from collections.abc import Iterable

from afterfold.errors import InputError, build_name_error, translate_os_errors
from afterfold.paths import expand_path
from afterfold.sources.builtin_scenario import BuiltinScenarioSource
from afterfold.sources.corpus import CorpusSource
from afterfold.sources.dataset import DATASETS, DatasetSource
from afterfold.sources.git_history import GitHistorySource
from afterfold.sources.own_scenario import OwnScenarioSource
from afterfold.sources.protocol import Source, SourceOptions
from afterfold.sources.transcript import TranscriptSource
from afterfold_scenarios.catalog import SCENARIOS

SOURCE_TYPES: tuple[type[Source], ...] = (
    BuiltinScenarioSource,
    CorpusSource,
    DatasetSource,
    GitHistorySource,
    OwnScenarioSource,
    TranscriptSource,
)
"""The first type that accepts a request loads it."""


def load_sources(requests: Iterable[str], options: SourceOptions) -> list[Source]:
    """Return the sources that `requests`, the values of `-s`, name, without duplicates.

    Raises:
        InputError: A request is unknown or invalid, or two different sources share a name.
    """
    requests_by_type: defaultdict[type[Source], list[str]] = defaultdict(list)
    for request in requests:
        requests_by_type[_find_source_type(request)].append(request)
    sources: dict[str, Source] = {}
    for source_type, accepted in requests_by_type.items():
        for source in source_type.load_sources(accepted, options):
            if sources.setdefault(source.name, source).version != source.version:
                raise InputError(f"Two different scenarios are named '{source.name}'.")
    return list(sources.values())


def _find_source_type(request: str) -> type[Source]:
    path = expand_path(request)
    with translate_os_errors("read", path):
        for source_type in SOURCE_TYPES:
            if source_type.accepts_request(request):
                return source_type
    prefix, colon, _ = request.partition(":")
    if colon and prefix.isalpha():
        raise build_name_error("dataset", prefix, DATASETS)
    if path.suffix or len(path.parts) > 1:
        raise InputError(f"No such file or directory: {path}.")
    raise build_name_error("scenario", request, SCENARIOS)
