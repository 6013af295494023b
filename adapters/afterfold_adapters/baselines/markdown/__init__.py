"""Markdown notes on disk: the baseline, and the store that `openclaw` shares."""
