"""What `afterfold.tune` returns."""

from functools import cached_property
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from afterfold.transcripts.transcript import Agent

if TYPE_CHECKING:
    from pandas import DataFrame

CAVEAT = (
    "A replay cannot see a change in the quality of the agent's work: it assumes that the agent"
    " takes the same steps, plus re-reads."
)


class Candidate(Struct, frozen=True):
    """One setting for the sessions of `agent`. Dollars cover all sessions, of every agent."""

    agent: Agent
    compaction: str
    threshold: int
    kept_tokens: int | None
    """pi's `keepRecentTokens`, for the strategy `pi`."""
    backend: str
    is_settable: bool
    dollars: float
    dollars_low: float
    dollars_high: float
    saving: float
    """Against the current settings under the same amount of re-reading."""
    saving_low: float
    saving_high: float
    extra_compactions: float
    extra_reread_tokens: float


class Recommendation(Struct, frozen=True):
    """A change to one agent's settings. `candidate` is None to keep the defaults."""

    text: str
    candidate: Candidate | None = None
    monthly_saving: float | None = None
    """None also if the sessions span too little time for a monthly rate."""
    monthly_saving_low: float | None = None
    monthly_saving_high: float | None = None
    settings_path: str | None = None
    setting: str | None = None


class SessionBill(Struct, frozen=True):
    path: str
    agent: Agent
    threshold: int | None
    """Where it compacted, or would have. None if it has no turn of its own to replay."""
    recorded_dollars: float
    simulated_dollars: float


class TuningRecord(Struct, frozen=True):
    """The object that `tune --json` prints."""

    recorded_dollars: float
    simulated_dollars: float
    current_dollars: float
    """The expectation under the current settings, with the summariser's requests."""
    monthly_factor: float | None
    own_compactions: dict[Agent, int]
    """How many recorded compactions each estimate of re-reading rests on."""
    candidates: list[Candidate]
    recommendation: Recommendation
    sessions: list[SessionBill]
    notices: list[str]
    caveat: str = CAVEAT


class Tuning:
    """The result of `afterfold.tune`."""

    def __init__(self, record: TuningRecord) -> None:
        self.record, self.recommendation = record, record.recommendation

    @cached_property
    def candidates(self) -> "DataFrame":
        """One row for each setting that was replayed."""
        return _build_frame(self.record.candidates, Candidate)

    @cached_property
    def sessions(self) -> "DataFrame":
        """One row for each session, with its recorded and its simulated bill."""
        return _build_frame(self.record.sessions, SessionBill)

    def __repr__(self) -> str:
        return f"<afterfold tuning of {len(self.record.candidates)} settings>"


def _build_frame(rows: object, row_type: type[Struct]) -> "DataFrame":
    from pandas import DataFrame

    return DataFrame(msgspec.to_builtins(rows), columns=list(row_type.__struct_fields__))
