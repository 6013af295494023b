"""Graphiti: a temporal graph of facts and entities, extracted from episodes."""

import asyncio
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any, ClassVar

from falkordb.asyncio import FalkorDB
from graphiti_core import Graphiti
from graphiti_core.cross_encoder import OpenAIRerankerClient
from graphiti_core.driver.falkordb_driver import FalkorDriver
from graphiti_core.embedder import OpenAIEmbedder, OpenAIEmbedderConfig
from graphiti_core.llm_client import LLMConfig
from graphiti_core.llm_client.openai_generic_client import OpenAIGenericClient
from graphiti_core.nodes import EpisodeType, EpisodicNode
from graphiti_core.search import search_config_recipes as recipes
from graphiti_core.search.search_config import DEFAULT_SEARCH_LIMIT, SearchConfig
from graphiti_core.search.search_helpers import format_edge_date_range

from afterfold_adapters import Event, MemoryBackend, Setup
from afterfold_adapters.frameworks.graphiti.server import run_falkordb

_NAME, _SOURCE = "conversation", "transcript"
_LONE_UNDERSCORES = re.compile(r"\b_+\b")
"""Graphiti leaves them in a query, and FalkorDB then refuses it."""
_MAX_QUERY_WORDS = 63
"""With more, Graphiti silently skips its keyword search."""


class GraphitiMemory(MemoryBackend):
    _server: ClassVar[dict[str, str]]

    @classmethod
    @contextmanager
    def serve(cls, setup: Setup) -> Iterator[None]:
        with run_falkordb(setup.folder) as cls._server:
            yield

    def __init__(self, setup: Setup) -> None:
        self._setup, self._group, self._loop = setup, setup.namespace, asyncio.Runner()
        gateway = setup.gateway
        credentials = {"api_key": gateway.api_key, "base_url": gateway.base_url}
        chat = LLMConfig(model=gateway.chat_model, small_model=gateway.chat_model, **credentials)
        embedding = OpenAIEmbedderConfig(
            embedding_model=gateway.embedding_model,
            embedding_dim=gateway.embedding_dimensions,  # or longer vectors are cut to 1,024
            **credentials,
        )
        self._database = FalkorDB(**self._server)
        self._graphiti = Graphiti(
            # Listing finds nothing unless the database has the group's name.
            graph_driver=FalkorDriver(falkor_db=self._database, database=self._group),
            llm_client=OpenAIGenericClient(chat),
            embedder=OpenAIEmbedder(embedding),
            cross_encoder=OpenAIRerankerClient(chat),
        )
        self._loop.run(self._graphiti.build_indices_and_constraints())
        self._wait_for_indexes()

    def add(self, events: Sequence[Event]) -> None:
        events = [event for event in events if event.full_text.strip()]
        if not events:
            return
        if self._setup.track == "verbatim":
            episodes = [
                self._build_episode(chunk, event) for event in events for chunk in event.chunks
            ]
            self._loop.run(self._graphiti.nodes.episode.save_bulk(episodes))
        elif self._setup.options["episode_per_message"]:
            for event in events:
                self._add_episode([event])
        else:
            self._add_episode(events)

    def search(self, query: str, limit: int) -> Sequence[str]:
        config = self._get_search_config().model_copy(update={"limit": limit})
        query = _sanitise_query(query)
        results = self._loop.run(self._graphiti.search_(query, config, [self._group]))
        facts, entities = list(map(_format_fact, results.edges)), _format_summaries(results.nodes)
        # Graphiti ranks each kind separately and shows ten of each, so they alternate in tens.
        hits = [
            hit
            for start in range(0, limit, DEFAULT_SEARCH_LIMIT)
            for kind in (facts, entities)
            for hit in kind[start : start + DEFAULT_SEARCH_LIMIT]
        ]
        return [*hits, *(episode.content for episode in results.episodes)][:limit]

    def contents(self) -> Sequence[str]:
        episodes = (
            self._list_all(self._graphiti.nodes.episode)
            if self._get_search_config().episode_config
            else []
        )
        return [*self._list_extracted(), *(episode.content for episode in episodes)]

    def count(self) -> int | None:
        """Episodes are found even when nothing was extracted from them."""
        return None if self._setup.track == "verbatim" else len(self._list_extracted())

    def close(self) -> None:
        with self._loop:
            self._loop.run(self._database.select_graph(self._group).delete())
            self._loop.run(self._graphiti.close())

    def _add_episode(self, events: Sequence[Event]) -> None:
        self._loop.run(
            self._graphiti.add_episode(
                name=_NAME,
                episode_body="\n".join(f"{event.role}: {event.full_text}" for event in events),
                source=EpisodeType.message,
                source_description=_SOURCE,
                reference_time=events[-1].at,
                group_id=self._group,
            )
        )

    def _build_episode(self, chunk: str, event: Event) -> Any:
        return EpisodicNode(
            name=_NAME,
            content=chunk,
            source=EpisodeType.message,
            source_description=_SOURCE,
            valid_at=event.at,
            group_id=self._group,
        )

    def _get_search_config(self) -> Any:
        combined = recipes.COMBINED_HYBRID_SEARCH_RRF
        if self._setup.track == "verbatim":
            return SearchConfig(episode_config=combined.episode_config)
        return recipes.EDGE_HYBRID_SEARCH_RRF if self._setup.options["facts_only"] else combined

    def _list_extracted(self) -> list[str]:
        facts = map(_format_fact, self._list_all(self._graphiti.edges.entity))
        return [*facts, *_format_summaries(self._list_all(self._graphiti.nodes.entity))]

    def _list_all(self, kind: Any) -> Any:
        return self._loop.run(kind.get_by_group_ids([self._group]))

    def _wait_for_indexes(self) -> None:
        """FalkorDB builds them in the background, and a search before then finds nothing."""
        pending_query = "CALL db.indexes() YIELD status WHERE status <> 'OPERATIONAL' RETURN status"
        while self._loop.run(self._graphiti.driver.execute_query(pending_query))[0]:
            time.sleep(0.01)


def _sanitise_query(query: str) -> str:
    query = _LONE_UNDERSCORES.sub(" ", query)
    first_excess_word = next(islice(re.finditer(r"\w+", query), _MAX_QUERY_WORDS, None), None)
    return query[: first_excess_word.start()] if first_excess_word else query


def _format_fact(edge: Any) -> str:
    return f"{edge.fact} ({format_edge_date_range(edge)})"


def _format_summaries(entities: Sequence[Any]) -> list[str]:
    return [f"{entity.name}: {entity.summary}" for entity in entities if entity.summary]
