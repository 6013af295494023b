import pytest

import afterfold
from support.upstream import CHAT, Upstream, get_prompt

EXTRACTS = "support.odd_backends:Extracts"


class ModelRuns:
    """Small runs on the model track, each to be compared with a reference run without faults."""

    def __init__(self, upstream, backends=("pi-markdown", EXTRACTS)):
        self.upstream, self.backends = upstream, backends

    def build_options(self, out):
        model_options = {
            "model": CHAT,
            "base_url": self.upstream.url,
            "check_model": False,
            "out": out,
        }
        return {"backends": self.backends, "scenarios": "login-fix", "seeds": 2, **model_options}

    def build_arguments(self, out):
        backends = [part for backend in self.backends for part in ("-b", backend)]
        model = ["--model", CHAT, "--base-url", self.upstream.url, "--no-check"]
        return ["run", *backends, "-s", "login-fix", "--seeds", "2", *model, "--out", str(out)]

    def run(self, out, **options):
        return afterfold.run(quiet=True, **self.build_options(out) | options)


def truncate_prompt(request):
    return get_prompt(request)[:600]


@pytest.fixture(scope="session")
def reference(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch, Upstream(truncate_prompt) as upstream:
        patch.setenv("AFTERFOLD_RECORDINGS", str(tmp_path_factory.mktemp("recordings")))
        run = ModelRuns(upstream).run(tmp_path_factory.mktemp("reference"))
    assert set(run.cells.status) == {"ok"}
    return run


@pytest.fixture
def runs(reference, tmp_path, monkeypatch):
    monkeypatch.setenv("AFTERFOLD_RECORDINGS", str(tmp_path / "recordings"))
    with Upstream(truncate_prompt) as upstream:
        yield ModelRuns(upstream)
