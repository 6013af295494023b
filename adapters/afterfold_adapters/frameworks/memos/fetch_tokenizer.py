"""Run at install time: MemOS loads GPT-2's tokenizer when it starts, and must find it offline."""

from pathlib import Path

from huggingface_hub import hf_hub_download

repository = Path(hf_hub_download("openai-community/gpt2", "tokenizer.json")).parents[2]
repository.rename(repository.with_name("models--gpt2"))  # MemOS asks for it by its old name
