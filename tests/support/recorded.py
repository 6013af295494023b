"""Real pi transcripts, which are kept beside the checkout and not in it."""

from pathlib import Path

import pytest

RECORDED = Path(__file__).parents[3] / "shared/data/pi"
needs_recorded = pytest.mark.skipif(not RECORDED.is_dir(), reason="no recorded pi transcripts")
