"""A stored run, as pandas frames."""

import logging
from functools import cached_property
from math import nan
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import asdict, replace

from afterfold.analysis import metrics
from afterfold.billing.prices import DEFAULT_MODEL, Prices, require_prices
from afterfold.compaction import CompactionConfig
from afterfold.compaction.registry import compute_source_digest
from afterfold.errors import InputError
from afterfold.gateway.calls import Call
from afterfold.gateway.models import LOCAL_EMBEDDING_MODEL
from afterfold.ledger import Settings
from afterfold.matching import SCORER_VERSION
from afterfold.paths import expand_path
from afterfold.replay.summaries import replay_summaries
from afterfold.replay.timeline import Timeline, build_timeline
from afterfold.schema import Cell, CellKey, Cost, ProbeResult, Spend
from afterfold.scoring.budget import RetrievalIndex
from afterfold.scoring.excerpts import ProbeDetail
from afterfold.scoring.score import compute_mean, score_cell, select_questions
from afterfold.storage.directory import RunDirectory, ScoredCell, read_record

if TYPE_CHECKING:
    from pandas import DataFrame

_KEY_COLUMNS = list(CellKey.__struct_fields__)
_OMITTED_CELL_FIELDS = (
    "key",
    "cost",
    "perfect_cost",
    "bill",
    "perfect_bill",
    "no_memory_bill",
    "spend",
    "modules",
    "code_digest",
    "private_notes",
)
_DOLLAR_COLUMNS = {
    "total_dollars": metrics.TOTAL_DOLLARS,
    "retrieval_dollars": metrics.RETRIEVAL_DOLLARS,
    "reread_dollars": metrics.REREAD_DOLLARS,
    "net_saved_dollars": metrics.NET_SAVING,
}


