"""Summaries and comparisons as pages, tables, charts and files."""
