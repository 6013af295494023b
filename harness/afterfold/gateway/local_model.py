"""The local embedding model."""

import os
import threading
from functools import cached_property
from typing import Any

from afterfold.errors import InputError
from afterfold.gateway.models import LOCAL_EMBEDDING_MODEL
from afterfold.gateway.recordings import Vector

DIMENSIONS = 384
SIZE_MB = 24
WEIGHTS = "onnx/model_quantized.onnx"
_FILES = ("tokenizer.json", WEIGHTS)
_PIECE_TOKENS = 254  # the limit is 256, including [CLS] and [SEP]
_CLS_ID, _SEP_ID = 101, 102


def is_downloaded() -> bool:
    """Return whether the model's files are in the Hugging Face cache."""
    return all(_get_cached_path(name) for name in _FILES)


def download_model() -> list[str]:
    """Return the paths of the tokenizer and the weights, downloading any that is missing.

    Raises:
        InputError: The download failed.
    """
    return [_get_cached_path(name) or _download_file(name) for name in _FILES]


def _get_cached_path(name: str) -> str | None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import try_to_load_from_cache

    path = try_to_load_from_cache(LOCAL_EMBEDDING_MODEL, name)
    return path if isinstance(path, str) else None


def _download_file(name: str) -> str:
    from huggingface_hub import constants, hf_hub_download

    # The HTTP client passes this timeout to epoll, which overflows above 24 days.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 86_400)
    try:
        return str(hf_hub_download(LOCAL_EMBEDDING_MODEL, name))
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"Cannot download {LOCAL_EMBEDDING_MODEL}: {cause}") from None


class LocalModel:
    """Embeds each text separately: with 8-bit weights, a vector would depend on its batch."""

    def __init__(self) -> None:
        self._load_lock = threading.Lock()

    @cached_property
    def _runtime(self) -> tuple[Any, Any]:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime
        from tokenizers import Tokenizer

        onnxruntime.disable_telemetry_events()
        vocabulary, weights = download_model()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        return (
            Tokenizer.from_file(vocabulary).compile(),
            onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"]),
        )

    def embed_text(self, text: str) -> Vector:
        """Return the mean over all tokens. Text over the limit is pooled, not truncated."""
        import numpy as np

        with self._load_lock:
            tokenizer, session = self._runtime
        encoded = tokenizer.encode(text, add_special_tokens=False, padding=None, truncation=None)
        tokens = np.array(encoded.ids, dtype=np.int64)
        total = np.zeros(DIMENSIONS, dtype="<f4")
        for piece in np.array_split(tokens, max(1, -(-len(tokens) // _PIECE_TOKENS))):
            ids = np.concatenate(([_CLS_ID], piece, [_SEP_ID]))[None]
            ones = np.ones_like(ids)
            inputs = {"input_ids": ids, "attention_mask": ones, "token_type_ids": ones * 0}
            total += session.run(None, inputs)[0][0].sum(axis=0)
        total /= np.linalg.norm(total)
        return total.tobytes(), len(tokens)
