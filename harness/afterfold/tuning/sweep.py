"""Bills one agent's sessions under each candidate setting."""

from collections.abc import Iterator, Sequence
from statistics import fmean, median
from typing import NamedTuple

from afterfold.billing.inputs import Masking, Rule
from afterfold.compaction.masking import MaskingCompaction
from afterfold.transcripts.transcript import Agent
from afterfold.tuning.agents import PROFILES
from afterfold.tuning.rereads import ERROR_FACTORS, estimate_rereads
from afterfold.tuning.result import Candidate
from afterfold.tuning.simulation import SessionModel

NO_MEMORY = "compaction-only"
THRESHOLDS = tuple(1000 * each for each in (50, 67, 82, 97, 117, 137, 167, 217, 317, 467, 667))
"""Claude Code's setting is 33,000 more, and so a round number."""
_PI_KEPT_TOKENS = (10_000, 20_000, 40_000)
_POSITION_COUNT = 5
_OTHER_POSITION_COUNT = 2
"""For settings that cannot be recommended."""
_MEASURED_CONTEXT_TOKENS = 200_000
"""The corpus's compactions drop about this much. Re-reading grows only with larger contexts."""
_CASES = ((1, 0.5), (ERROR_FACTORS[0], 0), (ERROR_FACTORS[1], 1))
"""Expected, low and high: the factor on re-reads, and the share of a lost tail that is re-read."""


class MemoryEffect(NamedTuple):
    """What a memory changes after one compaction."""

    backend: str
    saved_share: float
    """Of the re-reads that remain without a memory."""
    retrieved_tokens: float


class _Setting(NamedTuple):
    compaction: str
    threshold: int | None
    """None: each session's own."""
    kept_tokens: int | None = None
    memory: MemoryEffect | None = None


class _Outcome(NamedTuple):
    dollars: float
    compactions: float
    reread_tokens: float


