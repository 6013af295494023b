"""Mem0."""

from pathlib import Path

from afterfold_adapters.spec import BackendSpec, Environment, UsageProfile

_HERE = Path(__file__).parent

SPEC = BackendSpec(
    "mem0",
    "Mem0's open-source library on a local Qdrant",
    "afterfold_adapters.frameworks.mem0.backend:Mem0",
    Environment(
        "mem0ai",
        _HERE / "requirements.txt",
        size_mb=640,
        conda_data=("spacy-model-en_core_web_sm 3.8.*",),
        finish=_HERE / "fetch_bm25.py",
    ),
    variables={"MEM0_TELEMETRY": "False", "ORT_DISABLE_TELEMETRY": "1", "HF_HUB_OFFLINE": "1"},
    options={"instructions": "", "threshold": 0.1, "max_tokens": 2000},
    departures={
        "verbatim": ("With infer=False Mem0 links no entities, so none boosts a hit.",),
        "model": ("Tool calls and output go in as assistant text, since Mem0 drops them.",),
    },
    is_framework=True,
    usage_profile=UsageProfile(0.46, 5144, 0.08),
)
