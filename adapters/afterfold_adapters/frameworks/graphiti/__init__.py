"""Graphiti, the library, on the FalkorDB that falkordblite embeds."""

import platform
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from afterfold_adapters.protocol import Track
from afterfold_adapters.spec import BackendSpec, Environment, UsageProfile

_HERE = Path(__file__).parent


def _get_skip_reason(track: Track, options: Mapping[str, Any]) -> str | None:
    if sys.platform == "darwin":
        version, minimum_version = platform.mac_ver()[0], (26,)
        machines = ["arm64"]
    else:
        version, minimum_version = platform.libc_ver()[1], (2, 35)
        machines = ["x86_64", "aarch64"]
    numbers = tuple(int(part) for part in version.split(".") if part.isdigit())
    if platform.machine() in machines and numbers >= minimum_version:
        return None
    return (
        "FalkorDB is not built for this system. Use Linux with glibc 2.35 or later"
        " (Ubuntu 22.04, Debian 12), or macOS 26 on Apple silicon."
    )


SPEC = BackendSpec(
    "graphiti",
    "Graphiti: a temporal knowledge graph, on FalkorDB",
    "afterfold_adapters.frameworks.graphiti.backend:GraphitiMemory",
    environment=Environment(
        "graphiti-core",
        _HERE / "requirements.txt",
        size_mb=450,
        conda=("redis-server>=8.6,<9", "libgomp", "openssl=3") if sys.platform == "linux" else (),
        finish=_HERE / "finish.py",
    ),
    variables={"GRAPHITI_TELEMETRY_ENABLED": "false"},
    options={"episode_per_message": False, "facts_only": False},
    departures={
        "verbatim": (
            "Episodes only: no graph is built, and Graphiti searches episodes by keyword alone.",
            "FalkorDB does not split Chinese or Japanese into words.",
        ),
        "model": (
            "One model does the work of its main and small models, through its generic client.",
            "Search ranks by reciprocal rank fusion, without the model's reranking.",
            "Facts and entities alternate in tens, before episodes. No communities are built.",
        ),
    },
    get_skip_reason=_get_skip_reason,
    timeout_s=240,  # it sleeps for up to 70 s between retries of one bad reply
    one_worker=True,
    reads_whole_context=True,  # each prompt repeats the last ten episodes
    is_framework=True,
    usage_profile=UsageProfile(2.0, 31_000, 0.01),
)
