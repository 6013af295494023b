"""The result of playing a script once: every backend's input, and the context at each probe."""

from dataclasses import dataclass
from functools import cached_property

from afterfold.billing.simulator import Simulator
from afterfold.compaction import CompactionConfig
from afterfold.ledger import (
    Ledger,
    Message,
    Summariser,
    SummaryRequest,
    count_message_tokens,
    count_text_tokens,
)
from afterfold.replay.context import Context, PassageCache
from afterfold.replay.events import convert_to_events
from afterfold.replay.turns import TurnLog, TurnRecorder
from afterfold_adapters import Event, Signal
from afterfold_scenarios.schema import Probe, Script

BATCH_TOKENS = 2000


@dataclass(frozen=True)
class ProbeEvent:
    """A probe and the context at its step."""

    probe: Probe
    context: Context


TimelineEvent = list[Event] | Signal | ProbeEvent


@dataclass(frozen=True, eq=False, repr=False)
class Timeline:
    """What `build_timeline` recorded. All backends of a script and config share one."""

    script: Script
    config: CompactionConfig
    events: list[tuple[int, TimelineEvent]]
    """Batches, signals and probes in order, each with its step index. Events have no chunks yet."""
    compactions: list[int]
    """The step index of each compaction."""
    summaries: list[str]
    """The summariser's outputs, from which `replay_summaries` rebuilds this timeline."""
    turn_log: TurnLog
    ledger: Ledger

    @cached_property
    def simulator(self) -> Simulator:
        return Simulator(self.turn_log.turns)

    @cached_property
    def ledger_bytes(self) -> bytes:
        return self.ledger.to_bytes()

    @property
    def probe_events(self) -> list[tuple[int, ProbeEvent]]:
        return [(step, event) for step, event in self.events if isinstance(event, ProbeEvent)]

    @property
    def batches(self) -> list[list[Event]]:
        return [event for _, event in self.events if isinstance(event, list)]

    @cached_property
    def written_tokens(self) -> int:
        return sum(count_text_tokens(event.full_text) for batch in self.batches for event in batch)


def build_timeline(
    script: Script, config: CompactionConfig, summariser: Summariser | None = None
) -> Timeline:
    """Play `script` under `config` and return its timeline. `summariser` is as for `Playback`."""
    recorder = _Recorder(script, config, summariser).play()
    return Timeline(
        script,
        config,
        recorder.events,
        recorder.compactions,
        recorder.summaries,
        recorder.build_turn_log(),
        recorder.session.ledger,
    )


class _Recorder(TurnRecorder):
    def __init__(
        self, script: Script, config: CompactionConfig, summariser: Summariser | None
    ) -> None:
        super().__init__(script, config, summariser)
        self.events: list[tuple[int, TimelineEvent]] = []
        self.summaries: list[str] = []
        self._passages = PassageCache()
        self._context = Context([], [])
        self._context_leaf: str | None = None
        self._batch: list[Event] = []
        self._batch_tokens = 0

    def on_messages(self, messages: list[Message]) -> None:
        events = list(convert_to_events(messages))
        self._passages.add_messages(messages, events, self.index)
        self._batch += events
        self._batch_tokens += sum(map(count_message_tokens, messages))
        if self._batch_tokens >= BATCH_TOKENS:
            self._flush_batch()

    def on_signal(self, signal: Signal) -> None:
        super().on_signal(signal)
        self._flush_batch()
        self.events.append((self.index, signal))

    def on_probe(self, probe: Probe) -> None:
        self._flush_batch()
        if self._context_leaf != (leaf := self.session.ledger.leaf):
            self._context = self._passages.build_context(self.session.context())
            self._context_leaf = leaf
        self.events.append((self.index, ProbeEvent(probe, self._context)))

    def on_summary(self, request: SummaryRequest, summary: str) -> None:
        super().on_summary(request, summary)
        self.summaries.append(summary)

    def _flush_batch(self) -> None:
        if self._batch:
            self.events.append((self.index, self._batch))
        self._batch, self._batch_tokens = [], 0
