"""What each agent can be set to, and the text that sets it."""

import json
from collections.abc import Mapping

from msgspec import Struct

from afterfold.compaction import CompactionConfig, create_strategy
from afterfold.compaction.claude_code import RESERVE_TOKENS
from afterfold.ledger import Settings
from afterfold.transcripts.transcript import Agent


class AgentProfile(Struct, frozen=True):
    """The token counts are typical of the corpus, and apply where the user's sessions have none."""

    title: str
    settings_path: str
    min_threshold: int
    summary_tokens: int
    kept_tokens: int
    """What a compaction leaves beside the system prompt and the summary."""
    cached_prefix_share: float
    """The part of a session's first prompt that stays cached through a compaction."""


PROFILES: dict[Agent, AgentProfile] = {
    "claude-code": AgentProfile(
        "Claude Code", "~/.claude/settings.json", 100_000 - RESERVE_TOKENS, 3100, 8000, 0.6
    ),
    "codex": AgentProfile("Codex CLI", "~/.codex/config.toml", 0, 3100, 2500, 0.5),
    "pi": AgentProfile(
        "pi", "~/.pi/agent/settings.json", 0, 1000, Settings().keep_recent_tokens, 1
    ),
}


def get_default_threshold(agent: Agent, window: int) -> int:
    """Return the prompt size above which `agent` compacts by default."""
    return create_strategy(agent).get_threshold(CompactionConfig(window, Settings()))


def infer_window(model: str, peak_tokens: int) -> int:
    """Return the smallest usual window of the family of `model` that holds `peak_tokens`."""
    smallest = 272_000 if "gpt" in model else 1_048_576 if "gemini" in model else 200_000
    return smallest if peak_tokens <= smallest else max(1_000_000, peak_tokens)


def format_setting(
    agent: Agent, threshold: int, kept_tokens: int | None, windows: Mapping[str, int]
) -> str:
    """Return the text for the settings file of `agent`. `windows` is by `provider/model`."""
    if agent == "codex":
        return f"model_auto_compact_token_limit = {threshold}"
    if agent == "claude-code":
        window = threshold + RESERVE_TOKENS
        return json.dumps({"env": {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": str(window)}})
    # By model, since a reserve that suits one window can exceed another.
    overrides = {
        model: {"reserveTokens": max(window - threshold, Settings().reserve_tokens)}
        for model, window in windows.items()
    }
    settings = {"keepRecentTokens": kept_tokens, "modelOverrides": overrides}
    return json.dumps({"compaction": settings}, indent=2)
