"""Plays a script into a ledger, and sends the resulting events and queries to a backend."""
