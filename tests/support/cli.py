import subprocess
import sys
from pathlib import Path

TESTS = Path(__file__).parents[1]


def run_afterfold(*arguments, cwd=TESTS, **options):
    command = [sys.executable, "-m", "afterfold", *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, **options)
