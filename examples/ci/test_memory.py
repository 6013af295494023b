"""Holds a backend to its baseline. UPDATE_BASELINE=1 pytest writes a new one."""

import os
from pathlib import Path

from afterfold.testing import assert_no_regression


def test_memory_is_no_worse():
    assert_no_regression(
        Path(__file__).with_name("baseline"),
        backends=["my_memory:MyMemory"],
        update=os.environ.get("UPDATE_BASELINE") == "1",
    )
