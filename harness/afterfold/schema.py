"""The stored records. A field may be added with a default; anything else needs a migration."""

from bisect import bisect_right
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import force_setattr

from afterfold.billing.tokens import Bill
from afterfold.gateway.calls import Call
from afterfold.gateway.models import Models
from afterfold_adapters import Track
from afterfold_scenarios.defaults import KEEP_RECENT_TOKENS, RESERVE_TOKENS

FORMAT = 1
DEFAULT_COMPACTION = "pi"
_DEFAULT_SIZES = (RESERVE_TOKENS, KEEP_RECENT_TOKENS)

Status = Literal["ok", "invalid", "failed", "skipped"]
Location = Literal["recent", "summary", "memory"]
Miss = Literal["never stored", "not retrieved", "cut by budget", "stale", "conflict"]
Family = Literal["scenario", "transcript", "dataset"]

AS_RECORDED = "recorded"
"""The version prefix of a transcript that is replayed with its recorded compactions."""

NOT_QUESTIONS = ("need", "unanswerable")
"""Kinds of probe that do not count towards recall."""


class FamilyTraits(Struct, frozen=True):
    """How a family's cells are scored and compared. Code tests these, not the family's name."""

    unit: str
    """The independent sampling unit, as reports name it."""
    has_facts: bool = False
    """Probes are questions about planted facts, and seeds are replicates of one scenario."""
    is_recorded: bool = False
    """The session is replayed as it was recorded, re-reads included."""
    has_answers: bool = False
    """Each seed is a separate conversation, with reference answers and no session cost."""


FAMILY_TRAITS: dict[Family, FamilyTraits] = {
    "scenario": FamilyTraits("scenario", has_facts=True),
    "transcript": FamilyTraits("transcript", is_recorded=True),
    "dataset": FamilyTraits("conversation", has_answers=True),
}


class CellKey(Struct, frozen=True, order=True, omit_defaults=True):
    backend: str
    scenario: str
    seed: int
    window: int
    reserve_tokens: int
    keep_recent_tokens: int
    budget: int
    compaction: str = DEFAULT_COMPACTION
    """Omitted at its default, since a cell's directory is named by the hash of its key."""

    def __post_init__(self) -> None:
        # msgspec omits a default by identity, which a parsed or unpickled string does not have.
        if self.compaction == DEFAULT_COMPACTION:
            force_setattr(self, "compaction", DEFAULT_COMPACTION)

    @property
    def settings(self) -> str:
        sizes = f" reserve {self.reserve_tokens:,}, keep {self.keep_recent_tokens:,},"
        prefix = f"compaction {self.compaction}; " * (self.compaction != DEFAULT_COMPACTION)
        if prefix and (self.reserve_tokens, self.keep_recent_tokens) == _DEFAULT_SIZES:
            sizes = ""
        return f"{prefix}window {self.window:,},{sizes} budget {self.budget:,}"


class ProbeResult(Struct, omit_defaults=True):
    probe: str
    kind: str
    recalled: bool | None = None
    score: float | None = None
    """1 or 0 for a fact; a fraction where a probe has several lines or turns to recover."""
    found_in: Location | None = None
    stale: bool = False
    conflicting: bool = False
    miss: Miss | None = None
    out_of_window: bool | None = None
    least_budget: int | None = None
    """The smallest budget at which a question's fact is recalled. None if there is none."""
    compactions_survived: int = 0
    retrieved_tokens: int = 0
    reread_tokens: int = 0
    answer: str | None = None
    correct: bool | None = None
    f1: float | None = None
    recall_at_5: float | None = None
    recall_at_10: float | None = None
    memory_score: float | None = None
    """`score` from the backend's text alone, without the context."""


class Cost(Struct):
    """The session's token counts, by pi's estimate."""

    compactions: int = 0
    rereads: int = 0
    reread_tokens: int = 0
    input_tokens: int = 0
    """All input to the session's model. The next four fields are subsets of it."""
    cached_input_tokens: int = 0
    summary_input_tokens: int = 0
    retrieval_input_tokens: int = 0
    reread_input_tokens: int = 0
    summary_output_tokens: int = 0
    turns: int = 0
    """Calls of the session's model, excluding summaries."""
    saved_rereads: int = 0
    """Recorded re-reads that retrieval made unnecessary. `rereads` counts the rest."""
    saved_reread_tokens: int = 0

    @property
    def recovery_input_tokens(self) -> int:
        """Input due to retrieval and re-reads, which depends little on where compactions fall."""
        return self.retrieval_input_tokens + self.reread_input_tokens


