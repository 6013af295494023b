"""The interface between afterfold and a memory backend. Standard library only."""

from afterfold_adapters.protocol import (
    Endpoint,
    Event,
    MemoryBackend,
    Setup,
    Signal,
    ToolCall,
    Track,
)

__all__ = ["Endpoint", "Event", "MemoryBackend", "Setup", "Signal", "ToolCall", "Track"]
