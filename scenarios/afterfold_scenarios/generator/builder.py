"""Appends steps to a script, and tracks its clock and what is still in the context."""

from datetime import UTC, datetime, timedelta
from random import Random

import msgspec

from afterfold_scenarios.defaults import DEFAULT_WINDOW, KEEP_RECENT_TOKENS, RESERVE_TOKENS
from afterfold_scenarios.errors import FieldError
from afterfold_scenarios.needs import Cut
from afterfold_scenarios.schema import Assistant, Call, NewSession, Probe, Rewind, Step, User

MAX_TOKENS = 20_000_000
_SUMMARY_TOKENS = 2000
# Text that a script does not count, such as a branch summary, brings the first cut forward.
_UNCOUNTED_TOKENS = 5000
# A compaction comes late after a long tool result, and one at the cut shortens the kept tail.
_SPAN_MARGIN = 11_000


def estimate_tokens(text: str) -> int:
    """Return pi's estimate: one token for every four UTF-16 units."""
    return -(-len(text.encode("utf-16-le")) // 8)


def _compute_span(threshold: int) -> int:
    return 3 * threshold - 2 * KEEP_RECENT_TOKENS + _SPAN_MARGIN


DEFAULT_SPAN = _compute_span(DEFAULT_WINDOW - RESERVE_TOKENS)


class ScriptBuilder:
    def __init__(self, rng: Random, window: int, length: float) -> None:
        self.threshold = max(window, DEFAULT_WINDOW) - RESERVE_TOKENS
        self.span = _compute_span(self.threshold) * length
        """The tokens of a session that compacts three times, multiplied by `length`."""
        if not 0 < self.span <= MAX_TOKENS:
            problem = f"window {window} and length {length} must give 1 to {MAX_TOKENS:,} tokens"
            raise FieldError("", problem)
        self.scale = min(1.0, length)
        """A shortened script is meant for a window that is smaller by the same factor."""
        self.steps: list[Step] = []
        self.token_count = 0
        """Of all sessions so far, less what was rewound."""
        self.session_index = 0
        """The index of the open session's first step."""
        self.now = datetime(2025, 1, 6, 9, tzinfo=UTC) + timedelta(weeks=rng.randrange(90))
        self._rng = rng
        self._ends: list[int] = []
        """`token_count` after each step."""
        self._session_indexes: list[int] = []
        self._last_message_starts: list[int] = []
        self._rewound: set[int] = set()
        self._last_message_start = 0
        self.start_session(days_later=0)

    def start_session(self, days_later: int = 1) -> None:
        self.now = self.now.replace(hour=9, minute=self._rng.randrange(50))
        self.now += timedelta(days=days_later)
        self.session_index = len(self.steps)
        self._last_message_start = self.token_count
        self._append_step(NewSession(self.advance_clock(1)))

    def add_user(self, text: str) -> None:
        self._append_step(User(self.advance_clock(120), text), estimate_tokens(text))

    def add_assistant(self, text: str = "", *calls: Call, thinking: str = "") -> None:
        sent = "".join(call.tool + msgspec.json.encode(call.arguments).decode() for call in calls)
        tokens = sum(map(estimate_tokens, [text + thinking + sent, *(c.output for c in calls)]))
        self._append_step(Assistant(self.advance_clock(30), text, thinking, calls), tokens)

    def add_probe(self, probe: Probe) -> None:
        self._append_step(probe)

    def rewind_to(self, index: int) -> None:
        self._rewound.update(range(index + 1, len(self.steps)))
        self.token_count = self._last_message_start = self._ends[index]
        self._append_step(Rewind(self.advance_clock(200), index))

    def advance_clock(self, max_seconds: int) -> int:
        """Return the new time in Unix milliseconds."""
        self.now += timedelta(seconds=self._rng.randint(1 + max_seconds // 8, max_seconds))
        return int(self.now.timestamp()) * 1000

    def is_evicted(self, index: int, after: int = -1, scale: float = 1.0) -> bool:
        """Return whether step `index` has left the context by step `after`, for any summaries."""
        session_index = self._session_indexes[after]
        if index < session_index or index in self._rewound:
            return True
        # The last message is excluded: the compaction that it triggers may not have run yet.
        size = (self._last_message_starts[after] - self._ends[session_index]) / scale
        end = (self._ends[index] - self._ends[session_index]) / scale
        first_cut = self.threshold - KEEP_RECENT_TOKENS - _UNCOUNTED_TOKENS
        return (size > self.threshold and end < first_cut) or size - end > self.threshold

    def is_recent(self, index: int) -> bool:
        """Return whether step `index` is in the tail that every compaction keeps."""
        distance = self.token_count - self._ends[index - 1]
        return not self.is_evicted(index) and distance < KEEP_RECENT_TOKENS * self.scale / 2

    def estimate_cuts(self) -> list[Cut]:
        """Return where new sessions and pi's compactions remove steps from the context."""
        cuts, first_kept, summary_tokens = [], 0, 0
        for index, step in enumerate(self.steps):
            end = self._ends[index]
            if isinstance(step, NewSession):
                first_kept, summary_tokens = index, 0
                cuts.append(Cut(index, index))
            elif (end - self._ends[first_kept]) / self.scale + summary_tokens > self.threshold:
                while end - self._ends[first_kept] > KEEP_RECENT_TOKENS * self.scale:
                    first_kept += 1
                summary_tokens = _SUMMARY_TOKENS
                cuts.append(Cut(index + 1, first_kept))
        return cuts[1:]

    def _append_step(self, step: Step, tokens: int = 0) -> None:
        if tokens:
            self._last_message_start = self.token_count
            self.token_count += tokens
        self.steps.append(step)
        self._ends.append(self.token_count)
        self._session_indexes.append(self.session_index)
        self._last_message_starts.append(self._last_message_start)
