"""Measures of a script's shape, for comparison with real transcripts."""

from collections import Counter

import msgspec
import numpy as np

from afterfold_scenarios.generator.builder import estimate_tokens
from afterfold_scenarios.schema import Assistant, User

REAL_SHAPE = {
    "tool results": (0.5, 0.81),
    "tool calls": (0.08, 0.31),
    "thinking": (0.0, 0.15),
    "assistant text": (0.018, 0.08),
    "user": (0.002, 0.045),
    "output median": (31, 333),
    "output p90": (500, 2610),
    "read median": (250, 1440),
}
"""The accepted range of each measure. docs/validity.md has the real transcripts' figures."""


def list_calls(script):
    return [call for step in script.steps if isinstance(step, Assistant) for call in step.calls]


def count_tokens_by_part(script):
    tokens = Counter()
    for step in script.steps:
        if isinstance(step, User):
            tokens["user"] += estimate_tokens(step.text)
        elif isinstance(step, Assistant):
            tokens["assistant text"] += estimate_tokens(step.text)
            tokens["thinking"] += estimate_tokens(step.thinking)
    for call in list_calls(script):
        arguments = msgspec.json.encode(call.arguments).decode()
        tokens["tool calls"] += estimate_tokens(call.tool + arguments)
        tokens["tool results"] += estimate_tokens(call.output)
    return tokens


def measure_shape(script):
    """Return the script's value for each measure of `REAL_SHAPE`."""
    tokens, calls = count_tokens_by_part(script), list_calls(script)
    sizes = [estimate_tokens(call.output) for call in calls]
    read_sizes = [estimate_tokens(call.output) for call in calls if call.tool == "read"]
    return {part: count / tokens.total() for part, count in tokens.items()} | {
        "output median": np.median(sizes),
        "output p90": np.percentile(sizes, 90),
        "read median": np.median(read_sizes or [0]),
    }
