"""The `MemoryBackend` protocol, and the data that a backend receives."""

import json
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, Protocol

Track = Literal["verbatim", "model"]

_CALL_LINE_LIMIT = 160


@dataclass(frozen=True)
class ToolCall:
    """One call of a tool by the agent."""

    id: str
    name: str
    arguments: Mapping[str, Any]

    @property
    def line(self) -> str:
        """The call on one short line, such as `[tool read: src/login.ts]`."""
        target = self.arguments.get("path") or self.arguments.get("command")
        words = str(target or json.dumps(self.arguments, ensure_ascii=False)).split()
        return f"[tool {self.name}: {' '.join(words)[:_CALL_LINE_LIMIT]}]"

    @property
    def body(self) -> str:
        """The argument text that `line` omits, such as a written file or a long command."""
        line = self.line
        return "\n".join(text for text in _collect_strings(self.arguments) if text not in line)


def _collect_strings(value: object) -> list[str]:
    if isinstance(value, str):
        return [value]
    if isinstance(value, Mapping):
        value = list(value.values())
    return (
        [text for item in value for text in _collect_strings(item)]
        if isinstance(value, list)
        else []
    )


@dataclass(frozen=True)
class Event:
    """One message of the session."""

    role: Literal["user", "assistant", "tool"]
    text: str
    at: datetime
    calls: tuple[ToolCall, ...] = ()
    """The calls that an assistant made, or the one call that a tool result answers."""
    chunks: tuple[str, ...] = ()
    """`full_text` in pieces. On the `verbatim` track, store these and nothing else."""

    @property
    def parts(self) -> list[tuple[str, str]]:
        """(call line, text) pairs. The call line is empty for the message's own text."""
        if self.role == "tool":
            return [(self.calls[0].line, self.text)]
        parts = [("", self.text), *((call.line, call.body) for call in self.calls)]
        return [(line, text) for line, text in parts if text.strip()]

    @property
    def full_text(self) -> str:
        """Everything in the event as plain text, for a framework that has no tool messages."""
        return "\n".join(f"{line}\n{text}" if line else text for line, text in self.parts)


@dataclass(frozen=True)
class Signal:
    """Announces a session transition, after every earlier event has been added."""

    kind: Literal["session_start", "compaction", "rewind", "session_end"]
    at: datetime


@dataclass(frozen=True)
class Endpoint:
    """The gateway: an OpenAI-compatible server. A model call made elsewhere is not metered."""

    base_url: str
    api_key: str
    chat_model: str | None
    """None on the `verbatim` track, where chat calls are refused."""
    embedding_model: str
    embedding_dimensions: int

    def post(self, path: str, request: Mapping[str, Any]) -> Any:
        """POST `request` as JSON to `path`, such as "embeddings", and return the decoded reply.

        Raises:
            OSError: The gateway is unreachable or answers with an error status.
        """
        from urllib.request import Request, urlopen

        headers = {"Authorization": f"Bearer {self.api_key}", "Content-Type": "application/json"}
        body = json.dumps(request).encode()
        with urlopen(Request(f"{self.base_url}/{path}", body, headers)) as response:
            return json.load(response)


@dataclass(frozen=True)
class Setup:
    """What a backend is constructed with."""

    track: Track
    gateway: Endpoint
    folder: Path
    """An empty private directory, removed afterwards."""
    namespace: str
    """Never used before. Lower-case letters and digits only, which every store accepts."""
    options: Mapping[str, Any] = field(default_factory=dict)


class MemoryBackend(Protocol):
    """One instance is one empty memory. Subclass this, and write `add` and `search`."""

    is_metered: bool = True
    """Set to False if any model call bypasses the gateway. Spend is then unknown, not zero."""
    searches_by_tool: bool = False
    """Set to True if the agent searches by calling a tool. Each search is then billed a turn."""

    def __init__(self, setup: Setup) -> None: ...

    @classmethod
    def serve(cls, setup: Setup) -> AbstractContextManager[object]:
        """Return a context manager for shared resources. A worker enters it once, at start."""
        return nullcontext()

    def add(self, events: Sequence[Event]) -> None:
        """Store a batch of events. A tool result is in the same batch as its call."""

    def search(self, query: str, limit: int) -> Sequence[str]:
        """Return at most `limit` hits for `query`, best first, as the agent would see them."""

    def signal(self, signal: Signal) -> None:
        """Handle an imminent compaction or rewind, or a session's start or end."""
        return

    def settle(self) -> None:
        """Block until everything that was added is searchable."""
        return

    def standing_text(self) -> str:
        """Return the text that this memory adds to every prompt without a search."""
        return ""

    def tool_definitions(self) -> str:
        """Return the definitions of the tools that this memory adds to every prompt."""
        return ""

    def contents(self) -> Sequence[str] | None:
        """Return every memory, or None. It separates "never stored" from "not retrieved"."""
        return None

    def count(self) -> int | None:
        """Return how many memories a model extracted, if `search` could hide that none were."""
        return None

    def notes(self) -> Sequence[str]:
        """Return departures known only at run time. Reports show them with the score."""
        return ()

    def close(self) -> None:
        """Release what this instance holds, and remove its data from any shared server."""
        return