class Spend(Struct):
    """The backend's own calls, by the provider's usage. None is unknown, not zero."""

    model_calls: int = 0
    model_input_tokens: int | None = 0
    model_cached_tokens: int | None = 0
    model_output_tokens: int | None = 0
    embedding_tokens: int | None = 0
    dollars: float | None = 0.0


class Cell(Struct, omit_defaults=True):
    key: CellKey
    track: Track
    status: Status
    reason: str | None = None
    family: Family = "scenario"
    language: str = "en"
    scenario_version: str = ""
    scorer_version: int = 1
    """The version of the fact matcher. It affects only families with `has_facts`."""
    backend_version: str = ""
    framework: bool = False
    notes: list[str] = []
    """Every departure from the vendor's set-up."""
    private_notes: list[str] = []
    """The notes of the user's own backend on a private script, which they may quote."""
    cost: Cost | None = None
    perfect_cost: Cost | None = None
    bill: Bill | None = None
    """Token counts by cause and billing rate. Release 0.1.0 stored none."""
    perfect_bill: Bill | None = None
    """The bill if every need were met at no cost."""
    no_memory_bill: Bill | None = None
    """The bill without the backend, which its savings are measured against."""
    spend: Spend | None = None
    written_tokens: int | None = None
    write_ms: float | None = None
    search_ms: float | None = None
    error_rate: float | None = None
    seconds: float | None = None
    modules: list[str] = []
    code_digest: str = ""
    """Covers `modules` as loaded, and the backend's version and options."""
    private: bool = False
    """Whether the script holds the user's own text. Read it through `is_private`."""
    repository: str = ""
    """Of a transcript, where known. The statistics treat one repository as one cluster."""
    encrypted_summaries: int = 0
    """How many of a transcript's recorded summaries are unreadable, and were played as empty."""
    unfinished: bool = False
    """Whether a `failed` cell is no fault of its backend: the run stopped, or a provider failed."""

    @property
    def traits(self) -> FamilyTraits:
        return FAMILY_TRAITS[self.family]

    @property
    def is_private(self) -> bool:
        # Release 0.1.0 stored no `private` field, and every transcript is private.
        return self.private or self.traits.is_recorded

    @property
    def storage_only(self) -> bool:
        return self.framework and self.track == "verbatim"

    @property
    def shareable_reason(self) -> str | None:
        """`reason`, withheld for a private cell: an error may quote the backend's input."""
        if self.is_private and self.status in ("invalid", "failed") and self.reason:
            return "The cause may quote your text, so it is only in the cell's cell.json."
        return self.reason


class RetrievalLog(Struct):
    """Everything that a backend returned. Stored in the run directory, so the fields are fixed."""

    texts: list[str] = []
    hits: dict[str, list[int]] = {}
    """For each probe id, its hits in rank order, as indexes into `texts`."""
    standing: list[tuple[int, int]] = []
    """Each reading of the standing text: the step index, and an index into `texts`."""
    stored: dict[str, bool] = {}
    """Whether each probe's fact was in the store at the end, if the backend lists its contents."""
    searches: bool = True
    """False for a control with no store."""
    searches_by_tool: bool = False
    tool_tokens: int = 0
    """The size of the backend's tool definitions."""

    def get_standing_text(self, step: int) -> str:
        """Return the standing text in effect at the step index `step`."""
        index = bisect_right(self.standing, step, key=lambda reading: reading[0])
        return self.texts[self.standing[index - 1][1]] if index else ""


class CellFiles(Struct):
    cell: Cell
    probes: list[ProbeResult] = []
    calls: list[Call] = []
    hits: bytes = b""
    ledger: bytes = b""
    log: str = ""
    excerpts: bytes = b""


class BackendRecord(Struct, omit_defaults=True):
    use: str
    version: str = ""
    options: dict[str, Any] = {}
    packages: dict[str, str] = {}


class Manifest(Struct):
    format: int
    afterfold: str
    created: str
    machine: str
    models: Models
    reader: bool
    compaction_enabled: bool
    branch_reserve_tokens: int
    sized_for: int
    """The window that the scenarios were generated for."""
    packages: dict[str, str]
    backends: dict[str, BackendRecord]
    planned: list[CellKey]
    strategy_digests: dict[str, str] = {}
    """For each `compaction` that is the user's own class, the digest of its source file."""
    length: float = 1.0
    """The fraction of their full length that the built-in scenarios had."""
    price_as: str | None = None
    """The model whose list prices give the dollar figures. None is the default model."""
