"""LangMem."""

from pathlib import Path

from afterfold_adapters.spec import BackendSpec, Environment, UsageProfile

SPEC = BackendSpec(
    "langmem",
    "LangMem on LangGraph's in-memory store",
    "afterfold_adapters.frameworks.langmem.backend:LangMem",
    Environment("langmem", Path(__file__).with_name("requirements.txt"), size_mb=410),
    variables={"LANGSMITH_TRACING": "false", "LANGCHAIN_TRACING_V2": "false"},
    options={"hot_path": False, "enable_deletes": False, "query_limit": 5},
    departures={
        "verbatim": ("The store embeds and returns each memory's text, not its JSON.",),
        "model": (
            "Each batch is headed by its date, since LangMem takes no event time.",
            "A hit is the memory's text, not its JSON.",
        ),
    },
    is_framework=True,
    usage_profile=UsageProfile(0.46, 1841, 0.03),
)
