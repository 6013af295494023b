from support.tiny_source import run_tiny  # noqa: F401
