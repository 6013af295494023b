"""Embedding calls. No text is embedded twice, whichever backend or run requests it."""

import asyncio
import hashlib
import math
import os
import re
import time
from array import array
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import msgspec

from afterfold.gateway import local_model
from afterfold.gateway.calls import Call, Caller, CallFailed, Json, Usage, sum_known
from afterfold.gateway.recordings import Recordings, Vector
from afterfold.gateway.replies import InvalidReply
from afterfold.gateway.upstream import RequestRejected, Upstream

_BATCH_SIZE = 64
_MIN_SPLIT_LENGTH = 128
_TOO_LONG = re.compile(
    r"(?i)(context|input|model) length|too (long|large)|tokens per request|max(imum)? \d+ tokens"
)
_POOLED = "The gateway split texts that are too long for the embedding model, and pooled the parts."


class EmbeddingService:
    """Serves embedding requests from `upstream`, or from the local model if that is None."""

    def __init__(self, model: str, upstream: Upstream | None, recordings: Recordings) -> None:
        self.model, self.upstream, self._recordings = model, upstream, recordings
        self._key_prefix = f"{upstream.url if upstream else local_model.WEIGHTS} {model} ".encode()
        self._local_model = local_model.LocalModel()
        self._executor = ThreadPoolExecutor(os.cpu_count())
        self._pending: dict[bytes, asyncio.Task[dict[bytes, Vector]]] = {}

    async def get_reply(self, caller: Caller, request: Json) -> Json:
        """Return the reply to `request`, and record the call for `caller`."""
        value = request.get("input")
        texts = [value] if isinstance(value, str) else value
        if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
            raise CallFailed("`input` must be text or a list of texts, not token ids", 400)
        vectors = await self._get_vectors(caller, texts)
        # msgspec encodes bytes as base64.
        as_base64 = request.get("encoding_format") == "base64"
        data = [
            {"object": "embedding", "index": i, "embedding": v if as_base64 else _unpack_vector(v)}
            for i, (v, _) in enumerate(vectors)
        ]
        tokens = sum(tokens or 0 for _, tokens in vectors)
        usage = {"prompt_tokens": tokens, "total_tokens": tokens}
        return {"object": "list", "model": self.model, "data": data, "usage": usage}

    async def fetch_reply(self, texts: list[str]) -> "EmbeddingReply":
        """Return a live reply for `texts` from the upstream server."""
        assert self.upstream
        # Hosted models reject empty text.
        body = msgspec.json.encode({"model": self.model, "input": [text or " " for text in texts]})
        return await self.upstream.post_request(
            "embeddings", body, 0, partial(EmbeddingReply, texts=texts)
        )

    async def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)
        if self.upstream:
            await self.upstream.close()

    def _hash_text(self, text: str) -> bytes:
        return hashlib.sha256(self._key_prefix + text.encode()).digest()

    async def _get_vectors(self, caller: Caller, texts: list[str]) -> list[Vector]:
        started = time.monotonic()
        if self.upstream is None:
            # The local tokenizer ignores the difference, and Mem0 makes this replacement itself.
            texts = [text.replace("\n", " ") for text in texts]
        keys = list(map(self._hash_text, texts))
        vectors = {key: vector for key in keys if (vector := self._recordings.get_vector(key))}
        missing = {key: text for key, text in zip(keys, texts, strict=True) if key not in vectors}
        new = {key: text for key, text in missing.items() if key not in self._pending}
        if new:
            self._pending |= dict.fromkeys(new, asyncio.create_task(self._embed_and_record(new)))
        for task in {self._pending[key] for key in missing}:
            vectors |= await asyncio.shield(task)

        seconds = time.monotonic() - started
        live_keys = list(new)
        replayed_keys = [key for key in keys if new.pop(key, None) is None]
        for group, replayed in ((live_keys, False), (replayed_keys, True)):
            if group:
                token_count = sum_known(vectors[key][1] for key in group)
                usage = None if token_count is None else Usage(token_count)
                call = Call("embedding", started, seconds, usage, 0.0, replayed)
                if self.upstream:
                    call.dollars = self.upstream.calculate_price(usage)
                    call.departures = (_POOLED,) * any(map(self._recordings.get_reply, group))
                caller.calls.append(call)
        return [vectors[key] for key in keys]

    async def _embed_and_record(self, texts: dict[bytes, str]) -> dict[bytes, Vector]:
        vectors: dict[bytes, Vector] = {}
        try:
            keys = list(texts)
            for start in range(0, len(keys), _BATCH_SIZE):
                batch = keys[start : start + _BATCH_SIZE]
                results = await self._embed_texts([texts[key] for key in batch])
                batch_vectors = dict(zip(batch, results, strict=True))
                self._recordings.save_vectors(batch_vectors)
                vectors |= batch_vectors
            return vectors
        finally:
            for key in texts:
                del self._pending[key]

    async def _embed_texts(self, texts: list[str]) -> list[Vector]:
        if self.upstream is None:
            submit = partial(asyncio.get_running_loop().run_in_executor, self._executor)
            return await asyncio.gather(*(submit(self._local_model.embed_text, t) for t in texts))
        try:
            return (await self.fetch_reply(texts)).vectors
        except RequestRejected as error:
            is_too_long = error.status == 413 or _TOO_LONG.search(error.detail)
            if not is_too_long or sum(map(len, texts)) < _MIN_SPLIT_LENGTH:
                raise
        # Only the server knows its tokenizer and limit, so bisect until it accepts the input.
        if middle := len(texts) // 2:
            return await self._embed_texts(texts[:middle]) + await self._embed_texts(texts[middle:])
        (text,) = texts
        halves = await self._embed_texts([text[: len(text) // 2], text[len(text) // 2 :]])
        # This marker lets a replayed call report the departure too.
        self._recordings.save_reply([self._hash_text(text)], b"pooled")
        return [_pool_vectors(*halves)]


class EmbeddingReply:
    """The vectors for `texts` in the JSON `body`.

    Raises:
        InvalidReply: `body` does not contain one embedding for each text.
    """

    def __init__(self, body: bytes, texts: list[str]) -> None:
        try:
            data = msgspec.json.decode(body)
            # Gemini omits an index of 0.
            items = sorted(data["data"], key=lambda item: item.get("index") or 0)
            rows = [item["embedding"] for item in items]
            packed = [b64decode(r) if isinstance(r, str) else array("f", r).tobytes() for r in rows]
            tokens = (data.get("usage") or {}).get("prompt_tokens")
            self.usage = Usage(tokens) if tokens else None
            self.vectors = list(zip(packed, _allocate_tokens(tokens, texts), strict=True))
        except (LookupError, TypeError, ValueError, AttributeError, msgspec.DecodeError):
            raise InvalidReply("the response is not one embedding for each text") from None
        if not all(packed):
            raise InvalidReply("the server returned an empty embedding", self.usage)


def _unpack_vector(vector: bytes) -> list[float]:
    return array("f", vector).tolist()


def _pool_vectors(first: Vector, second: Vector) -> Vector:
    """The normalised mean of the embeddings of two texts of equal length."""
    total = [
        a + b for a, b in zip(_unpack_vector(first[0]), _unpack_vector(second[0]), strict=True)
    ]
    norm = math.hypot(*total) or 1
    tokens = sum_known([first[1], second[1]])
    return array("f", [value / norm for value in total]).tobytes(), tokens


def _allocate_tokens(tokens: int | None, texts: list[str]) -> list[int | None]:
    """Divides a request's `tokens` among its `texts` by length, so that they sum exactly."""
    if not tokens:
        return [None] * len(texts)
    length = sum(map(len, texts)) or 1
    shares = [tokens * len(text) // length for text in texts]
    return [shares[0] + tokens - sum(shares), *shares[1:]]
