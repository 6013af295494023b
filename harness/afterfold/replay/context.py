"""The context as passages that can be searched for a fact."""

from dataclasses import dataclass

from afterfold.compaction.cut import list_items
from afterfold.ledger import (
    BranchSummaryMessage,
    CompactionSummaryMessage,
    CustomMessage,
    Message,
    ToolResultMessage,
    UserMessage,
    join_text_blocks,
)
from afterfold.matching import Passage
from afterfold_adapters import Event, ToolCall


@dataclass(eq=False)
class Context:
    """The messages and the summaries that the model sees at one step. Hashed by identity."""

    recent: list[Passage]
    summaries: list[Passage]


class PassageCache:
    """Holds one passage for each message, shared by all contexts that contain it."""

    def __init__(self) -> None:
        self._by_message_id: dict[int, Passage] = {}
        self._by_summary: dict[str, Passage] = {}
        self._step_by_timestamp: dict[int, int] = {}

    def add_messages(self, messages: list[Message], events: list[Event], step: int = 0) -> None:
        """Cache the text of each of `events` for the message at the same index."""
        for message, event in zip(messages, events, strict=True):
            self._by_message_id[id(message)] = Passage(event.full_text, event.role, step)
            self._step_by_timestamp[message.timestamp] = step

    def build_context(self, messages: list[Message]) -> Context:
        """Return the passages of `messages`."""
        context = Context([], [])
        for message in messages:
            if passage := self._by_message_id.get(id(message)):
                context.recent.append(passage)
            elif isinstance(message, CompactionSummaryMessage | BranchSummaryMessage):
                if message.summary not in self._by_summary:
                    self._by_summary[message.summary] = Passage(message.summary, "summary")
                context.summaries.append(self._by_summary[message.summary])
            else:
                context.recent.append(self._build_rewritten_passage(message))
        return context

    def _build_rewritten_passage(self, message: Message) -> Passage:
        """Return the passage of a message that a strategy masked, truncated or restored."""
        assert isinstance(message, UserMessage | ToolResultMessage | CustomMessage)
        text, (item,) = join_text_blocks(message.content, "\n"), list_items([message])
        if item.path:
            text = f"{ToolCall('', item.tool, {'path': item.path}).line}\n{text}"
        step = self._step_by_timestamp.get(message.timestamp, 0)
        return Passage(text, "tool" if item.tool else "user", step)
