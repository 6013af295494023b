"""`afterfold.tune`: from transcripts to one recommendation."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from os import PathLike

from afterfold.analysis.billing import compute_monthly_factor, price_turn
from afterfold.billing.prices import DEFAULT_MODEL, require_prices
from afterfold.errors import InputError
from afterfold.transcripts.transcript import Agent, replace_unprintable
from afterfold.tuning.agents import PROFILES, format_setting
from afterfold.tuning.result import Candidate, Recommendation, SessionBill, Tuning, TuningRecord
from afterfold.tuning.sessions import Session, load_sessions
from afterfold.tuning.simulation import SessionModel, simulate_side_turns
from afterfold.tuning.sweep import THRESHOLDS, MemoryEffect, Sweep

MIN_SAVING_SHARE = 0.01
"""Of the agent's bill. A smaller saving is within the simulation's own error."""
_MAX_ERROR = 0.1


def tune(
    paths: str | PathLike[str] | Iterable[str | PathLike[str]],
    backends: str | Sequence[str] = (),
    *,
    window: int | None = None,
    price_as: str | None = None,
) -> Tuning:
    """Replay transcripts under other compaction settings, and recommend one. No file changes.

    Args:
        paths: Transcripts of pi, Claude Code or Codex CLI, or directories of them.
        backends: Local memories to replay too, as `-b` names them.
        window: The model's context window in tokens. Default: inferred for each session.
        price_as: The model whose prices apply to requests that have no known price.

    Raises:
        InputError: An argument is invalid, or no session records priced requests.
    """
    paths = [paths] if isinstance(paths, str | PathLike) else list(paths)
    if window is not None and window <= THRESHOLDS[0]:
        raise InputError(f"--window must be above {THRESHOLDS[0]:,} tokens, not {window:,}.")
    if price_as:
        require_prices(price_as)
    sessions, notices = load_sessions(paths)
    sessions = _select_priced_sessions(sessions, price_as, notices)
    memories: list[MemoryEffect] = []
    if backends:
        from afterfold.tuning.memories import measure_memories

        requests = [backends] if isinstance(backends, str) else backends
        memories, memory_notices = measure_memories(paths, requests)
        notices += memory_notices

    bills, models, fixed_dollars = [], defaultdict[Agent, list[SessionModel]](list), 0.0
    for session in sessions:
        recorded = session.recorded
        costs = [(t, cost) for t in recorded.turns if not t.is_copy and (cost := price_turn(t))]
        dollars = simulate_side_turns([turn for turn, _ in costs if turn.index is None])
        fixed_dollars, threshold = fixed_dollars + dollars, None
        if any(not turn.is_copy for turn in session.turns):
            models[recorded.agent].append(model := SessionModel(session, window))
            dollars, threshold = dollars + model.simulate_as_recorded(), model.threshold
        recorded_dollars = sum(cost.total for _, cost in costs)
        bills.append(
            SessionBill(recorded.path, recorded.agent, threshold, recorded_dollars, dollars)
        )

    sweeps = [Sweep(agent, each) for agent, each in models.items()]
    sweeps.sort(key=lambda sweep: sweep.current_dollars, reverse=True)
    current_dollars = fixed_dollars + sum(sweep.current_dollars for sweep in sweeps)
    candidates, gains = [], []
    for sweep in sweeps:
        calibration = _compute_calibration(sweep.agent, bills, notices)
        own = list(sweep.build_candidates(memories, current_dollars, calibration))
        min_saving = MIN_SAVING_SHARE * sweep.current_dollars
        gains += [each for each in own if each.is_settable and each.saving_low > min_saving]
        candidates += own
    factor = compute_monthly_factor([session.recorded for session in sessions])
    recommendation = Recommendation(
        "Keep your defaults: no setting of your agent saves at least"
        f" {MIN_SAVING_SHARE:.0%} across its whole range."
    )
    if best := max(gains, key=lambda each: each.saving, default=None):
        recommendation = _recommend_candidate(best, models[best.agent], factor)
    record = TuningRecord(
        sum(bill.recorded_dollars for bill in bills),
        sum(bill.simulated_dollars for bill in bills),
        current_dollars,
        factor,
        {sweep.agent: sweep.rereads.compaction_count for sweep in sweeps},
        candidates,
        recommendation,
        bills,
        notices,
    )
    return Tuning(record)


def _select_priced_sessions(
    sessions: list[Session], price_as: str | None, notices: list[str]
) -> list[Session]:
    selected, reasons = [], Counter[str]()
    for session in sessions:
        for turn in session.recorded.turns if price_as else ():
            if price_as and not price_turn(turn):
                turn.provider, turn.model = "", price_as
        if unpriced := next((turn for turn in session.turns if not price_turn(turn)), None):
            model = replace_unprintable(unpriced.model)
            reasons[f"the model '{model}' has no known price (try --price-as {DEFAULT_MODEL})"] += 1
        elif not session.recorded.turns:
            reasons["they record no token usage"] += 1
        else:
            selected.append(session)
    notices += [f"Sessions left out because {reason}: {n:,}." for reason, n in reasons.items()]
    if not selected:
        raise InputError(" ".join(["There is no bill to tune.", *notices]))
    return selected


def _compute_calibration(agent: Agent, bills: list[SessionBill], notices: list[str]) -> float:
    """Return recorded over simulated dollars, and add a notice if they differ much."""
    recorded = sum(bill.recorded_dollars for bill in bills if bill.agent == agent)
    simulated = sum(bill.simulated_dollars for bill in bills if bill.agent == agent)
    if not recorded or not simulated:
        return 1
    if abs(error := simulated / recorded - 1) > _MAX_ERROR:
        notices.append(
            f"The simulated bill of {PROFILES[agent].title} differs from the recorded one by"
            f" {error:+.0%}. Its ranges are widened by that much."
        )
    return recorded / simulated


def _recommend_candidate(
    best: Candidate, models: list[SessionModel], factor: float | None
) -> Recommendation:
    profile, scale = PROFILES[best.agent], factor or 1
    period = "a month" if factor else "in these sessions"
    saving, low, high = (each * scale for each in (best.saving, best.saving_low, best.saving_high))
    tail = f" and keep {best.kept_tokens:,}" if best.kept_tokens else ""
    text = (
        f"Have {profile.title} compact at {best.threshold:,} tokens{tail}. That saves about"
        f" ${saving:,.2f} {period} (${low:,.2f} to ${high:,.2f}). What you lose:"
        f" {max(0, best.extra_compactions) * scale:,.1f} more compactions {period}, each of which"
        " replaces the history with a summary. The saving is net of"
        f" {max(0, best.extra_reread_tokens) * scale:,.0f} more tokens of files read again."
    )
    windows = {model.model: model.window for model in sorted(models, key=lambda m: m.window)}
    if best.agent == "pi":
        sizes = " or ".join(f"{window:,}" for window in sorted(set(windows.values())))
        text += f" The setting assumes a window of {sizes} tokens; --window changes that."
    setting = format_setting(best.agent, best.threshold, best.kept_tokens, windows)
    if not factor:
        return Recommendation(text, best, settings_path=profile.settings_path, setting=setting)
    return Recommendation(text, best, saving, low, high, profile.settings_path, setting)
