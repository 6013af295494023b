"""A scenario of three facts, for tests of whole runs that must be fast."""

import pytest

import afterfold
from afterfold.sources import registry
from afterfold.sources.protocol import Source
from support.scripts import build_three_sessions

TINY = "tiny"


class TinySource(Source):
    name, version, is_private = TINY, "1", False

    def __init__(self, seeds):
        self.seeds = seeds

    @staticmethod
    def accepts_request(request):
        return request == TINY

    @classmethod
    def load_sources(cls, requests, options):
        return [cls(options.seeds)]

    def build_script(self, seed):
        return build_three_sessions()


@pytest.fixture
def run_tiny(tmp_path, monkeypatch):
    """Returns a function that runs or resumes `tmp_path / "out"`."""
    monkeypatch.setattr(registry, "SOURCE_TYPES", (TinySource, *registry.SOURCE_TYPES))

    def run_backends(backends, **options):
        defaults = {"scenarios": TINY, "out": tmp_path / "out", "quiet": True}
        return afterfold.run(backends=backends, **defaults | options)

    return run_backends
