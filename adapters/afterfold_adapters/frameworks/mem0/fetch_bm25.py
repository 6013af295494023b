"""Fetches the model behind Mem0's keyword search, if it can be had. Run once, at install time."""

import sys
from contextlib import suppress
from pathlib import Path

MODEL = "Qdrant/bm25"
FOLDER = Path(sys.prefix) / "fastembed"

if __name__ == "__main__":
    # Mem0 works without it, and the backend then says so beside its score.
    with suppress(Exception):
        from huggingface_hub import model_info

        model_info(MODEL, timeout=10)  # fastembed itself would retry a refusal for long

        from fastembed import SparseTextEmbedding

        SparseTextEmbedding(MODEL, cache_dir=str(FOLDER))
