"""Cognee, on SQLite, LanceDB and Ladybug."""

from pathlib import Path

from afterfold_adapters.spec import BackendSpec, Environment, UsageProfile

_VARIABLES = {
    "TELEMETRY_DISABLED": "1",
    "RUNTIME__DLTHUB_TELEMETRY": "false",
    # Nothing is fetched or installed: no price list, tokenizer, torch or web page.
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_OFFLINE_MODE": "true",
    "HF_HUB_OFFLINE": "1",
    "GRAPH_EXTRACTOR": "llm",
    "GLINER_AUTO_INSTALL": "false",
    "ALLOW_HTTP_REQUESTS": "false",
    # A `.env` in any directory above its installation would override all of these.
    "PYTHON_DOTENV_DISABLED": "1",
    # The session cache would show each probe the probes before it.
    "CACHING": "false",
    # Its own test gives a model 30 s, and would bill whichever cell came first.
    "COGNEE_SKIP_CONNECTION_TEST": "true",
    # The worker is already a separate process, and only its clock follows the script.
    "GRAPH_DATABASE_SUBPROCESS_ENABLED": "false",
    "VECTOR_DB_SUBPROCESS_ENABLED": "false",
    "COGNEE_LOG_FILE": "false",
    "LOG_LEVEL": "WARNING",
}

SPEC = BackendSpec(
    "cognee",
    "Cognee: a knowledge graph over chunks, on SQLite, LanceDB and Ladybug",
    "afterfold_adapters.frameworks.cognee.backend:Cognee",
    Environment("cognee", Path(__file__).with_name("requirements.txt"), size_mb=1790),
    variables=_VARIABLES,
    # A `chunk_size` of 0 leaves the choice to Cognee.
    options={"chunk_size": 0, "self_improvement": True},
    departures={
        "verbatim": (
            "Chunks go straight to its indexing stage, before each search, so its graph has no"
            " entities and search is by vector alone.",
        ),
        "model": (
            "Search is recall's default hybrid retrieval, without its router or written answer.",
            "Conflicts, entities and facts are ranked above passages, which can each fill the"
            " budget.",
            "Its session cache is off, so that no probe sees an earlier one.",
            "It may not download the embedding model's tokenizer, so chunks for a model that it"
            " does not know hold up to 4,096 tokens.",
            "Its 240 s of retries on an unusable reply end at the timeout.",
        ),
    },
    is_framework=True,
    usage_profile=UsageProfile(1.04, 3149, 0.09),
)
