"""Scenarios: the script format, its generators and importers, and suites."""
