"""MemOS: its REST server, with tree memory on PostgreSQL."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from afterfold_adapters.protocol import Track
from afterfold_adapters.services.postgres import CONDA
from afterfold_adapters.spec import BackendSpec, Environment, UsageProfile, starts_own_server

_HERE = Path(__file__).parent
_DEPARTURES = (
    "PostgreSQL, not the quick start's Neo4j, with one fix so that it can read its vectors, "
    "and with exact vector search.",
    "No score threshold unless `relativity` is set: its 0.45 depends on the embedding model.",
)


def _get_skip_reason(track: Track, options: Mapping[str, Any]) -> str | None:
    if options["url"] and options["preferences"]:
        return "With `url`, set ENABLE_PREFERENCE_MEMORY on your server instead of `preferences`."
    return None


SPEC = BackendSpec(
    "memos",
    "MemOS: its REST server, with tree memory on PostgreSQL",
    "afterfold_adapters.frameworks.memos.backend:MemOS",
    Environment(
        "MemoryOS",
        _HERE / "requirements.txt",
        size_mb=1050,
        conda=CONDA,
        finish=_HERE / "fetch_tokenizer.py",
    ),
    variables={"HF_HUB_OFFLINE": "1", "LANGSMITH_TRACING": "false"},
    options={"url": "", "relativity": 0.0, "dedup": "mmr", "preferences": False},
    departures={
        "verbatim": (
            *_DEPARTURES,
            "Fast mode, one undated chunk a request; it embeds each chunk twice.",
        ),
        "model": (
            *_DEPARTURES,
            "Synchronous fine extraction; by default it would serve raw text until that is done.",
            "Facts, tool trajectories, skills and preferences are merged by their scores.",
            "Skills are stored and searched, but not exported as files.",
        ),
    },
    get_skip_reason=_get_skip_reason,
    secrets=("MEMOS_KEY",),
    timeout_s=300,
    one_worker=True,
    is_framework=True,
    is_metered=starts_own_server,
    usage_profile=UsageProfile(2.64, 5770, 0.25),
)
