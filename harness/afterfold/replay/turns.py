"""Records a playback as the token counts that the billing simulator takes."""

from bisect import bisect_right
from dataclasses import dataclass, field
from itertools import takewhile
from statistics import fmean
from typing import NamedTuple

from afterfold.billing.inputs import Cut, Rule, Turn
from afterfold.compaction import CompactionConfig
from afterfold.ledger import (
    Message,
    Summariser,
    SummaryRequest,
    count_message_tokens,
    count_text_tokens,
)
from afterfold.replay.playback import Playback
from afterfold_adapters import Signal
from afterfold_scenarios.schema import Assistant, Call, Compact, RecordedCompaction, Script


class RereadStep(NamedTuple):
    """A reply that re-reads files."""

    step: int
    tokens: list[int]
    """Of each re-read."""
    reply_tokens: int | None
    """None if the reply also does other work, so that its turn is needed in any case."""


@dataclass
class TurnLog:
    """A session without its re-reads, and those re-reads."""

    turns: list[Turn] = field(default_factory=list)
    rule: Rule = field(default_factory=Rule)
    steps: list[int] = field(default_factory=list)
    """The step index of each turn."""
    session_starts: dict[int, int] = field(default_factory=dict)
    """The step index at which each session starts, by the index of its first turn."""
    rereads: list[RereadStep] = field(default_factory=list)
    sizes: list[tuple[int, int, int]] = field(default_factory=list)
    """The step, the tokens of all messages so far, and the tokens of the context."""

    def find_turn(self, step: int) -> int:
        """Return the index of the first turn after `step`, or else of its session's last turn."""
        index = bisect_right(self.steps, step)
        is_past_session = index == len(self.steps) or self.session_starts.get(index, 0) > step
        return max(0, index - is_past_session)


class _Compaction(NamedTuple):
    threshold: float
    tokens_before: int
    kept_tokens: int
    summary_input_tokens: int
    summary_tokens: int


class TurnRecorder(Playback):
    """A playback whose `build_turn_log` returns its calls of the model."""

    def __init__(
        self, script: Script, config: CompactionConfig, summariser: Summariser | None
    ) -> None:
        super().__init__(script, config, summariser)
        self._log = TurnLog()
        self._uncut_turns: list[Turn] = []
        """The turns without the strategy's cuts, for a rule to compact."""
        self._automatic: list[_Compaction] = []
        self._tokens_by_id: dict[int, int] = {}
        self._prompt: list[Message] = []
        self._unsent: list[Message] = []
        self._changes: set[str] = set()
        self._summary_input_tokens = self._summary_tokens = 0

    def build_turn_log(self) -> TurnLog:
        """Return the log. If the strategy only summarised, a rule stands for its compactions."""
        log, cuts = self._log, self._automatic
        if cuts and all(cut.summary_tokens for cut in cuts):
            dropped_tokens = sum(cut.tokens_before - cut.kept_tokens for cut in cuts)
            share = sum(cut.summary_input_tokens for cut in cuts) / max(1, dropped_tokens)
            log.turns = self._uncut_turns
            log.rule = Rule(
                round(fmean(cut.threshold for cut in cuts)),
                max(0, round(fmean(cut.kept_tokens for cut in cuts))),
                round(fmean(cut.summary_tokens for cut in cuts)),
                None if self._strategy.summary_reads_cache else share,
            )
        return log

    def add(self, messages: list[Message]) -> None:
        sizes, log = list(map(count_message_tokens, messages)), self._log
        ledger_tokens = sum(sizes) + (log.sizes[-1][1] if log.sizes else 0)
        if isinstance(step := self.script.steps[self.index], Assistant):
            reread_tokens = [call.reread_tokens for call in step.calls if call.reread_tokens]
            only_rereads = bool(reread_tokens) and all(map(_is_mostly_reread, step.calls))
            if reread_tokens:
                reply_tokens = sizes[0] if only_rereads else None
                log.rereads.append(RereadStep(self.index, reread_tokens, reply_tokens))
            if only_rereads:
                sizes[0] = 0
            else:
                self._record_turn(sizes[0])
            for index, call in enumerate(step.calls, 1):
                sizes[index] = max(0, sizes[index] - call.reread_tokens)
        self._tokens_by_id.update(zip(map(id, messages), sizes, strict=True))
        self._unsent += messages
        super().add(messages)
        log.sizes.append((self.index, ledger_tokens, self.session.tokens))

    def on_signal(self, signal: Signal) -> None:
        step, log, change = self.script.steps[self.index], self._log, str(signal.kind)
        if change == "session_start":
            log.session_starts[len(log.steps)] = self.index
        elif isinstance(step, RecordedCompaction):
            change = "microcompaction" if step.cleared_calls else "recorded"
            self._summary_tokens += count_text_tokens(step.summary)
        elif change == "compaction" and not isinstance(step, Compact):
            change, output = "automatic", self._summary_tokens
            kept_tokens, before = self.session.tokens - output, log.sizes[-1][2] if log.sizes else 0
            threshold = max(self._threshold, self._accepted_tokens)
            self._automatic.append(
                _Compaction(threshold, before, kept_tokens, self._summary_input_tokens, output)
            )
        self._changes.add(change)

    def on_summary(self, request: SummaryRequest, summary: str) -> None:
        self._summary_input_tokens += request.tokens
        self._summary_tokens += count_text_tokens(summary)

    def _record_turn(self, output_tokens: int) -> None:
        turn = uncut = Turn(self.now, self._count_tokens(self._unsent), output_tokens)
        if self._changes:
            context = self.session.context()
            turn = self._build_cut_turn(context, output_tokens)
            uncut = uncut if self._changes == {"automatic"} else turn
            self._prompt, self._changes = context, set()
            self._summary_input_tokens = self._summary_tokens = 0
        else:
            self._prompt += self._unsent
        self._unsent = []
        self._log.turns.append(turn)
        self._log.steps.append(self.index)
        self._uncut_turns.append(uncut)

    def _build_cut_turn(self, context: list[Message], output_tokens: int) -> Turn:
        pairs = takewhile(lambda pair: pair[0] == pair[1], zip(self._prompt, context, strict=False))
        cached_tokens = self._count_tokens([message for message, _ in pairs])
        tokens, changes = self._count_tokens(context), self._changes
        is_compaction = not changes <= {"rewind", "session_start", "session_end"}
        reads_cache = self._summary_tokens and (
            "recorded" in changes or (is_compaction and self._strategy.summary_reads_cache)
        )
        summary = self._summary_tokens, None if reads_cache else self._summary_input_tokens
        if is_compaction:
            tail_tokens = max(0, tokens - cached_tokens - self._summary_tokens)
            new_tokens = min(tail_tokens, self._count_tokens(self._unsent))
            cut = Cut(tokens - new_tokens, *summary, cached_tokens, is_compaction=True)
            return Turn(self.now, new_tokens, output_tokens, cut=cut)
        dropped_tokens = self._count_tokens(self._prompt) - cached_tokens
        cut = Cut(None if cached_tokens else 0, *summary, dropped_tokens=dropped_tokens)
        return Turn(self.now, tokens - cached_tokens, output_tokens, cut=cut)

    def _count_tokens(self, messages: list[Message]) -> int:
        known = self._tokens_by_id
        return sum(known[id(m)] if id(m) in known else count_message_tokens(m) for m in messages)


def _is_mostly_reread(call: Call) -> bool:
    return bool(call.reread_tokens) and 2 * call.reread_tokens >= count_text_tokens(call.output)
