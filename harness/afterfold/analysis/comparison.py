"""The result of comparing two runs, and its plain text."""

from collections import defaultdict
from dataclasses import dataclass, field
from math import inf
from typing import Literal

from afterfold.analysis.descriptions import describe_outcome, describe_script
from afterfold.analysis.metrics import RECALL, Unit
from afterfold.analysis.text import sanitize_line
from afterfold.errors import InputError
from afterfold.schema import CellKey, ProbeResult

Outcome = Literal["pass", "regression", "undecided"]

DEFAULT_COST_TOLERANCE = 2.0
"""Percent."""

_MAX_PRINTED_FLIPS = 20
_HEADLINES = {"pass": "No regression", "regression": "Regression", "undecided": "Cannot tell"}
_VALUE_FORMATS = {"share": "{:z.1%}", "milliseconds": "{:z,.1f} ms", "dollars": "${:z,.3f}"}


@dataclass(frozen=True)
class Criteria:
    """What counts as a regression. See `compare` for the fields."""

    tolerance: float = 0.0
    cost_tolerance: float = DEFAULT_COST_TOLERANCE
    latency_tolerance: float | None = None
    strict: bool = False

    def __post_init__(self) -> None:
        for name in ("tolerance", "cost_tolerance", "latency_tolerance"):
            if (value := getattr(self, name)) is not None and not 0 <= value < inf:
                option = f"--{name.replace('_', '-')}"
                raise InputError(f"{option} must be a finite number of at least 0, not {value}.")


@dataclass(frozen=True)
class Check:
    """The verdict on one measure of one backend."""

    group: str
    backend: str
    measure: str
    """A metric's key, `cells ok` or `lost probes`."""
    outcome: Outcome
    base: float | None = None
    new: float | None = None
    remark: str = ""
    unit: Unit = "count"

    def describe_change(self) -> str:
        """Return the two values and the remark."""
        template = _VALUE_FORMATS.get(self.unit, "{:z,.0f}")
        base, new = ("unknown" if v is None else template.format(v) for v in (self.base, self.new))
        return f"{base} → {new}" + f" ({self.remark})" * bool(self.remark)


@dataclass(frozen=True)
class Flip:
    """A probe whose score changed."""

    key: CellKey
    base: ProbeResult
    new: ProbeResult
    query: str
    """Empty for a private cell and for a packed run."""

    @property
    def lost(self) -> bool:
        return (self.new.score or 0) < (self.base.score or 0)


@dataclass
class Comparison:
    """The checks and flipped probes of `compare`. `str()` gives what the command prints."""

    exact: bool
    criteria: Criteria
    differences: list[str]
    notes: list[str]
    checks: list[Check] = field(default_factory=list)
    flips: list[Flip] = field(default_factory=list)

    @property
    def outcome(self) -> Outcome:
        outcomes = {check.outcome for check in self.checks}
        if "regression" in outcomes:
            return "regression"
        return "undecided" if "undecided" in outcomes else "pass"

    @property
    def headline(self) -> str:
        return _HEADLINES[self.outcome]

    def __str__(self) -> str:
        lines = [f"{self.headline}.", *self.describe_method()]
        for group, checks in self.select_notable_checks().items():
            lines += ["", group]
            lines += [
                f"  {check.outcome:10}  {check.backend}: {check.measure} {check.describe_change()}"
                for check in checks
            ]
        if self.flips:
            lines += ["", self.describe_flip_counts()]
            lines += [f"  {line}" for line in self.describe_flips(_MAX_PRINTED_FLIPS)]
        if self.notes:
            lines += ["", *self.notes]
        return "\n".join(map(sanitize_line, lines))

    def describe_method(self) -> list[str]:
        """List the method, the criteria and how the runs differ."""
        criteria = self.criteria
        lines = [
            f"Compared {'exactly' if self.exact else 'against noise'}, with a tolerance of"
            f" {criteria.tolerance:g} points of recall and {criteria.cost_tolerance:g}% of cost."
        ]
        if criteria.latency_tolerance is not None:
            lines.append(f"Latency may rise by {criteria.latency_tolerance:g}%.")
        if criteria.strict:
            lines.append("Strict: any lost probe is a regression.")
        return lines + [f"The runs differ: {difference}." for difference in self.differences]

    def select_notable_checks(self) -> dict[str, list[Check]]:
        """Select overall recall and the checks that did not pass, by group."""
        checks_by_group: defaultdict[str, list[Check]] = defaultdict(list)
        for check in self.checks:
            if check.measure == RECALL.key or check.outcome != "pass":
                checks_by_group[check.group].append(check)
        return checks_by_group

    def describe_flip_counts(self) -> str:
        """Return how many probes were lost and gained."""
        lost_count = sum(flip.lost for flip in self.flips)
        return f"Probes that flipped: {lost_count:,} lost, {len(self.flips) - lost_count:,} gained"

    def describe_flips(self, limit: int | None = None) -> list[str]:
        """List up to `limit` losses, then as many gains. Backends that regressed come first."""
        regressed = {check.backend for check in self.checks if check.outcome == "regression"}
        ordered = sorted(self.flips, key=lambda flip: flip.key.backend not in regressed)
        is_sweep = len({flip.key.settings for flip in ordered}) > 1
        lines = []
        for is_lost, direction in ((True, "lost"), (False, "gained")):
            flips = [flip for flip in ordered if flip.lost == is_lost]
            lines += [f"{direction}: {_describe_flip(flip, is_sweep)}" for flip in flips[:limit]]
            if limit is not None and len(flips) > limit:
                lines.append(f"and {len(flips) - limit:,} more {direction}; --junit lists all")
        return lines


def _describe_flip(flip: Flip, include_settings: bool) -> str:
    key, probe = flip.key, flip.new
    script = describe_script(key) + f" ({key.settings})" * include_settings
    text = f"{key.backend}, {script}, {probe.probe} ({probe.kind}), now {describe_outcome(probe)}."
    return f"{text} {flip.query}".strip()
