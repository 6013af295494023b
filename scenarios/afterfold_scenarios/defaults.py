"""The default window and pi's default compaction settings, in tokens.

They are defined here because scripts are sized for them and this package cannot import the
harness. Changing one changes every generated script, and so every scenario's version.
"""

DEFAULT_WINDOW = 65_536
RESERVE_TOKENS = 16_384
KEEP_RECENT_TOKENS = 20_000
DEFAULT_QUESTION_COUNT = 40
