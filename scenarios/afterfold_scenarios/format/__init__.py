"""The YAML format of built-in and own scenarios."""
