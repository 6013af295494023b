from afterfold.conformance import Conformance


class TestFuzzyMemory(Conformance):
    backend = "fuzzy_memory:FuzzyMemory"
