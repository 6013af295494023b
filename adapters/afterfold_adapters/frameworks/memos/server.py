"""A local MemOS server, configured as in the vendor's quick start but on PostgreSQL."""

import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from afterfold_adapters import Setup
from afterfold_adapters.frameworks.memos.client import Client
from afterfold_adapters.services.postgres import Database, postgres
from afterfold_adapters.services.process import HOST, find_free_port, run_server

MAX_DIMENSIONS = 2000
"""The limit of the pgvector index that MemOS creates."""

_LAUNCH_SCRIPT = Path(__file__).with_name("launch.py")


@contextmanager
def run_memos_server(setup: Setup) -> Iterator[Client]:
    """Start PostgreSQL and MemOS with the models of `setup`, and yield a client.

    Raises:
        ValueError: The embeddings have more than `MAX_DIMENSIONS` dimensions.
    """
    if (dimensions := setup.gateway.embedding_dimensions) > MAX_DIMENSIONS:
        raise ValueError(
            f"MemOS on PostgreSQL takes embeddings of up to {MAX_DIMENSIONS} dimensions, "
            f"not {dimensions}. Choose another --embedding-model."
        )
    port = find_free_port()
    client = Client(f"http://{HOST}:{port}", secrets.token_hex(16))
    command = [sys.executable, "-P", str(_LAUNCH_SCRIPT), HOST, str(port)]
    with postgres() as database:
        variables = {
            **os.environ,
            **_build_storage_variables(database),
            **_build_pipeline_variables(setup),
        }
        with run_server(command, client.is_up, variables | {"MEMOS_KEY": client.key}, setup.folder):
            yield client


def _build_storage_variables(database: Database) -> dict[str, str]:
    return {
        "GRAPH_DB_BACKEND": "postgres",
        "POSTGRES_HOST": database.host,
        "POSTGRES_PORT": str(database.port),
        "POSTGRES_USER": database.user,
        "POSTGRES_PASSWORD": database.password,
        "POSTGRES_DB": database.database,
        "DATABASE_URL": database.url,
        # MemOS builds an index of 100 lists on an empty table; by default one would be searched.
        "PGOPTIONS": "-c ivfflat.probes=100",
    }


def _build_pipeline_variables(setup: Setup) -> dict[str, str]:
    gateway = setup.gateway
    return {
        # The misspelling is MemOS's. Its other models default to this one.
        "MEMRADER_MODEL": gateway.chat_model or "none",
        "MEMRADER_API_BASE": gateway.base_url,
        "MEMRADER_API_KEY": gateway.api_key,
        "MOS_EMBEDDER_BACKEND": "universal_api",
        "MOS_EMBEDDER_API_BASE": gateway.base_url,
        "MOS_EMBEDDER_API_KEY": gateway.api_key,
        "MOS_EMBEDDER_MODEL": gateway.embedding_model,
        "MOS_EMBEDDER_TIMEOUT": "600",  # after its default of 5 s, a write is silently lost
        "EMBEDDING_DIMENSION": str(gateway.embedding_dimensions),
        "MOS_RERANKER_BACKEND": "cosine_local",
        "MOS_FEEDBACK_RERANKER_BACKEND": "cosine_local",
        "ENABLE_PREFERENCE_MEMORY": str(setup.options["preferences"]).lower(),
        "ENABLE_INTERNET": "false",
        "API_SCHEDULER_ON": "false",  # synchronous writes leave it nothing to do but poll
        "SKILLS_REPO_BACKEND": "LOCAL",
        # It also exports skills as files, at any path that the model names. This stops only that.
        "SKILLS_LOCAL_TMP_DIR": os.devnull,
    }
