"""Run directories and output files on disk."""
