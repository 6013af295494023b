"""Synthetic sessions, encoded as each of the three agents would record it."""

import json
from dataclasses import dataclass

from afterfold.ledger import join_text_blocks, project_context

CWD = "/project"
TIME = "2026-03-01T09:00:00.000Z"


@dataclass
class Prompt:
    text: str


@dataclass
class FileRead:
    path: str
    text: str
    message: str = ""


@dataclass
class FileEdit:
    path: str
    old: str
    message: str = ""
    failed: bool = False


@dataclass
class Compact:
    """A compaction that keeps no message."""

    summary: str = "Work goes on."


@dataclass
class Microcompact:
    """Claude Code's microcompaction. The call of the nth action has the id `cn`."""

    call_ids: list[str]


def make_code(name, lines=3):
    return "\n".join(f'    {name}_total_{n} = price("{name}", {n})' for n in range(lines))


def write_records(path, records):
    """Write one JSON line for each record. A string is written verbatim."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        file.writelines(f"{r if isinstance(r, str) else json.dumps(r)}\n" for r in records)
    return path


def encode_pi(actions):
    yield {"type": "session", "version": 3, "id": "s", "cwd": CWD}
    for n, record in enumerate(
        r for i, action in enumerate(actions) for r in _encode_pi_action(action, f"c{i}")
    ):
        yield record | {"id": f"e{n}", "parentId": f"e{n - 1}" if n else None, "timestamp": TIME}


def _encode_pi_action(action, call_id):
    def build_message(role, content, **fields):
        return {"type": "message", "message": {"role": role, "content": content, **fields}}

    if isinstance(action, Prompt):
        return [build_message("user", action.text)]
    if isinstance(action, Compact):
        return [{"type": "compaction", "summary": action.summary, "tokensBefore": 900}]
    name, arguments, output = "read", {"path": action.path}, getattr(action, "text", "Done.")
    if isinstance(action, FileEdit):
        name, arguments["edits"] = "edit", [{"oldText": action.old, "newText": "pass"}]
    call = {"type": "toolCall", "id": call_id, "name": name, "arguments": arguments}
    result = {"toolCallId": call_id, "toolName": name, "isError": getattr(action, "failed", False)}
    return [
        build_message("assistant", [build_text_block(action.message), call]),
        build_message("toolResult", [build_text_block(output)], **result),
    ]


def build_text_block(text):
    return {"type": "text", "text": text}


def build_claude_user(content, **fields):
    return {"type": "user", "message": {"role": "user", "content": content}, **fields}


def build_claude_reply(reply_id, block, **fields):
    return {"type": "assistant", "message": {"id": reply_id, "content": [block]}, **fields}


def build_claude_call(call_id, name, **arguments):
    return {"type": "tool_use", "id": call_id, "name": name, "input": arguments}


def build_claude_result(call_id, output, failed=False, **fields):
    block = {"type": "tool_result", "tool_use_id": call_id, "content": output, "is_error": failed}
    return build_claude_user([block], **fields)


def link_records(records):
    """Record n gets the uuid `un`, and the one before as its parent unless it names another."""
    for n, record in enumerate(records):
        links = {"uuid": f"u{n}", "parentUuid": f"u{n - 1}" if n else None}
        yield links | {"cwd": CWD, "timestamp": TIME, "isSidechain": False} | record


def encode_claude_code(actions):
    return link_records(
        r for n, action in enumerate(actions) for r in _encode_claude_action(action, f"c{n}")
    )


def _encode_claude_action(action, call_id):
    if isinstance(action, Prompt):
        return [build_claude_user(action.text)]
    if isinstance(action, Compact):
        boundary = {"type": "system", "subtype": "compact_boundary", "parentUuid": None}
        boundary["compactMetadata"] = {"trigger": "auto", "preTokens": 900}
        return [boundary, build_claude_user(action.summary, isCompactSummary=True)]
    if isinstance(action, Microcompact):
        metadata = {"preTokens": 900, "compactedToolIds": action.call_ids}
        return [
            {"type": "system", "subtype": "microcompact_boundary", "microcompactMetadata": metadata}
        ]
    path = f"{CWD}/{action.path}"
    if isinstance(action, FileRead):
        call = build_claude_call(call_id, "Read", file_path=path)
        numbered = (f"{n:6}→{line}" for n, line in enumerate(action.text.split("\n"), 1))
        result = build_claude_result(call_id, "\n".join(numbered))
    else:
        call = build_claude_call(
            call_id, "Edit", file_path=path, old_string=action.old, new_string="pass"
        )
        result = build_claude_result(call_id, "Done.", action.failed)
    return [
        build_claude_reply(call_id, build_text_block(action.message)),
        build_claude_reply(call_id, call),
        result,
    ]


def build_codex_line(kind, **payload):
    return {"timestamp": TIME, "type": kind, "payload": payload}


def build_codex_item(kind, **fields):
    return build_codex_line("response_item", type=kind, **fields)


def build_codex_message(role, text):
    return build_codex_item("message", role=role, content=[{"type": "input_text", "text": text}])


def encode_codex(actions, in_javascript=False):
    yield build_codex_line("session_meta", id="s", cwd=CWD)
    for n, action in enumerate(actions):
        if isinstance(action, Prompt):
            yield build_codex_message("user", action.text)
        elif isinstance(action, Compact):
            yield build_codex_line("compacted", message=action.summary)
        else:
            yield build_codex_message("assistant", action.message)
            yield from (_encode_codex_script if in_javascript else _encode_codex_call)(
                action, f"c{n}"
            )


def encode_codex_javascript(actions):
    return encode_codex(actions, in_javascript=True)


def _build_patch(action):
    removed = "".join(f"-{line}\n" for line in action.old.split("\n"))
    return f"*** Begin Patch\n*** Update File: {action.path}\n@@\n{removed}+pass\n*** End Patch"


def _encode_codex_call(action, call_id):
    if isinstance(action, FileRead):
        arguments = json.dumps({"cmd": f"sed -n '1,200p' {action.path}", "workdir": CWD})
        output = f"Wall time: 0.1 seconds\nProcess exited with code 0\nOutput:\n{action.text}"
        yield build_codex_item(
            "function_call", name="exec_command", arguments=arguments, call_id=call_id
        )
        yield build_codex_item("function_call_output", output=output, call_id=call_id)
    else:
        output = json.dumps({"output": "Done.", "metadata": {"exit_code": int(action.failed)}})
        yield build_codex_item(
            "custom_tool_call", name="apply_patch", input=_build_patch(action), call_id=call_id
        )
        yield build_codex_item("custom_tool_call_output", output=output, call_id=call_id)


def _encode_codex_script(action, call_id):
    if isinstance(action, FileRead):
        source = f"text(await tools.exec_command({{cmd: 'cat {action.path}', workdir: '{CWD}'}}))"
        output = [
            "Script completed\nOutput:\n",
            json.dumps({"exit_code": 0, "output": action.text}),
        ]
    else:
        source = (
            f"const patch = {json.dumps(_build_patch(action))};\nawait tools.apply_patch(patch)"
        )
        output = ["Script failed\n" if action.failed else "Script completed\n"]
    parts = [{"type": "input_text", "text": text} for text in output]
    yield build_codex_item("custom_tool_call", name="exec", input=source, call_id=call_id)
    yield build_codex_item("custom_tool_call_output", output=parts, call_id=call_id)


ENCODERS = [encode_pi, encode_claude_code, encode_codex, encode_codex_javascript]

PEAR, PLUM = make_code("pear", 4), make_code("plum", 4)

SESSION = [
    Prompt("My password is hunter2-swordfish"),
    FileRead("pear.py", PEAR + "\n" + make_code("fig")),
    FileRead("plum.py", PLUM),
    Compact(),
    Prompt("Round the totals"),
    FileRead("pear.py", PEAR + "\n" + make_code("fig"), "First the pears."),
    FileEdit("pear.py", PEAR),
    FileEdit("pear.py", make_code("fig")),
    FileEdit("plum.py", PLUM, f"Now this:\n```\n{PLUM}\n```"),
    FileEdit("new.py", make_code("unseen")),
]


def get_context_texts(transcript):
    messages = project_context(transcript.ledger, transcript.ledger.leaf).get_messages()
    return [
        getattr(m, "summary", None) or join_text_blocks(getattr(m, "content", "")) for m in messages
    ]
