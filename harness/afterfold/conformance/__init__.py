"""What every backend must do, as pytest tests. Subclass `Conformance` and set `backend`."""

import pytest

pytest.register_assert_rewrite("afterfold.conformance.suite")

from afterfold.conformance.suite import Conformance  # noqa: E402

__all__ = ["Conformance"]
