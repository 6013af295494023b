"""The loopback OpenAI-compatible server that every model call goes through."""
