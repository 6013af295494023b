"""The script: what happens in a scenario, step by step, with every tool's output filled in.

Times are Unix milliseconds. Scripts are stored in run directories, so fields may be added with
defaults but never renamed.
"""

from typing import Any, Literal

from msgspec import Struct

Kind = Literal[
    "marked",
    "unmarked",
    "decision",
    "file",
    "output",
    "updated",
    "abandoned",
    "earlier-day",
    "cause",
    "reason",
    "prohibition",
    "order",
    "plot",
]


class Call(Struct, frozen=True, omit_defaults=True):
    """A call of one of pi's tools (`read`, `write`, `edit`, `bash`), with its result."""

    tool: str
    arguments: dict[str, Any]
    output: str
    failed: bool = False
    reread_tokens: int = 0
    """The tokens of `output` that repeat lines which a compaction dropped."""


class Fact(Struct, frozen=True, omit_defaults=True):
    """A value, and the accepted names of its subject."""

    subjects: tuple[str, ...]
    value: str
    """A literal. `YYYY-MM-DD` and `YYYY-MM` are dates and match in any common spelling."""
    outdated: tuple[str, ...] = ()
    """Values that were replaced, or that were set only on an abandoned branch."""
    siblings: tuple["Fact", ...] = ()
    """Facts with similar subjects. A value that a text gives for one of them earns nothing."""
    prohibition: bool = False
    """Whether the value is what is forbidden, so that only a text that forbids it recalls it."""


class _Step(Struct, frozen=True, omit_defaults=True):
    """Each subclass names its `tag`, the `type` of a stored step. A tag must never change."""

    at: int


class NewSession(_Step, frozen=True, tag="NewSession"):
    """Ends the session, if one is open, and starts one with an empty context."""


class User(_Step, frozen=True, tag="User"):
    text: str


class Assistant(_Step, frozen=True, tag="Assistant"):
    """One reply of the model, then the results of its calls."""

    text: str = ""
    thinking: str = ""
    calls: tuple[Call, ...] = ()


class Rewind(_Step, frozen=True, tag="Rewind"):
    to_step: int
    """The conversation continues from just after this step of the same session."""
    summarise: bool = True


class Compact(_Step, frozen=True, tag="Compact"):
    """The user's `/compact`."""

    focus: str = ""


class RecordedCompaction(_Step, frozen=True, tag="RecordedCompaction"):
    """A compaction in a user's transcript, repeated as it was."""

    summary: str
    first_kept_step: int
    """This step's own index, if it kept nothing."""
    cleared_calls: tuple[tuple[int, int], ...] | None = None
    """Set for a microcompaction, which only removes these results: (step index, call index)."""


class Question(_Step, frozen=True, tag="Question"):
    """A question about a fact. It is not added to the ledger."""

    id: str
    kind: Kind
    query: str
    fact: Fact
    evidence: str
    """The sentence or line that states the current value, verbatim from `evidence_step`."""
    evidence_step: int
    """The last step before the question that shows the current value."""
    out_of_window: bool
    """Whether the evidence is meant to have left the context at the window the script is for."""


class Unanswerable(_Step, frozen=True, tag="Unanswerable"):
    """A question about something never stated. Only a reader is scored on it."""

    id: str
    query: str


class Need(_Step, frozen=True, tag="Need"):
    """A required detail of a file. Only stored scripts have it: new ones use `Edit`."""

    id: str
    query: str
    fact: Fact
    evidence: str
    evidence_step: int
    reread: Call
    """The `read` call that returns the detail, with the file's contents at this step."""


class Lookup(_Step, frozen=True, tag="Lookup"):
    """A dataset's question, scored by how many of its evidence turns are retrieved."""

    id: str
    kind: str
    query: str
    evidence: tuple[str, ...]
    """The text of those turns."""
    answer: str | None
    """Empty if the right answer is that it is unknown; None if no answer can be trusted."""


class Edit(_Step, frozen=True, tag="Edit"):
    """The agent is about to need the old text of an edit, which has left the context."""

    id: str
    query: str
    lines: tuple[str, ...]
    """The distinctive lines that left the context, with single spaces."""
    evidence_step: int
    reread: str = ""
    """The id of the recorded call that re-read them, if any. It may serve several edits."""
    reread_tokens: int = 0


def normalise_whitespace(text: str) -> str:
    """Strip `text` and replace each run of whitespace with one space."""
    return " ".join(text.split())


Probe = Question | Unanswerable | Lookup | Need | Edit
Step = NewSession | User | Assistant | Rewind | Compact | RecordedCompaction | Probe


class Script(Struct, frozen=True, omit_defaults=True):
    name: str
    version: str
    """Changes whenever the same seed would give other steps."""
    seed: int
    steps: tuple[Step, ...]
    """Begins with a `NewSession`."""
    language: str = "en"
    auto_compact: bool = True
    """False if only its own steps compact it, however large the context grows."""
