"""Adds, in a folder of its own, the last SDK that speaks to /v3 and /v4 servers."""

import os
import subprocess
import sys
from pathlib import Path

if __name__ == "__main__":
    install = [os.environ["UV"], "pip", "install", "--quiet", "--no-deps", "--compile-bytecode"]
    places = [f"--python={sys.executable}", f"--target={Path(sys.prefix) / 'older-sdk'}"]
    subprocess.run([*install, *places, "supermemory==3.62.0"], check=True)
