"""The replay loop: plays a script into a ledger as pi would record it."""

from datetime import UTC, datetime
from math import inf
from typing import Self

from afterfold.compaction import CompactionConfig, create_strategy
from afterfold.ledger import (
    AssistantMessage,
    Block,
    Message,
    Session,
    Summariser,
    SummaryRequest,
    Text,
    Thinking,
    ToolCall,
    ToolResultMessage,
    UserMessage,
)
from afterfold.replay.summaries import select_summariser
from afterfold_adapters import Signal
from afterfold_scenarios.schema import (
    Assistant,
    Compact,
    NewSession,
    Probe,
    RecordedCompaction,
    Rewind,
    Script,
    User,
)


def to_datetime(at_ms: int) -> datetime:
    """Convert Unix milliseconds to a UTC datetime."""
    return datetime.fromtimestamp(at_ms / 1000, UTC)


class Playback:
    """One pass over a script. Subclasses observe it through the `on_` methods.

    `summariser` defaults to that of `select_summariser()`, which calls no model.
    """

    def __init__(
        self, script: Script, config: CompactionConfig, summariser: Summariser | None = None
    ) -> None:
        self.script = script
        self.session = Session(config.settings, config.window, self._request_summary)
        self.compactions: list[int] = []
        """The step index of each compaction."""
        self.first_entries: list[int] = []
        """For each step, the ledger index of its first entry."""
        self.standing_tokens = 0
        self.index = self.now = self._call_count = 0
        self._accepted_tokens = 0
        """The context's size after the previous check. A strategy may decline to compact."""
        self._summariser = summariser or select_summariser()
        self._drops_context = not config.keeps_everything
        self._compacts = self._drops_context and script.auto_compact
        self._config, self._strategy = config, create_strategy(config.strategy)
        self._threshold = self._strategy.get_threshold(config) if config.settings.enabled else inf

    def play(self) -> Self:
        """Play every step. Call it once; it returns this playback."""
        leaves: list[str | None] = []
        for index, step in enumerate(self.script.steps):
            self.index = index
            self.first_entries.append(len(self.session.ledger.entries))
            if isinstance(step, NewSession) and self.index:
                self.on_signal(Signal("session_end", to_datetime(self.now)))
            self.now = step.at
            match step:
                case NewSession():
                    if self._drops_context:
                        self.session.restart()
                    self.on_signal(Signal("session_start", to_datetime(self.now)))
                case User():
                    self._compact_if_needed()
                    self.add([UserMessage(step.text, self.now)])
                case Assistant():
                    self.add_reply(step)
                case Rewind() if self._drops_context:
                    self.on_signal(Signal("rewind", to_datetime(self.now)))
                    self.session.rewind(leaves[step.to_step], self.now, step.summarise)
                case Compact():
                    self._compact_session(self.session.window, step.focus)
                case RecordedCompaction() if self._drops_context:
                    self._compact_as_recorded(step)
                case Rewind() | RecordedCompaction():
                    pass
                case _:
                    self.on_probe(step)
            leaves.append(self.session.ledger.leaf)
        self.on_signal(Signal("session_end", to_datetime(self.now)))
        return self

    def add_reply(self, step: Assistant) -> list[Message]:
        """Append a reply and its tool results, compact if needed, and return those messages."""
        blocks: list[Block] = [Thinking(step.thinking)] if step.thinking else []
        blocks += [Text(step.text)] if step.text else []
        stop_reason = "toolUse" if step.calls else "stop"
        messages: list[Message] = [AssistantMessage(blocks, self.now, stop_reason=stop_reason)]
        for call in step.calls:
            self._call_count += 1
            call_id = f"call_{self._call_count}"
            blocks.append(ToolCall(call_id, call.tool, call.arguments))
            messages.append(
                ToolResultMessage(call_id, call.tool, [Text(call.output)], call.failed, self.now)
            )
        self.add(messages)
        self._compact_if_needed()
        return messages

    def add(self, messages: list[Message]) -> None:
        """Append `messages` to the session."""
        self.on_messages(messages)
        for message in messages:
            self.session.append(message)

    def on_messages(self, messages: list[Message]) -> None:
        """Called before a user message, or a reply with its results, enters the ledger."""

    def on_signal(self, signal: Signal) -> None:
        """Called at each compaction, rewind, session start and session end."""

    def on_probe(self, probe: Probe) -> None:
        """Called at each probe."""

    def on_summary(self, request: SummaryRequest, summary: str) -> None:
        """Called after each call of the summariser."""

    def _request_summary(self, request: SummaryRequest) -> str:
        summary = self._summariser(request)
        self.on_summary(request, summary)
        return summary

    def _compact_if_needed(self) -> None:
        if (context_tokens := self.session.tokens + self.standing_tokens) > self._threshold:
            self._compact_session(context_tokens)
        self._accepted_tokens = self.session.tokens

    def _compact_session(self, context_tokens: int, focus: str = "") -> None:
        strategy, config = self._strategy, self._config
        focus = "\n".join(filter(None, [strategy.instructions, focus]))
        if self._compacts and strategy.compact(
            self.session, context_tokens, config, self.now, focus
        ):
            self._record_compaction()

    def _compact_as_recorded(self, step: RecordedCompaction) -> None:
        entries, first = self.session.ledger.entries, self.first_entries[step.first_kept_step]
        if step.cleared_calls is None:
            first_kept_id = entries[first].id if first < len(entries) else None
            self.session.compact_as_recorded(self.now, step.summary, first_kept_id)
        else:  # a step's results follow its assistant message
            results = [entries[self.first_entries[s] + 1 + c].id for s, c in step.cleared_calls]
            self.session.hide_entries(results, self.now)
        self._record_compaction()

    def _record_compaction(self) -> None:
        self.compactions.append(self.index)
        self.on_signal(Signal("compaction", to_datetime(self.now)))
