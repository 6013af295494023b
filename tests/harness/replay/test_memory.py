from afterfold.gateway.calls import Call
from afterfold.replay.memory import Operation


def test_latency_excludes_overlapping_gateway_time():
    calls = [Call("chat", 1, 3), Call("chat", 2, 3), Call("embedding", 9, 5)]
    assert Operation("write", 0, 10, calls=calls).backend_seconds == 10 - 4 - 1
