import os
import subprocess
import sys
from pathlib import Path

AFTERFOLD = Path(sys.executable).with_name("afterfold")


def measure_command(*command, env=os.environ, prints="", **options):
    """Return a command's seconds, and the peak megabytes of its largest process."""
    # Started by a small Python, because a child's peak begins at its parent's.
    launcher = (
        "import resource, subprocess, sys, time\n"
        "started = time.perf_counter()\n"
        "subprocess.run(sys.argv[1:], check=True)\n"
        "seconds = time.perf_counter() - started\n"
        "print()\n"
        "print(seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
    )
    launch = [sys.executable, "-S", "-c", launcher, *command]
    with_bytecode = {**env, "PYTHONDONTWRITEBYTECODE": ""}
    process = subprocess.run(launch, capture_output=True, text=True, env=with_bytecode, **options)
    assert process.returncode == 0, process.stderr
    assert prints in process.stdout
    seconds, megabytes = map(float, process.stdout.split()[-2:])
    return seconds, megabytes
