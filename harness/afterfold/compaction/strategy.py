"""The base class of compaction strategies, and the settings that a script is played under."""

from collections.abc import Sequence
from typing import Annotated, ClassVar

from msgspec import Meta, Struct

from afterfold.compaction.cut import Cut, Item, apply_cut, list_items
from afterfold.errors import InputError
from afterfold.ledger import Session, Settings
from afterfold.schema import DEFAULT_COMPACTION

Count = Annotated[int, Meta(ge=0)]


class CompactionConfig(Struct, frozen=True):
    """The window, settings and strategy that a script is played under."""

    window: int
    settings: Settings
    keeps_everything: bool = False
    """The `full-context` control: no compaction, rewind or new session removes anything."""
    strategy: str = DEFAULT_COMPACTION
    """A value of `--compaction`."""


class CompactionStrategy(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Decides when the context is compacted and what stays in it. Its fields are its options.

    A subclass defines `select_cut`, which must be a pure function of its arguments: the same rule
    is applied to ledgers, and to token counts when cost is simulated.
    """

    uses_pi_settings: ClassVar[bool] = True
    """Whether reserveTokens and keepRecentTokens have an effect, and so are swept."""
    summary_reads_cache: ClassVar[bool] = False
    """Whether the summary request is the conversation itself, and so is billed as a cache read."""

    threshold: Count | None = None
    """Overrides `get_default_threshold`."""
    instructions: str = ""
    """The user's own instruction, sent with every summary request."""

    def get_default_threshold(self, config: CompactionConfig) -> int:
        """Return the context size in tokens above which `select_cut` is called."""
        return config.window - config.settings.reserve_tokens

    def select_cut(
        self, items: Sequence[Item], context_tokens: int, config: CompactionConfig
    ) -> Cut | None:
        """Return the change to the context `items`, or None to leave it as it is.

        `context_tokens` includes text outside `items`, such as a memory's standing text. For a
        manual compaction it is the whole window.
        """
        raise NotImplementedError("select_cut is not defined")

    def get_kept_tokens(self, config: CompactionConfig) -> int:
        """Return the tokens that a cut keeps by design, which the threshold must exceed."""
        return 0

    def get_threshold(self, config: CompactionConfig) -> int:
        """Return the option `threshold` if it is set, else the default."""
        return self.get_default_threshold(config) if self.threshold is None else self.threshold

    def validate(self, config: CompactionConfig) -> None:
        """Raise `InputError` if the threshold does not suit the window of `config`."""
        threshold, kept_tokens = self.get_threshold(config), self.get_kept_tokens(config)
        if not kept_tokens < threshold <= config.window:
            raise InputError(
                f"Compaction '{config.strategy}' has a threshold of {threshold:,} tokens. It must"
                f" be above the {kept_tokens:,} that are kept, and at most the window of"
                f" {config.window:,}. Change --window or the option 'threshold'."
            )

    def compact(
        self,
        session: Session,
        context_tokens: int,
        config: CompactionConfig,
        at_ms: int,
        focus: str,
    ) -> bool:
        """Apply `select_cut` to `session` at the time `at_ms`, and return whether it changed.

        `focus` is the instruction for the summariser.

        Raises:
            InputError: `select_cut` raised an exception or returned an invalid cut.
        """
        items = list_items(session.context())
        try:
            if (cut := self.select_cut(items, context_tokens, config)) is None:
                return False
            Cut.validate(cut, items)
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise InputError(f"Compaction '{config.strategy}' failed with {cause}") from error
        return apply_cut(cut, session, at_ms, focus)
