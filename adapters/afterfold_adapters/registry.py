"""The built-in backends. Each subpackage that defines `SPEC` is registered."""

from importlib import import_module
from pathlib import Path

from afterfold_adapters.baselines.markdown.requests import MARKERS, RULE_WORDS
from afterfold_adapters.spec import BackendSpec, UsageProfile

_PLAIN = [
    BackendSpec(
        "compaction-only",
        "pi's compaction and no memory",
        target=None,
        calls_models=False,
        usage_profile=UsageProfile(),
    ),
    BackendSpec(
        "pi-markdown",
        "The baseline: Markdown notes of what the user asked to have remembered",
        "afterfold_adapters.baselines.markdown.backend:PiMarkdown",
        options={"markers": "|".join(MARKERS), "rule_words": "|".join(RULE_WORDS)},
        calls_models=False,
        usage_profile=UsageProfile(),
    ),
    BackendSpec(
        "bm25",
        "Keyword search over the raw ledger",
        "afterfold_adapters.baselines.search.bm25:Bm25",
        calls_models=False,
        usage_profile=UsageProfile(),
    ),
    BackendSpec(
        "hybrid",
        "Keyword and embedding search over the raw ledger",
        "afterfold_adapters.baselines.search.hybrid:Hybrid",
        usage_profile=UsageProfile(),
    ),
    BackendSpec(
        "full-context",
        "Nothing ever leaves the context",
        target=None,
        calls_models=False,
        usage_profile=UsageProfile(),
        compacts=False,
    ),
]
_VALIDITY_CONTROLS = [
    BackendSpec(
        name,
        f"Validity control: {description}",
        f"afterfold_adapters.baselines.controls:{class_name}",
        calls_models=name == "value-filter",
        usage_profile=UsageProfile(),
        checks_validity=True,
    )
    for name, class_name, description in (
        ("rare-lines", "RareLines", "the lines with rare tokens, for any query"),
        ("user-messages", "UserMessages", "the user's messages, for any query"),
        ("newest-text", "NewestText", "the newest text, for any query"),
        ("value-filter", "ValueFilter", "hybrid over the lines with a value-shaped token"),
    )
]
_INIT_FILES = sorted(Path(__file__).parent.glob("*/*/__init__.py"), key=lambda file: file.parts[-2])
_PACKAGES = (import_module(".".join(file.parts[-4:-1])) for file in _INIT_FILES)

BUILT_IN: dict[str, BackendSpec] = {
    spec.name: spec
    for spec in [*_PLAIN, *(p.SPEC for p in _PACKAGES if hasattr(p, "SPEC")), *_VALIDITY_CONTROLS]
}