class Sweep:
    """The sessions `models` of `agent`, with the sizes that their compactions show."""

    def __init__(self, agent: Agent, models: Sequence[SessionModel]) -> None:
        self.agent, self._models, self._profile = agent, models, PROFILES[agent]
        self.rereads = estimate_rereads(model.session for model in models)
        boundaries = [(model, each) for model in models for each in model.session.boundaries]
        summaries = [each.compaction.summary_tokens for _, each in boundaries]
        self._summary_tokens = round(
            fmean([*filter(None, summaries)] or [self._profile.summary_tokens])
        )
        tails = [
            model.session.turns[each.turn].prompt_tokens
            - model.prefix_tokens
            - self._summary_tokens
            for model, each in boundaries
        ]
        self._kept_tokens = self._profile.kept_tokens
        if tails and agent != "pi":  # pi's tail is a setting
            self._kept_tokens = max(0, round(fmean(tails)))
        growth = sum(m.peak_tokens * (len(m.compaction_sizes) + 1) for m in models)
        truncated_tokens = sum(model.session.truncated_tokens for model in models)
        self._summary_input_share = max(0.1, 1 - truncated_tokens / growth)
        self._configured_threshold = _find_configured_threshold(models)
        self._outcomes: dict[tuple[SessionModel, Rule, int], _Outcome] = {}
        self._current = {
            count: self._bill_cases(_Setting(agent, None), count)
            for count in (_POSITION_COUNT, _OTHER_POSITION_COUNT)
        }
        self.current_dollars = self._current[_POSITION_COUNT][0].dollars

    def build_candidates(
        self, memories: Sequence[MemoryEffect], total_dollars: float, calibration: float
    ) -> Iterator[Candidate]:
        """Yield the candidates.

        Args:
            memories: Each is combined with the agent's own strategy.
            total_dollars: The current bill of all sessions, of every agent.
            calibration: Recorded over simulated dollars. Each range covers this factor too.
        """
        for setting in self._list_settings(memories):
            assert setting.threshold
            is_settable = setting.compaction == self.agent and not setting.memory
            count = _POSITION_COUNT if setting.compaction == self.agent else _OTHER_POSITION_COUNT
            current, outcomes = self._current[count], self._bill_cases(setting, count)
            savings = [
                old.dollars - new.dollars for old, new in zip(current, outcomes, strict=True)
            ]
            savings += [saving * calibration for saving in savings]
            yield Candidate(
                self.agent,
                setting.compaction,
                setting.threshold,
                setting.kept_tokens,
                setting.memory.backend if setting.memory else NO_MEMORY,
                is_settable,
                total_dollars - savings[0],
                total_dollars - max(savings),
                total_dollars - min(savings),
                savings[0],
                min(savings),
                max(savings),
                outcomes[0].compactions - current[0].compactions,
                outcomes[0].reread_tokens - current[0].reread_tokens,
            )

    def _list_settings(self, memories: Sequence[MemoryEffect]) -> Iterator[_Setting]:
        limit = max(self._get_limit(model) for model in self._models)
        lowest = max(self._profile.min_threshold, THRESHOLDS[0])
        thresholds = [each for each in THRESHOLDS if lowest <= each <= max(limit, lowest)]
        own_tail = self._kept_tokens if self.agent == "pi" else None
        for threshold in thresholds:
            for compaction in ("claude-code", "codex", "masking"):
                yield _Setting(compaction, threshold)
            for kept_tokens in _PI_KEPT_TOKENS:
                yield _Setting("pi", threshold, kept_tokens)
            for memory in memories:
                yield _Setting(self.agent, threshold, own_tail, memory)

    def _get_limit(self, model: SessionModel) -> int:
        """Only a configured threshold can be raised: the window or the user set any other."""
        configured = self._configured_threshold
        if configured and abs(model.threshold / configured - 1) < 0.1:
            return max(model.threshold, model.default_threshold)
        return model.threshold

    def _bill_cases(self, setting: _Setting, position_count: int) -> list[_Outcome]:
        totals = []
        for case in _CASES:
            outcomes = (self._bill_session(m, setting, case, position_count) for m in self._models)
            totals.append(_Outcome(*map(sum, zip(*outcomes, strict=True))))
        return totals

    def _bill_session(
        self, model: SessionModel, setting: _Setting, case: tuple[float, float], position_count: int
    ) -> _Outcome:
        threshold = model.threshold
        if setting.threshold:
            threshold = min(setting.threshold, self._get_limit(model))
        rule, reread_tokens = self._build_rule(model, setting, threshold, *case)
        key = (model, rule, position_count)
        if key not in self._outcomes:
            bill = model.compute_bill(rule, position_count)
            dollars = model.compute_dollars(bill.total, threshold)
            self._outcomes[key] = _Outcome(
                dollars, bill.compactions, bill.compactions * reread_tokens
            )
        outcome = self._outcomes[key]
        if not rule.masking:
            return outcome
        # No transcript records masking, so it is charged the re-reads of pi's summaries.
        summarising, _ = self._build_rule(model, _Setting("pi", threshold), threshold, *case)
        bill = model.compute_bill(summarising, 1)
        share = max(0, 1 - outcome.compactions / bill.compactions) if bill.compactions else 0
        return _Outcome(
            outcome.dollars + share * model.compute_dollars(bill.reread, threshold),
            outcome.compactions,
            outcome.reread_tokens + share * bill.compactions * reread_tokens,
        )

    def _build_rule(
        self,
        model: SessionModel,
        setting: _Setting,
        threshold: int,
        factor: float,
        lost_tail_share: float,
    ) -> tuple[Rule, float]:
        """Return the rule, and how many of the tokens that follow a compaction are re-reads."""
        is_pi = setting.compaction in ("pi", "masking")
        kept_tokens, summary_tokens = self._kept_tokens, self._summary_tokens
        if setting.compaction != self.agent:
            profile = next(
                (p for n, p in PROFILES.items() if n == setting.compaction), PROFILES["pi"]
            )
            kept_tokens = profile.kept_tokens
        kept_tokens = setting.kept_tokens or kept_tokens
        scale = min(1, max(threshold, _MEASURED_CONTEXT_TOKENS) / model.peak_tokens)
        reread_tokens = factor * self.rereads.share * model.dropped_read_tokens * scale
        reread_tokens += lost_tail_share * max(0, self._kept_tokens - kept_tokens)
        retrieved_tokens, masking = 0.0, None
        if memory := setting.memory:
            reread_tokens *= 1 - memory.saved_share
            retrieved_tokens = memory.retrieved_tokens
        if setting.compaction == "masking":
            defaults = MaskingCompaction()
            masking = Masking(threshold, defaults.results, min_tokens=defaults.min_tokens)
            threshold = self._get_limit(model)
        rule = Rule(
            threshold,
            kept_tokens + model.prefix_tokens - model.cached_prefix_tokens,
            summary_tokens,
            self._summary_input_share if is_pi else None,
            reread_tokens + retrieved_tokens,
            reread_tokens * self.rereads.calls_per_token,
            masking,
        )
        return rule, reread_tokens


def _find_configured_threshold(models: Sequence[SessionModel]) -> float | None:
    """Return the size at which most compactions fall, if at least three do."""
    sizes = [size for model in models for size in model.compaction_sizes]
    middle = median(sizes) if sizes else 1
    count = sum(abs(size / middle - 1) < 0.05 for size in sizes)
    return middle if count >= max(3, len(sizes) / 2) else None
