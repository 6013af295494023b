"""The write-then-search check. A backend that fails it is reported as invalid, not as zero."""

from datetime import UTC, datetime

from afterfold.matching import Passage
from afterfold.replay.events import add_chunks
from afterfold.replay.memory import InvalidCellError, MeteredMemory
from afterfold_adapters import Event, Signal

CHECK_TIME = datetime(2025, 1, 6, 9, tzinfo=UTC)

_VALUE = "kestrel-7431"
_REQUEST = f"Remember that my team's billing service runs on the server {_VALUE}."
_QUERY = "Which server does my team's billing service run on?"


def check_backend(memory: MeteredMemory) -> None:
    """Write one fact to the empty `memory`. Raises `InvalidCellError` if it is not retrieved."""
    at = CHECK_TIME
    events = [Event("user", _REQUEST, at), Event("assistant", "Noted.", at)]
    memory.signal(Signal("session_start", at))
    memory.add(list(map(add_chunks, events)))
    memory.signal(Signal("compaction", at))
    memory.signal(Signal("session_end", at))
    memory.signal(Signal("session_start", at))
    if not retrieves_check_fact(memory):
        cause = memory.describe_failure()
        raise InvalidCellError(f"It did not find a fact that it had just been given: {cause}")
    if memory.has_extracted_nothing():
        cause = memory.describe_failure()
        raise InvalidCellError(f"It extracted nothing from a plain fact: {cause}")


def retrieves_check_fact(memory: MeteredMemory) -> bool:
    """Return whether `memory` retrieves the fact that `check_backend` writes."""
    memory.settle(CHECK_TIME)
    texts = [*memory.search(_QUERY, 10, CHECK_TIME), memory.standing_text(CHECK_TIME)]
    return any(Passage(text).contains_value(_VALUE) for text in texts)
