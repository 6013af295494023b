"""A minimal harness for `find_leaks`: opens a memory, prints "open", and waits for EOF."""

import sys

import msgspec

from afterfold.backends.selection import choose_backends
from afterfold.gateway.models import Models
from afterfold.replay.check import CHECK_TIME, check_backend
from afterfold.replay.memory import MeteredMemory
from afterfold.runner.pool import open_worker_pool

if __name__ == "__main__":
    (backend,) = choose_backends([sys.argv[1]])
    models = msgspec.json.decode(sys.argv[2], type=Models)
    with open_worker_pool(models) as pool, pool.lease_worker(backend) as worker:
        check_backend(MeteredMemory(worker, CHECK_TIME, lambda: None))
        print("open", flush=True)
        sys.stdin.read()
