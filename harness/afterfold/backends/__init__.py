"""Runs each backend in a worker process and, if it needs one, in its own environment."""