class Run:
    """The run stored at `path`, full or packed. `scored` overrides its stored cells.

    Raises:
        InputError: `path` is not a run, or one of its files is damaged or unreadable.
    """

    def __init__(self, path: Path, scored: list[ScoredCell] | None = None) -> None:
        self.path, self.directory = path, RunDirectory(path)
        self.manifest = self.directory.load_manifest()
        self._stored_keys: dict[CellKey, CellKey] = {}
        if scored is None and not self.manifest.planned:
            scored = self.directory.packed.scored
        if scored is None:
            scored = [
                self.directory.load_cell(key) or self._create_unfinished_cell(key)
                for key in self.manifest.planned
            ]
        self.scored = scored

    def __repr__(self) -> str:
        return f"<afterfold run {self.path}: {len(self.scored)} cells, {self.track} track>"

    @property
    def track(self) -> str:
        return self.manifest.models.track

    @cached_property
    def prices(self) -> Prices:
        """The list prices of the run's `--price-as` model, or of the default model."""
        return require_prices(self.manifest.price_as or DEFAULT_MODEL)

    def is_in_totals(self, cell: Cell) -> bool:
        """Return False for a non-English `cell` if the embedding model supports only English."""
        embedding = self.manifest.models.embedding
        return cell.language == "en" or not _is_english_only(embedding)

    @cached_property
    def cells(self) -> "DataFrame":
        """One row for each backend, scenario, seed and set of settings."""
        return _build_frame([self._build_cell_row(each) for each in self.scored], _KEY_COLUMNS)

    @cached_property
    def probes(self) -> "DataFrame":
        """One row for each question and need of each `ok` cell."""
        rows = [
            key | asdict(replace(probe, answer=None) if each.cell.is_private else probe)
            for each in self.scored
            for key in [asdict(each.cell.key) | {"track": each.cell.track}]
            for probe in each.probes
        ]
        frame = _build_frame(rows, [*_KEY_COLUMNS, "track", *ProbeResult.__struct_fields__])
        types = dict.fromkeys(["recalled", "correct", "out_of_window"], "boolean")
        return frame.astype(types | {"score": "float", "memory_score": "float"})

    @cached_property
    def calls(self) -> "DataFrame":
        """One row for each model call. Shared calls, such as summaries, have no backend."""
        rows = [_build_call_row(call) for call in self.directory.load_shared_calls()]
        for each in self.scored:
            key = asdict(each.cell.key)
            rows += [key | _build_call_row(call) for call in self.load_calls(each.cell.key)]
        if any(each.cell.is_private for each in self.scored):  # a fault may quote private text
            rows = [row | {"fault": row["fault"] and "failed"} for row in rows]
        return _build_frame(rows, [*_KEY_COLUMNS, *_build_call_row(Call("chat", 0, 0))])

    def load_calls(self, key: CellKey) -> list[Call]:
        return self.directory.load_calls(self._get_stored_key(key))

    def load_excerpts(self, key: CellKey) -> dict[str, ProbeDetail]:
        """Return the text of each probe of the cell `key`, by probe id. Empty if packed."""
        file = self.directory.get_cell_path(self._get_stored_key(key)) / "excerpts.json.gz"
        return read_record(file, dict[str, ProbeDetail]) if file.exists() else {}

    def at_budget(self, budget: int) -> "Run":
        """Return this run rescored at `budget` tokens, without calling a backend or a model.

        Every cell is rescored with the installed scorer. The stored scores do not change.

        Raises:
            InputError: `budget` is negative, or the run is packed.
        """
        if budget < 0:
            raise InputError(f"budget must be at least 0, not {budget}.")
        originals = {replace(each.cell.key, budget=budget): each.cell for each in self.scored}
        if any(
            cell.status == "ok" and cell.traits.has_facts and cell.scorer_version != SCORER_VERSION
            for cell in originals.values()
        ):
            logging.getLogger(__name__).warning(
                "%s was scored by another version of the scorer. These scores, from version %d,"
                " are not comparable with its stored scores.",
                self.path,
                SCORER_VERSION,
            )
        scored = []
        for key, original in originals.items():
            cell = replace(original, key=key)
            probes = (
                score_cell(cell, *self.replay_cell(original)).probes if cell.status == "ok" else []
            )
            scored.append(ScoredCell(cell, probes))
        run = Run(self.path, scored)
        run._stored_keys = {key: self._get_stored_key(cell.key) for key, cell in originals.items()}
        return run

    def replay_cell(self, cell: Cell) -> tuple[Timeline, RetrievalIndex]:
        """Return the timeline that `cell` was scored on, and its backend's hits."""
        self._refuse_if_packed("hits")
        key, manifest = self._get_stored_key(cell.key), self.manifest
        script = self.directory.load_script(key.scenario, key.seed, cell.scenario_version)
        hits = self.directory.load_hits(key)
        settings = Settings(
            manifest.compaction_enabled,
            key.reserve_tokens,
            key.keep_recent_tokens,
            manifest.branch_reserve_tokens,
        )
        config = CompactionConfig(key.window, settings, hits.keeps_everything, key.compaction)
        digest = manifest.strategy_digests.get(key.compaction)
        if digest and digest != compute_source_digest(key.compaction):
            raise InputError(
                f"{self.path} was run with other code for the compaction '{key.compaction}'."
                " Restore that code to replay its cells."
            )
        summaries = replay_summaries(hits.summaries)
        timeline = build_timeline(script, config, summaries)
        return timeline, RetrievalIndex(hits.collected)

    def ledger_path(self, backend: str, scenario: str, seed: int = 0) -> Path:
        """Return the path of a cell's ledger, a session file that pi can open.

        Raises:
            InputError: There is no such cell, or the run is packed.
        """
        self._refuse_if_packed("ledgers")
        for each in self.scored:
            key = self._get_stored_key(each.cell.key)
            if (key.backend, key.scenario, key.seed) == (backend, scenario, seed):
                return self.directory.get_cell_path(key) / "ledger.jsonl"
        raise InputError(f"{self.path} has no cell for {backend} on {scenario}, seed {seed}.")

    def _refuse_if_packed(self, missing_part: str) -> None:
        if self.directory.is_packed:
            raise InputError(
                f"{self.path} is packed, so it has no {missing_part}. Use the full run."
            )

    def _get_stored_key(self, key: CellKey) -> CellKey:
        return self._stored_keys.get(key, key)

    def _create_unfinished_cell(self, key: CellKey) -> ScoredCell:
        reason = "Not run: the run stopped before this cell. The same command resumes it."
        return ScoredCell(
            Cell(key, self.manifest.models.track, "failed", reason, unfinished=True), []
        )

    def _build_cell_row(self, scored: ScoredCell) -> dict[str, Any]:
        cell, questions = scored.cell, select_questions(scored.probes)
        row = asdict(cell.key) | asdict(cell)
        for name in _OMITTED_CELL_FIELDS:
            del row[name]
        for record_type, part in ((Cost, cell.cost), (Spend, cell.spend)):
            row |= asdict(part) if part else dict.fromkeys(record_type.__struct_fields__)
        for name, metric in _DOLLAR_COLUMNS.items():
            dollars = metric.compute_dollars(cell, self.prices)
            row[name] = nan if dollars is None else dollars
        return row | {
            "priced_as": self.prices.model,
            "reason": cell.shareable_reason,
            "recall": compute_mean(probe.score for probe in questions),
            "memory_recall": compute_mean(probe.memory_score for probe in questions),
            "stale": compute_mean(probe.stale for probe in questions),
            "conflicting": compute_mean(probe.conflicting for probe in questions),
            "accuracy": compute_mean(probe.correct for probe in scored.probes),
            "retrieved_tokens": compute_mean(probe.retrieved_tokens for probe in questions),
            "perfect_input_tokens": cell.perfect_cost and cell.perfect_cost.input_tokens,
            "in_totals": self.is_in_totals(cell),
        }


def load(path: str | PathLike[str]) -> Run:
    """Open the run directory at `path`. Raise `InputError` if it is not a readable run."""
    return Run(expand_path(path))


def _is_english_only(model: str) -> bool:
    families = (LOCAL_EMBEDDING_MODEL, "all-minilm", "all-mpnet", "mxbai-embed", "nomic-embed-text")
    name = model.lower().removesuffix(":latest")
    if "multilingual" in name or "moe" in name:
        return False
    return any(family.lower() in name for family in families) or "-en-" in f"{name}-"


def _build_call_row(call: Call) -> dict[str, Any]:
    return {
        "kind": call.kind,
        "phase": call.phase,
        "input_tokens": call.usage and call.usage.input,
        "cached_tokens": call.usage and call.usage.cached,
        "output_tokens": call.usage and call.usage.output,
        "dollars": call.dollars,
        "replayed": call.replayed,
        "seconds": None if call.replayed else call.seconds,
        "fault": call.fault,
    }


def _build_frame(rows: list[dict[str, Any]], first_columns: list[str]) -> "DataFrame":
    from pandas import DataFrame

    columns = list(dict.fromkeys([*first_columns, *(rows[0] if rows else ())]))
    return DataFrame(rows, columns=columns)
