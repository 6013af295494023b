"""Turns scenarios, datasets and transcripts into scripts."""
