"""Builders of messages and pi files."""

import json

from afterfold.ledger import AssistantMessage, Text, ToolCall, ToolResultMessage, UserMessage

HEADER = {"type": "session", "version": 3, "id": "test", "cwd": "/project"}


def build_user(tokens):
    return UserMessage("u" * 4 * tokens)


def build_reply(tokens):
    return AssistantMessage([Text("a" * 4 * tokens)])


def build_tool_use(name, path, output, is_error=False):
    """A call and its result."""
    call = AssistantMessage([ToolCall("call", name, {"path": path})])
    return [call, ToolResultMessage("call", name, [Text(output)], is_error)]


def build_record(entry_id, parent_id, **message):
    message = {"role": "user", "content": "12345678"} | message
    return {"type": "message", "id": entry_id, "parentId": parent_id, "message": message}


def encode_jsonl(*records):
    """A string is written verbatim."""
    return "".join(f"{r if isinstance(r, str) else json.dumps(r)}\n" for r in records).encode()
