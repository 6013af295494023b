"""A stand-in for `supermemory-server`, run with the backend's own Python. It yields no score.

Usage: supermemory_fake.py v5|v4 OPENAPI [EXTRA_ADDRESS]

Under v5, each request and reply must fit the vendor's OpenAPI file. The vendor ships none for v3
and v4, so there each reply must fit the older SDK's types. `POST /fake` sets the mode, and gives
the state.
"""

import json
import os
import re
import socket
import sys
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit
from urllib.request import Request, urlopen

from jsonschema import Draft202012Validator

KEY = "sm_fake-key_0123"
NOW = "2025-01-01T00:00:00Z"
TIMES = {"createdAt": NOW, "updatedAt": NOW}
STATE = {"mode": None, "documents": {}, "requests": [], "violations": []}
DOCUMENTS = STATE["documents"]


def split_words(text):
    return set(re.findall(r"[a-z0-9]+|[^\x00-\x7f]", text.lower()))


def embed_text(text):
    """As the real server would, when it is given an embedding provider."""
    if url := os.environ.get("SUPERMEMORY_EMBEDDING_BASE_URL"):
        headers = {"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"}
        body = {"model": os.environ["SUPERMEMORY_EMBEDDING_MODEL"], "input": [text[:200]]}
        urlopen(Request(f"{url}/embeddings", json.dumps(body).encode(), headers)).close()


def add_documents(namespace, body):
    results = []
    for document in body["documents"]:
        id_, text = f"doc{len(STATE['requests'])}x{len(results)}", document["content"]
        if "REFUSED" in text:
            results.append({"id": "", "status": "error", "error": "refused"})
            continue
        embed_text(text)
        extracts = body["taskType"] == "memory" and STATE["mode"] != "no memories"
        DOCUMENTS[id_] = {
            "namespace": namespace,
            "content": text,
            "date": document.get("date") or document.get("documentDate"),
            "memories": re.findall(r"Remember that (.*)", text) if extracts else [],
            "dreams": body["taskType"] == "memory",
            "added": time.monotonic(),
        }
        results.append({"id": id_, "status": "queued"})
    return results


def get_status(document):
    """Its status and its dreaming status."""
    mode, age = STATE["mode"], time.monotonic() - document["added"]
    if mode == "failed" or "UNREADABLE" in document["content"]:
        return "failed", "done"
    if mode == "stuck" or (mode == "slow" and age < 0.3):
        return "queued", "done"
    if mode == "stuck dreaming" or (mode == "slow" and age < 0.9 and document["dreams"]):
        return "done", "dreaming"
    return "done", "done"


def list_texts(namespace, kind):
    documents = [d for d in DOCUMENTS.values() if d["namespace"] == namespace]
    if kind == "chunk":
        return [d["content"] for d in documents if get_status(d)[0] == "done"]
    return [text for d in documents if get_status(d) == ("done", "done") for text in d["memories"]]


def search_texts(namespace, query, body):
    kinds = ["memory", "chunk"] if body["searchMode"] == "hybrid" else ["memory"]
    result = [
        (len(split_words(query) & split_words(t)), k, t)
        for k in kinds
        for t in list_texts(namespace, k)
    ]
    ranked = sorted((hit for hit in result if hit[0]), key=lambda hit: -hit[0])[: body["limit"]]
    return [{"id": "r", kind: text, "metadata": {}, "similarity": 0.5} for _, kind, text in ranked]


def delete_namespace(namespace):
    ids = [id_ for id_, document in DOCUMENTS.items() if document["namespace"] == namespace]
    return len([DOCUMENTS.pop(id_) for id_ in ids])


def build_memory(text):
    flags = {"isStatic": False, "isInference": False, "isLatest": True, "isForgotten": False}
    return {"id": "m", "memory": text, "metadata": {}, "version": 1, **flags}


