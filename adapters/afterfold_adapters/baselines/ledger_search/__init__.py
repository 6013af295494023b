"""`ledger-search`: afterfold's own memory for coding sessions. It needs no model."""

from afterfold_adapters.spec import BackendSpec

SPEC = BackendSpec(
    "ledger-search",
    "Ours: the current text of each file seen, and keyword search over the rest",
    "afterfold_adapters.baselines.ledger_search.backend:LedgerSearch",
    calls_models=False,
)
