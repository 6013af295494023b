"""Measure what a coding agent still knows after compaction, and what memory costs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from afterfold.errors import InputError, RunStopped

if TYPE_CHECKING:
    from afterfold.analysis.findings import findings
    from afterfold.analysis.packing import pack
    from afterfold.analysis.regression import compare
    from afterfold.analysis.run import Run, load
    from afterfold.analysis.summary import summarise
    from afterfold.analysis.trace import trace
    from afterfold.report.audit import audit
    from afterfold.runner.estimate import estimate
    from afterfold.runner.runner import run
    from afterfold.tuning.tuner import tune

__all__ = [
    "InputError",
    "Run",
    "RunStopped",
    "audit",
    "compare",
    "estimate",
    "findings",
    "load",
    "pack",
    "run",
    "summarise",
    "trace",
    "tune",
]

# Imported on first use, so that the command line starts at once.
_LAZY_IMPORTS = {
    "Run": "analysis.run",
    "audit": "report.audit",
    "compare": "analysis.regression",
    "estimate": "runner.estimate",
    "findings": "analysis.findings",
    "load": "analysis.run",
    "pack": "analysis.packing",
    "run": "runner.runner",
    "summarise": "analysis.summary",
    "trace": "analysis.trace",
    "tune": "tuning.tuner",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY_IMPORTS:
        raise AttributeError(f"module 'afterfold' has no attribute '{name}'")
    return getattr(import_module(f"afterfold.{_LAZY_IMPORTS[name]}"), name)


def __dir__() -> list[str]:
    return __all__
