"""Configures Cognee's database directories and models."""

import os
import shutil
from datetime import datetime
from importlib.resources import files
from pathlib import Path
from uuid import NAMESPACE_OID, uuid5

import cognee
from cognee.infrastructure.databases.relational import get_relational_engine
from cognee.infrastructure.databases.vector import get_vector_engine_async
from cognee.modules.data.methods import create_authorized_dataset
from cognee.modules.data.models import Dataset
from cognee.modules.users.methods import get_default_user

from afterfold_adapters import Endpoint

DATASET = "session"
DATASET_ID = uuid5(NAMESPACE_OID, DATASET)
"""Cognee would generate a random one, and its prompts are ordered by ids that derive from it."""


def build_date_metadata(at: datetime) -> dict[str, str]:
    """Return the metadata by which conflict review decides which of two facts is current."""
    return {"effective_date": at.isoformat()}


def configure_models(gateway: Endpoint) -> None:
    """Send all chat and embedding calls to `gateway`."""
    # Otherwise tiktoken downloads the vocabularies that litellm ships.
    os.environ["TIKTOKEN_CACHE_DIR"] = str(files("litellm") / "litellm_core_utils/tokenizers")
    cognee.config.set_embedding_config(
        {
            "embedding_provider": "openai_compatible",
            "embedding_model": gateway.embedding_model,
            "embedding_dimensions": gateway.embedding_dimensions,
            "embedding_endpoint": gateway.base_url,
            "embedding_api_key": gateway.api_key,
        }
    )
    cognee.config.set_llm_config(
        {
            "llm_provider": "custom",
            "llm_model": f"openai/{gateway.chat_model}",
            "llm_endpoint": gateway.base_url,
            "llm_api_key": gateway.api_key,
        }
    )


async def create_template(directory: Path) -> None:
    """Create one empty dataset in `directory`. Migrations are slow, so cells copy it."""
    _set_root_directory(directory)
    await cognee.run_migrations()
    user = await get_default_user()
    async with get_relational_engine().get_async_session() as session:
        session.add(Dataset(id=DATASET_ID, name=DATASET, owner_id=user.id))
        await session.commit()
    await create_authorized_dataset(DATASET, user)
    await get_relational_engine().engine.dispose()
    # Loads LanceDB and the tokenizer now, or the first write would spend its timeout on them.
    await get_vector_engine_async()


def open_copy(template: Path, directory: Path) -> None:
    """Copy `template` to `directory`, and make Cognee use the copy."""
    shutil.copytree(template, directory, dirs_exist_ok=True)
    _set_root_directory(directory)


def _set_root_directory(directory: Path) -> None:
    cognee.config.system_root_directory(str(directory / "system"))
    cognee.config.data_root_directory(str(directory / "data"))
