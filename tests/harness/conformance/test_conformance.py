from afterfold.conformance import Conformance
from support.frameworks import VerbatimSuite


class TestBaseline(Conformance):
    backend = "pi-markdown"


class TestHybrid(VerbatimSuite):
    backend = "hybrid"


class TestLedgerSearch(Conformance):
    backend = "ledger-search"
