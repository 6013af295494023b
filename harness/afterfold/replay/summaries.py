"""The summariser that a playback uses."""

from collections.abc import Iterable

from afterfold.ledger import Summariser
from afterfold.summarisers import ModelSummariser, extractive
from afterfold.summarisers.model import Chat


def select_summariser(chat: Chat | None = None) -> Summariser:
    """Return a summariser that calls `chat`, or the extractive one if there is no chat model."""
    return ModelSummariser(chat) if chat else extractive


def replay_summaries(summaries: Iterable[str]) -> Summariser:
    """Return a summariser that repeats `summaries` in order, to rebuild a stored timeline."""
    remaining = iter(summaries)
    return lambda _: next(remaining)
