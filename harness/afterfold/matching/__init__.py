"""Whether a text states a fact: the right value for its subject, in any wording."""

from afterfold.matching.passage import Passage
from afterfold.matching.target import Target, build_target
from afterfold.matching.values import compile_value_pattern
from afterfold.matching.verdict import Verdict, judge_passages

SCORER_VERSION = 2
"""Increment it whenever a change to this package can alter a score."""

__all__ = [
    "SCORER_VERSION",
    "Passage",
    "Target",
    "Verdict",
    "build_target",
    "compile_value_pattern",
    "judge_passages",
]
