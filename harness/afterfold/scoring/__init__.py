"""Recall and cost, as pure functions of a script and what a backend returned."""
