import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from afterfold.gateway.models import Models
from afterfold.gateway.server import Gateway
from support.gateway_client import GatewayClient


@pytest.fixture(scope="module")
def local_client(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AFTERFOLD_RECORDINGS", str(tmp_path_factory.mktemp("recordings")))
        gateway = Gateway(Models())
    with gateway:
        yield GatewayClient(gateway)


def test_similar_texts_have_similar_vectors(local_client):
    texts = ("My car broke down", "The automobile failed", "Soup")
    car, automobile, soup = local_client.embed_texts(*texts)
    assert car @ automobile > car @ soup + 0.3


def test_end_of_a_long_text_affects_its_vector(local_client):
    prefix = "The meeting went on. " * 60
    texts = (prefix + "Whales swim. " * 60, prefix + "Taxes rose. " * 60, "ocean")
    sea, tax, query = local_client.embed_texts(*texts)
    assert sea @ query > tax @ query + 0.05


def test_download_reaches_the_hub_with_a_very_large_timeout(tmp_path):
    requested_paths = []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            requested_paths.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        variables = {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path),
            "HF_HUB_ETAG_TIMEOUT": "1500000000",
            "HF_HUB_OFFLINE": "0",
        }
        code = "from afterfold.gateway import local_model; local_model.download_model()"
        subprocess.run(
            [sys.executable, "-c", code], env=os.environ | variables, capture_output=True
        )
        server.shutdown()
    assert requested_paths[0].endswith("/tokenizer.json")
