"""The two ways to write a summary in pi's section format."""

from afterfold.summarisers.extraction import extractive
from afterfold.summarisers.model import ModelSummariser

__all__ = ["ModelSummariser", "extractive"]
