"""Supermemory's local server or hosted API, through its official SDK."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from afterfold_adapters.protocol import Track
from afterfold_adapters.spec import BackendSpec, Environment, starts_own_server

PROGRAM, KEY_VARIABLE = "supermemory-server", "SUPERMEMORY_API_KEY"

_HERE = Path(__file__).parent
_CONTRACT_TESTED = "Contract-tested only: this adapter has never been run against a real server."


def _get_skip_reason(track: Track, options: Mapping[str, Any]) -> str | None:
    """A key alone is not enough: nothing goes to a hosted service that the user has not named."""
    if options["url"]:
        return None if os.environ.get(KEY_VARIABLE) else f"Set {KEY_VARIABLE} to the server's key."
    if shutil.which(PROGRAM):
        return None
    return (
        f"No server. Put {PROGRAM} on PATH (`npx supermemory local` installs it),"
        f" or set {KEY_VARIABLE} and use -b supermemory,url=URL."
    )


SPEC = BackendSpec(
    "supermemory",
    "Supermemory: memories and a profile, from its local server or hosted API",
    "afterfold_adapters.frameworks.supermemory.backend:Supermemory",
    environment=Environment(
        "supermemory", _HERE / "requirements.txt", size_mb=190, finish=_HERE / "finish.py"
    ),
    variables={"SUPERMEMORY_DISABLE_TELEMETRY": "1"},
    options={"url": "", "memories_only": False, "timeout": 300.0, "allow_lan": False},
    departures={
        "verbatim": (
            _CONTRACT_TESTED,
            "Each chunk is a `superrag` document, which it may split again.",
        ),
        "model": (
            _CONTRACT_TESTED,
            "Each batch is a document, processed at once, where it would group related ones.",
        ),
    },
    get_skip_reason=_get_skip_reason,
    secrets=(KEY_VARIABLE,),
    timeout_s=3600,  # one `settle` awaits many documents, each for at most `timeout` seconds
    one_worker=True,
    is_framework=True,
    is_metered=starts_own_server,
)
