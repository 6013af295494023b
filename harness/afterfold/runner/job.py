"""The path of one job: build its timeline, collect once, then score at each budget."""

from time import monotonic

import msgspec
from msgspec.structs import replace

from afterfold.compaction import CompactionConfig
from afterfold.errors import RunStopped
from afterfold.gateway.calls import list_departures
from afterfold.replay.summaries import select_summariser
from afterfold.replay.timeline import Timeline, build_timeline
from afterfold.runner.cells import CELL_ERRORS, apply_error, create_cell, expand_budgets
from afterfold.runner.collector import Collector
from afterfold.runner.model_access import ModelAccess
from afterfold.runner.plan import Job
from afterfold.runner.pool import WorkerPool
from afterfold.schema import CellFiles
from afterfold.scoring.budget import RetrievalIndex
from afterfold.scoring.reader import answer_questions
from afterfold.scoring.score import score_cell
from afterfold.storage.directory import StoredHits
from afterfold_scenarios.schema import Script


def build_shared_timeline(
    script: Script, compaction: CompactionConfig, access: ModelAccess
) -> Timeline:
    """Play `script` once for all backends. The run's chat model, if any, writes the summaries.

    Raises:
        UpstreamError, InvalidCellError: A summary call failed.
    """
    if not access.models.chat:
        return build_timeline(script, compaction)
    with access.open_chat("summary", access.add_shared_calls) as chat:
        return build_timeline(script, compaction, select_summariser(chat))


class JobRunner:
    """Runs jobs on the workers of `pool`. With `reader`, the chat model answers each question."""

    def __init__(self, pool: WorkerPool, reader: bool = False) -> None:
        self._access, self._collector, self._reader = pool.access, Collector(pool), reader

    def run_job(self, job: Job, timeline: Timeline) -> list[CellFiles]:
        """Return one cell for each of `job`'s budgets. An error in the job becomes their status.

        Raises:
            RunStopped: The run was interrupted, or can make no more model calls.
        """
        started = monotonic()
        collected = CellFiles(create_cell(job, self._access.models.track))
        try:
            log = self._collector.collect_cell(job.backend, timeline, collected)
            hits = StoredHits(log, timeline.summaries, timeline.config.keeps_everything)
            results = self._score_budgets(job, timeline, hits, collected)
        except CELL_ERRORS as error:
            collected.cell = apply_error(collected.cell, error)
            return expand_budgets(job, collected)
        except RunStopped:
            self._access.add_shared_calls(collected.calls)
            raise
        for files in results:
            files.cell.seconds = monotonic() - started
        return results

    def _score_budgets(
        self, job: Job, timeline: Timeline, hits: StoredHits, collected: CellFiles
    ) -> list[CellFiles]:
        """Reader calls are also added to `collected`, which is what a failed job keeps."""
        # A dataset's standard metric scores answers, so a run with a chat model always has them.
        uses_reader = self._reader or (self._access.models.chat and job.traits.has_answers)
        index, encoded_hits = RetrievalIndex(hits.collected), msgspec.json.encode(hits)
        backend_calls, results = list(collected.calls), []
        for key in job.keys:
            files = score_cell(replace(collected.cell, key=key), timeline, index)
            call_count = len(collected.calls)
            if uses_reader:
                with self._access.open_chat("reader", collected.calls.extend) as chat:
                    answer_questions(timeline, index, key.budget, chat, files.probes)
            files.hits, files.calls = encoded_hits, backend_calls + collected.calls[call_count:]
            files.cell.notes = files.cell.notes + list_departures(files.calls)
            results.append(files)
            # The first budget's cell pays for the backend's calls, and the others reuse them.
            backend_calls = [replace(call, replayed=True) for call in backend_calls]
        return results
