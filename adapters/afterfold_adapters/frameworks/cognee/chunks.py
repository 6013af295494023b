"""Cognee's model-free write path: the stage of `cognify` that makes chunks searchable."""

import json
from collections.abc import Sequence
from uuid import NAMESPACE_OID, uuid5

import cognee
from cognee.modules.chunking.models import DocumentChunk
from cognee.modules.data.processing.document_types import TextDocument
from cognee.modules.pipelines import Task
from cognee.modules.pipelines.models.PipelineRunInfo import PipelineRunErrored
from cognee.tasks.storage.index_chunks_for_search import index_chunks_for_search

from afterfold_adapters import Event
from afterfold_adapters.frameworks.cognee.store import DATASET, build_date_metadata


def _build_chunks(events: Sequence[Event]) -> list[DocumentChunk]:
    document = TextDocument(
        id=uuid5(NAMESPACE_OID, "transcript"),
        name="transcript",
        raw_data_location="",
        external_metadata=None,
    )
    return [
        DocumentChunk(
            # Derived from the text, so duplicates are stored once, as `add` stores them.
            id=uuid5(document.id, text),
            text=text,
            chunk_size=len(text.split()),
            chunk_index=index,
            cut_type="paragraph_end",
            is_part_of=document,
            contains=[],
            external_metadata=json.dumps(build_date_metadata(event.at)),
        )
        for event in events
        for index, text in enumerate(event.chunks)
    ]


async def index_chunks(events: Sequence[Event]) -> None:
    """Make the chunks of `events` searchable. Raise `RuntimeError` if the pipeline fails."""
    tasks = [Task(lambda batches: _build_chunks(batches[0])), Task(index_chunks_for_search)]
    runs = await cognee.run_custom_pipeline(tasks, data=[events], dataset=DATASET)
    for run in runs.values():
        if isinstance(run, PipelineRunErrored):
            raise RuntimeError(run.payload)
