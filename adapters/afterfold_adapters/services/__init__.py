"""Servers that adapters start for a run. Standard library only."""
