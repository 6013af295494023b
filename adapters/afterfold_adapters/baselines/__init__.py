"""Backends implemented in this package, as references for the frameworks."""