def list_page(namespace, kind, page, limit):
    chunk = {"id": "c", "position": 0, "type": "text", "metadata": {}, "documentId": "d"}
    items = {
        "documents": [],
        "memories": [
            build_memory(text) | {"system": TIMES} for text in list_texts(namespace, "memory")
        ],
        "chunks": [
            chunk | {"content": text, "system": {"createdAt": NOW}}
            for text in list_texts(namespace, "chunk")
        ],
    }
    total = len(items[kind])
    pages = {"currentPage": page, "totalItems": total, "totalPages": -(-total // limit)}
    page_items = items[kind][(page - 1) * limit : page * limit]
    return {name: [] for name in items} | {kind: page_items, "pagination": pages | {"limit": limit}}


def handle_v5(method, path, query, body):
    """The route's name in the OpenAPI file, and the reply."""
    match method, path:
        case "post", ["ns", namespace, "document", "batch"]:
            results = add_documents(namespace, body)
            return "/document/batch", {"results": results, "count": len(results), "failed": 0}
        case "get", ["ns", _, "document", id_]:
            status, dreaming = get_status(DOCUMENTS[id_])
            reply = dict.fromkeys(["title", "summary", "content"]) | {"id": id_, "type": "text"}
            system = TIMES | {"status": status, "dreamingStatus": dreaming}
            return "/document/{id}", reply | {"metadata": {}, "system": system}
        case "post", ["ns", namespace, "search"]:
            more = {"isLatest": True, "isInference": False, "system": TIMES}
            results = [hit | more for hit in search_texts(namespace, body["query"], body)]
            return "/search", {"results": results, "searchTime": 1}
        case "post", ["ns", namespace, "profile"]:
            recent = [{"id": "m", "memory": text} for text in list_texts(namespace, "memory")[-1:]]
            return "/profile", {"profile": {"static": [], "dynamic": recent, "buckets": {}}}
        case "post", ["ns", namespace, "list", kind]:
            return "/list/{type}", list_page(
                namespace, kind, query.get("page", 1), query.get("limit", 10)
            )
        case "delete", ["ns", namespace]:
            counts = {
                "deletedDocumentsCount": delete_namespace(namespace),
                "deletedMemoriesCount": 0,
            }
            return "", {"status": "deleted", "namespace": namespace, **counts}


def check_v5(route, method, query, body, reply):
    operation = OPENAPI["paths"]["/ns/{namespace}" + route][method]
    parameters = {parameter["name"]: parameter["schema"] for parameter in operation["parameters"]}
    checks = [(value, parameters[name]) for name, value in query.items()]
    checks.append((reply, operation["responses"]["200"]["content"]["application/json"]["schema"]))
    if "requestBody" in operation:
        checks.append((body, operation["requestBody"]["content"]["application/json"]["schema"]))
    for value, schema in checks:
        Draft202012Validator(schema | {"components": OPENAPI["components"]}).validate(value)


def handle_v4(method, path, query, body):
    """The name of the reply's type in the older SDK, and the reply."""
    match method, path:
        case "post", ["v3", "documents", "batch"]:
            results = add_documents(body["containerTag"], body)
            return "DocumentBatchAddResponse", {"results": results, "success": 1, "failed": 0}
        case "get", ["v3", "documents", id_]:
            status, dreaming = get_status(DOCUMENTS[id_])
            memories = [
                build_memory(t) | TIMES | {"sourceCount": 1} for t in DOCUMENTS[id_]["memories"]
            ]
            reply = {"id": id_, "latestRevision": 1, "raw": None, "taskType": "memory", **TIMES}
            reply |= {"type": "text", "status": status, "dreamingStatus": dreaming}
            return "DocumentGetResponse", reply | {"memories": memories}
        case "post", ["v4", "search"]:
            results = [hit | TIMES for hit in search_texts(body["containerTag"], body["q"], body)]
            return "SearchMemoriesResponse", {"results": results, "timing": 1, "total": 1}
        case "post", ["v4", "profile"]:
            recent = list_texts(body["containerTag"], "memory")[-1:]
            return "ProfileResponse", {"profile": {"static": [], "dynamic": recent}}
        case "delete", ["v3", "documents", "bulk"]:
            deleted = sum(map(delete_namespace, body["containerTags"]))
            return "DocumentDeleteBulkResponse", {"deletedCount": deleted, "success": True}


def check_v4(route, method, query, body, reply):
    from supermemory import types

    getattr(types, route).model_validate(reply)


class Handler(BaseHTTPRequestHandler):
    def handle_any(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        status, reply = self.route_request(urlsplit(self.path), self.command.lower(), body)
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_GET = do_POST = do_DELETE = handle_any

    def route_request(self, url, method, body):
        if url.path == "/fake":
            STATE.update(body)
            return 200, STATE
        STATE["requests"].append(f"{method} {url.path}")
        if self.headers["Authorization"] != f"Bearer {KEY}":
            return 401, {"error": "Unauthorized"}
        if STATE["mode"] == "broken" and url.path.endswith("/batch"):
            return 500, {"error": "the disk is full"}
        if STATE["mode"] == "malformed" and url.path.endswith("/search"):
            return 200, {"unexpected": True}
        query = {name: int(v) if v.isdigit() else v for name, v in parse_qsl(url.query)}
        answer, check = {"v5": (handle_v5, check_v5), "v4": (handle_v4, check_v4)}[GENERATION]
        try:
            if result := answer(method, url.path.split("/")[1:], query, body):
                check(result[0], method, query, body, result[1])
        except Exception as error:
            STATE["violations"].append(f"{method} {url.path}: {error!r}")
            return 400, {"error": repr(error)}
        return (200, result[1]) if result else (404, {"error": "Not found"})

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    GENERATION, openapi, *extra_addresses = sys.argv[1:]
    OPENAPI = json.loads(Path(openapi).read_text())
    sys.path.insert(0, str(Path(sys.prefix) / "older-sdk"))
    listeners = [socket.create_server((address, 0)) for address in extra_addresses]
    server = HTTPServer(("127.0.0.1", int(os.environ.get("PORT", 0))), Handler)
    print(
        f"│ url http://127.0.0.1:{server.server_port} │ api key \x1b[1m{KEY}\x1b[0m │", flush=True
    )
    server.serve_forever()
