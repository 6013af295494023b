"""What the harness knows of a backend without importing its framework."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from afterfold_adapters.protocol import Track


@dataclass(frozen=True)
class Environment:
    """A separate Python 3.12 environment, built on first use."""

    package: str
    """The distribution whose version is the backend's version."""
    requirements: Path
    """Every package, pinned, with time-machine. Compiled from the `.in` file beside it."""
    size_mb: int
    conda: tuple[str, ...] = ()
    """Programs from conda-forge, with their dependencies."""
    conda_data: tuple[str, ...] = ()
    """Data from conda-forge, without its dependencies."""
    finish: Path | None = None
    """A script that the new Python runs last, given the version. `$UV` is uv."""

    @property
    def pinned_version(self) -> str:
        pin = rf"^{re.escape(self.package)}==([^\s;]+)"
        return str(re.findall(pin, self.requirements.read_text(), re.I | re.M)[0])


@dataclass(frozen=True)
class UsageProfile:
    """Measured usage per 1,000 written tokens. `--dry-run` extrapolates from it."""

    calls: float = 0
    prompt_tokens: int = 0
    seconds: float = 0.003


def starts_own_server(options: Mapping[str, Any]) -> bool:
    """`is_metered` for a framework whose option `url` selects an external instance."""
    return not options["url"]


@dataclass(frozen=True)
class BackendSpec:
    """Declares a backend: its class, environment, options and departures."""

    name: str
    description: str
    target: str | None
    """`module:Class`, or None for a control that has no store."""
    environment: Environment | None = None
    """None runs it with the harness's own Python."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """Set before the framework is imported: mainly its telemetry switches."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """The options that it takes, with their defaults."""
    departures: Mapping[Track, tuple[str, ...]] = field(default_factory=dict)
    """How it differs from its vendor's set-up. Printed with every score."""
    get_skip_reason: Callable[[Track, Mapping[str, Any]], str | None] = lambda track, options: None
    """Returns why it cannot run on a track with these options, and the remedy; or None."""
    secrets: tuple[str, ...] = ()
    """The user's environment variables that it receives, such as its service's key."""
    timeout_s: float = 60
    """The limit for one call, excluding time spent waiting for a model."""
    one_worker: bool = False
    """Its cells run serially in one worker, because `serve` is expensive."""
    calls_models: bool = True
    reads_whole_context: bool = False
    """One of its prompts can be as long as the agent's context, so the model must hold that."""
    usage_profile: UsageProfile | None = None
    """None if it has not been measured: the estimate is then unknown, not zero."""
    is_metered: Callable[[Mapping[str, Any]], bool] = lambda options: True
    """Whether all its model calls pass the gateway with these options. If not, spend is unknown."""
    is_framework: bool = False
    checks_validity: bool = False
    """It tests a workload and is no memory, so `-b all` leaves it out."""
    compacts: bool = True
