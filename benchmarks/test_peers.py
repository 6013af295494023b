"""afterfold beside Inspect AI and LiteLLM, each installed in an environment of its own."""

import json
import os
import socket
import subprocess
import sys
from contextlib import suppress
from itertools import count
from pathlib import Path
from statistics import median

import pytest
from platformdirs import user_cache_path
from uv import find_uv_bin

from afterfold.gateway.models import Models
from afterfold.gateway.server import Gateway
from afterfold_adapters.services.process import find_free_port, run_server
from support.measure import AFTERFOLD, measure_command

PEERS = Path(__file__).with_name("peers")


def install_peer(name, *requirements):
    prefix = user_cache_path("afterfold-tests") / name
    uv = find_uv_bin()
    subprocess.run([uv, "venv", "-q", "--allow-existing", "-p", sys.executable, prefix], check=True)
    install = [uv, "pip", "install", "-q", "--compile-bytecode", "-p", prefix, *requirements]
    subprocess.run(install, check=True)
    return prefix / "bin"


def test_locomo_against_inspect(benchmark, tmp_path):
    dataset = os.environ.get("LOCOMO") or pytest.skip("set LOCOMO to your copy of locomo10.json")
    python = install_peer("inspect", "inspect-ai==0.3.299", "bm25s") / "python"
    peer_results = [
        measure_command(python, PEERS / "locomo_inspect.py", dataset, tmp_path) for _ in range(3)
    ]
    afterfold_results, outs = [], (tmp_path / str(number) for number in count())
    command = [AFTERFOLD, "run", "-b", "bm25", "-s", f"locomo:{dataset}", "--out"]
    benchmark.pedantic(
        lambda: afterfold_results.append(measure_command(*command, next(outs))), rounds=7
    )
    for name, runs in (("afterfold", afterfold_results), ("inspect", peer_results)):
        benchmark.extra_info[name] = [round(median(part), 2) for part in zip(*runs, strict=True)]
    print("seconds and MB:", benchmark.extra_info)


def create_port_check(port):
    def is_ready():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True
        return False

    return is_ready


def measure_throughput(url, key, requests):
    command = [sys.executable, PEERS / "clients.py", url, key, str(requests)]
    return round(float(subprocess.run(command, check=True, capture_output=True).stdout))


def test_gateway_against_litellm(benchmark, tmp_path, monkeypatch):
    monkeypatch.setenv("AFTERFOLD_RECORDINGS", str(tmp_path))
    litellm = install_peer("litellm", "litellm[proxy]==1.108.36") / "litellm"
    model_port, port, key = find_free_port(), find_free_port(), f"sk-{os.urandom(16).hex()}"
    model_url = f"http://127.0.0.1:{model_port}/v1"
    route = {"model": "openai/instant", "api_base": model_url, "api_key": "none"}
    settings = {"model_list": [{"model_name": "instant", "litellm_params": route}]}
    (tmp_path / "litellm.yaml").write_text(json.dumps(settings))
    proxy = [litellm, "--config", "litellm.yaml", "--host", "127.0.0.1", "--port", str(port)]
    offline = {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_TELEMETRY": "False"}
    variables = os.environ | offline | {"LITELLM_MASTER_KEY": key, "LITELLM_LOG": "ERROR"}

    model = [sys.executable, PEERS / "instant_model.py", str(model_port)]
    with run_server(model, create_port_check(model_port)):
        with run_server(
            [*proxy, "--telemetry", "False"], create_port_check(port), variables, tmp_path
        ):
            url = f"http://127.0.0.1:{port}/v1"
            peer_results = [
                measure_throughput(url, key, requests) for requests in (100, 500, 500, 500)
            ][1:]
        with Gateway(Models("instant", model_url)) as gateway:
            afterfold_results, caller = [], gateway.register_caller()

            def send_requests():
                afterfold_results.append(measure_throughput(gateway.url, caller.token, 5000))

            benchmark.pedantic(send_requests, rounds=3)
    assert sum(not call.replayed for call in caller.calls) == 5000 * len(afterfold_results)
    benchmark.extra_info.update(afterfold=median(afterfold_results), litellm=median(peer_results))
    print("requests a second:", benchmark.extra_info)
