"""Letta's server, on PostgreSQL with pgvector. It is not Letta Code."""

from pathlib import Path

from afterfold_adapters.services.postgres import CONDA
from afterfold_adapters.spec import BackendSpec, Environment, UsageProfile, starts_own_server

_HERE = Path(__file__).parent
_NOT_LETTA_CODE = "Letta server, not Letta Code."

SPEC = BackendSpec(
    "letta",
    "Letta server (not Letta Code): memory blocks and an archive, on PostgreSQL",
    "afterfold_adapters.frameworks.letta.backend:LettaServer",
    Environment(
        "letta", _HERE / "requirements.txt", size_mb=1360, conda=CONDA, finish=_HERE / "migrate.py"
    ),
    options={
        "sleep_time": False,
        "context_window": 32_000,
        "block_chars": 2_000,
        # The user's own server, and handles of its models where it has no defaults.
        "url": "",
        "model": "",
        "embedding": "",
    },
    variables={"LETTA_DISABLE_TRACING": "true", "LETTA_TELEMETRY_ENABLE_DATADOG": "false"},
    departures={
        "verbatim": (
            _NOT_LETTA_CODE,
            "Archival passages, with vector search alone: hybrid search needs Turbopuffer.",
        ),
        "model": (
            _NOT_LETTA_CODE,
            "Its agent reads the session as a transcript, with our persona and the archival tools.",
            "Its window and block sizes are ours, and its tools and blocks are listed by name.",
            "Its blocks and archive are scored, not its own message history.",
        ),
    },
    secrets=("LETTA_API_KEY",),
    one_worker=True,
    is_framework=True,
    is_metered=starts_own_server,
    usage_profile=UsageProfile(0.53, 11_175, 0.09),
)
