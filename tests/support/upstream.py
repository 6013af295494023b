"""A scripted OpenAI-compatible server on loopback, with fault injection and a request log."""

import json
import re
import socket
import threading
import zlib
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

DIMENSIONS = 256
CHAT, EMBEDDER = "scripted", "hashed-words"


class ToolCalls(list):
    """A reply of (name, arguments) pairs."""


@dataclass
class LogEntry:
    path: str
    request: dict
    key: str | None
    input_tokens: int = 0
    output_tokens: int = 0


def get_prompt(request):
    """Return all the text of a chat request's messages."""
    messages = request.get("messages") or request.get("input") or []
    if isinstance(messages, str):
        return messages
    contents = [m.get("content") or m.get("output") or "" for m in messages]
    parts = [c if isinstance(c, str) else "\n".join(p.get("text", "") for p in c) for c in contents]
    return "\n".join(parts)


def reply_to_harness(request):
    """Return the reply to a preflight or summary prompt, or None for any other."""
    prompt = get_prompt(request)
    if prompt == "Say ready.":
        return "Ready."
    if "colour of grass" in prompt:
        return {"colour": "green"}
    if prompt.startswith("Call save_note"):
        return ToolCalls([("save_note", {"text": "buy milk"})])
    if code := re.match(r"The code word is (\S+)\.", prompt):
        return code[1]
    if prompt.startswith("You write handover notes"):
        return "## Goal\n- Carry on with the work."
    return None


class Upstream(ThreadingHTTPServer):
    """Replies with `generate_reply(request)`: text, a JSON value or `ToolCalls`.

    `fault` is None, "truncated", "wrong keys" or "embeddings".

    `intercept(handler)` sees each request first, and returns True if it has responded.
    `edit_reply(reply)` may modify each successful reply in place.
    """

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, generate_reply=lambda request: "UNKNOWN"):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.generate_reply, self.fault, self.log = generate_reply, None, []
        self.intercept = lambda handler: False
        self.edit_reply = lambda reply: None
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.connections = set()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self.shutdown()
        self.server_close()
        for connection in self.connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    @property
    def chat_log(self):
        return [entry for entry in self.log if entry.path != "embeddings"]

    def build_message(self, request):
        """Return the reply's text and tool calls, and whether it is truncated."""
        reply, fault = reply_to_harness(request), None
        if reply is None:
            reply, fault = self.generate_reply(request), self.fault
        wrong_keys = {"unexpected": ["nothing that was asked for"]}
        text, calls = reply if isinstance(reply, str) else json.dumps(reply, ensure_ascii=False), []
        if isinstance(reply, ToolCalls):
            text = ""
            calls = [(n, json.dumps(wrong_keys if fault == "wrong keys" else a)) for n, a in reply]
        elif fault == "wrong keys":
            text = json.dumps(wrong_keys)
        if fault == "truncated":
            text, calls = text[: len(text) // 2], [(n, a[: len(a) // 2]) for n, a in calls]
        return text, calls, fault == "truncated"


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        server = self.server
        server.connections.add(self.connection)
        self.request_json = request = json.loads(
            self.rfile.read(int(self.headers["Content-Length"]))
        )
        if server.intercept(self):
            return
        entry = LogEntry(self.path.rpartition("/v1/")[2], request, self.headers["Authorization"])
        if entry.path == "embeddings" and server.fault == "embeddings":
            self.send_json({"error": {"message": "the embedder is broken"}}, 400)
            return
        builders = {
            "embeddings": _build_embeddings,
            "chat/completions": _build_completion,
            "responses": _build_response,
        }
        if entry.path not in builders:
            self.send_json({"error": {"message": "no such path"}}, 404)
            return
        reply = builders[entry.path](server, entry)
        server.edit_reply(reply)
        server.log.append(entry)
        self.send_json(reply)

    def send_json(self, reply, status=200, headers=()):
        body = json.dumps(reply).encode()
        self.send_response(status)
        for name, value in [("Content-Type", "application/json"), *headers]:
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def _build_embeddings(server, entry):
    texts = entry.request["input"]
    entry.input_tokens = sum(1 + len(text) // 4 for text in texts)
    data = [{"index": index, "embedding": _hash_words(text)} for index, text in enumerate(texts)]
    return {"data": data, "usage": {"prompt_tokens": entry.input_tokens}}


def _hash_words(text):
    vector = [0.01] * DIMENSIONS
    for word in set(re.findall(r"[a-z0-9]+|[^\x00-\x7f]", text.lower())):
        vector[zlib.crc32(word.encode()) % DIMENSIONS] += 1
    length = sum(value * value for value in vector) ** 0.5
    return [round(value / length, 6) for value in vector]


def _meter_message(server, entry):
    text, calls, is_truncated = server.build_message(entry.request)
    tools = json.dumps(entry.request["tools"]) if entry.request.get("tools") else ""
    entry.input_tokens = 1 + (len(get_prompt(entry.request)) + len(tools)) // 4
    entry.output_tokens = 1 + (len(text) + sum(len(arguments) for _, arguments in calls)) // 4
    ids = (f"call_{len(server.log)}_{index}" for index in range(len(calls)))
    return text, [(id_, *call) for id_, call in zip(ids, calls, strict=True)], is_truncated


def _build_completion(server, entry):
    text, calls, is_truncated = _meter_message(server, entry)
    message = {"role": "assistant", "content": None if calls else text}
    if calls:
        message["tool_calls"] = [
            {"id": id_, "type": "function", "function": {"name": name, "arguments": arguments}}
            for id_, name, arguments in calls
        ]
    finish = "length" if is_truncated else "tool_calls" if calls else "stop"
    usage = {"prompt_tokens": entry.input_tokens, "completion_tokens": entry.output_tokens}
    return {
        **{"id": "chatcmpl-1", "object": "chat.completion", "created": 1, "model": CHAT},
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": usage | {"total_tokens": sum(usage.values())},
    }


def _build_response(server, entry):
    text, calls, is_truncated = _meter_message(server, entry)
    content = [{"type": "output_text", "text": text, "annotations": []}]
    output = [
        {"type": "function_call", "id": id_, "call_id": id_, "name": name, "arguments": arguments}
        for id_, name, arguments in calls
    ] or [{"type": "message", "id": "msg_1", "role": "assistant", "content": content}]
    usage = {"input_tokens": entry.input_tokens, "output_tokens": entry.output_tokens}
    return {
        **{"id": "resp_1", "object": "response", "created_at": 1, "model": CHAT, "output": output},
        "status": "incomplete" if is_truncated else "completed",
        "usage": usage | {"total_tokens": sum(usage.values())},
    }
