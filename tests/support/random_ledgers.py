"""Seeded random pi files, written as plain JSON without the help of the code under test."""

import json
from random import Random

TIME = "2026-03-01T09:00:00.000Z"
WORDS = [
    *("fix", "the", "loginHandler", "retry_count", "\n", "\t", '"', "\\", "\x01", "\x7f", "é"),
    *("😀", "👩‍💻", "記住這個", "日本語", "𠮷", "\u2028", "\ufeff"),
]
PATHS = ["a.ts", "./a.ts", "src/B.ts", "文档.md", "😀.txt", "～.txt", "", 7]
NUMBERS = [0, -0.0, 1.0, 2.5, 100, 1e21, 1e20, 1e-7, 1.5e-6, 1e-10, 2**53 + 1, 10**30, -3]
METADATA_TYPES = [
    "model_change",
    "thinking_level_change",
    "label",
    "session_info",
    "custom",
    "usage",
]


class RandomLedger:
    def __init__(self, seed):
        self.random = Random(seed)
        self.version = self.random.choice([1, 2, 3, 3, 3])
        self.reports_usage = self.draw_bool(0.4)
        self.words = WORDS + ["\ud83d."] * self.draw_bool(0.2)
        self.entries = []
        self.leaf = None
        for _ in range(self.random.choice([0, 2, 10, 30, 30, 60, 60])):
            self.add_random_entry()
        if self.draw_bool(0.15):
            self.add_failed_attempt()

    def to_bytes(self):
        header = {"type": "session", "id": "random", "timestamp": TIME, "cwd": "."}
        entries = self.entries
        if self.version == 1:
            entries = [{k: v for k, v in e.items() if k not in ("id", "parentId")} for e in entries]
        else:
            header["version"] = self.version
        escape = self.draw_bool(0.3)
        lines = [json.dumps(record, ensure_ascii=escape) for record in [header, *entries]]
        for invalid_line in ("", '{"type":"message","id":"cut sh'):
            if self.draw_bool(0.2):
                lines.insert(self.random.randint(1, len(lines)), invalid_line)
        ending = self.random.choice(["\n", "\n", "\r\n"])
        return ending.join(lines).encode("utf-8", "backslashreplace")

    def draw_bool(self, probability):
        return self.random.random() < probability

    def draw_list(self, make, max_count=3):
        return [make() for _ in range(self.random.randint(0, max_count))]

    def draw_text(self, sizes=(0, 1, 5, 20, 80)):
        return " ".join(self.random.choices(self.words, k=self.random.choice(sizes)))

    def draw_value(self, depth=0):
        if depth < 3 and self.draw_bool(0.3):
            keys = self.random.sample(["b", "10", "2", "02", "鍵", "4294967295"], 3)
            nested = {key: self.draw_value(depth + 1) for key in keys}
            return self.random.choice([nested, list(nested.values())])
        return self.random.choice([self.draw_text(), self.random.choice(NUMBERS), True, None])

    def draw_call(self):
        arguments = {
            "path": self.random.choice(PATHS),
            "x": self.draw_value(),
            "1": self.draw_value(),
        }
        name = self.random.choice(["read", "read", "write", "edit", "bash"])
        return {"type": "toolCall", "id": "call", "name": name, "arguments": arguments}

    def draw_block(self, sizes=(0, 1, 5, 20, 80)):
        if self.draw_bool(0.04):
            return {"type": "image", "data": "AAAA", "mimeType": "image/png"}
        if self.draw_bool(0.04):
            return {"type": "hologram", "text": "ignored"}
        return {"type": "text", "text": self.draw_text(sizes)}

    def draw_content(self):
        return self.draw_text() if self.draw_bool(0.5) else self.draw_list(self.draw_block)

    def draw_earlier_id(self):
        return self.random.choice(self.entries[-12:])["id"] if self.entries else "missing"

    def add_entry(self, kind, **fields):
        entry_id = f"e{len(self.entries)}"
        self.entries.append(
            {"type": kind, "id": entry_id, "parentId": self.leaf, "timestamp": TIME, **fields}
        )
        self.leaf = entry_id
        return entry_id

    def add_message(self, role, **fields):
        if role in ("user", "toolResult", "system") and self.draw_bool(0.03):
            fields["content"] = None
        return self.add_entry("message", message={"role": role, "timestamp": 1, **fields})

    def add_random_entry(self):
        weights = {
            self.add_user: 14,
            self.add_assistant: 28,
            self.add_tool_result: 22,
            self.add_shell: 3,
            self.add_custom: 4,
            self.add_system: 4,
            self.add_compaction: 4,
            self.add_branch: 3,
            self.add_edit: 4 * (self.version > 1),
            self.add_failed_attempt: 1,
            self.add_metadata: 8,
        }
        self.random.choices(list(weights), list(weights.values()))[0]()

    def add_user(self):
        self.add_message("user", content=self.draw_content())

    def add_assistant(self):
        thinking = self.draw_list(lambda: {"type": "thinking", "thinking": self.draw_text()}, 1)
        counts = ("input", "output", "cacheRead", "cacheWrite", "totalTokens")
        usage = {name: self.random.choice([0, 40, 900]) * self.reports_usage for name in counts}
        return self.add_message(
            "assistant",
            content=thinking
            + self.draw_list(self.draw_block, 2)
            + self.draw_list(self.draw_call, 2),
            usage=usage,
            stopReason=self.random.choice(["stop", "toolUse", "length", "error", "aborted"]),
        )

    def add_tool_result(self):
        content = self.draw_list(lambda: self.draw_block((0, 5, 40, 40, 40, 600, 600, 20_000)), 2)
        if self.draw_bool(0.05):
            content = [{"type": "text", "text": "x" * self.random.randint(1997, 2000) + "😀"}]
        nested = (
            {"nestedCalls": {"calls": self.draw_list(self.draw_call)}}
            if self.draw_bool(0.1)
            else {}
        )
        fields = {"toolCallId": "call", "toolName": "read", "isError": self.draw_bool(0.1)}
        return self.add_message("toolResult", content=content, **fields, **nested)

    def add_shell(self):
        flags = {
            name: self.draw_bool(0.3) for name in ("cancelled", "truncated", "excludeFromContext")
        }
        extra_fields = {
            self.random.choice(["fullOutputPath", "fullOutputError", "other"]): self.draw_text()
        }
        code = self.random.choice([None, 0, 2])
        self.add_message(
            "bashExecution",
            command="ls",
            output=self.draw_text(),
            exitCode=code,
            **flags,
            **extra_fields,
        )

    def add_custom(self):
        fields = {"customType": "note", "content": self.draw_content(), "display": True}
        if self.draw_bool(0.5):
            self.add_entry("custom_message", **fields)
        else:
            self.add_message("custom" if self.version == 3 else "hookMessage", **fields)

    def draw_system_fields(self):
        def draw_tool():
            return {"name": self.random.choice("abc"), "parameters": self.draw_value()}

        optional = {
            "sections": {self.random.choice("xy"): self.random.choice([None, self.draw_text()])},
            "toolsAdded": self.draw_list(draw_tool),
            "toolsRemoved": self.draw_list(draw_tool, 1),
        }
        return {"content": self.draw_content()} | {
            k: v for k, v in optional.items() if self.draw_bool(0.5)
        }

    def add_system(self):
        self.add_message("system", **self.draw_system_fields())

    def draw_summary_fields(self):
        files = {key: self.random.sample(PATHS[:6], 2) for key in ("readFiles", "modifiedFiles")}
        details = self.random.choice([files, files, None, {"other": 1}])
        return {"summary": self.draw_text(), "details": details, "fromHook": self.draw_bool(0.2)}

    def add_compaction(self):
        fields = self.draw_summary_fields()
        if self.version == 1:
            fields["firstKeptEntryIndex"] = self.random.randint(0, len(self.entries) + 2)
        else:
            fields["firstKeptEntryId"] = (
                self.draw_earlier_id() if self.draw_bool(0.9) else "missing"
            )
        if self.draw_bool(0.3):
            fields["systemMessage"] = {
                "role": "system",
                "timestamp": 1,
                **self.draw_system_fields(),
            }
        self.add_entry("compaction", tokensBefore=1000, **fields)

    def add_branch(self):
        abandoned = self.leaf
        self.leaf = self.draw_earlier_id() if self.draw_bool(0.9) else None
        if self.draw_bool(0.7):
            self.add_entry("branch_summary", fromId=abandoned, **self.draw_summary_fields())

    def add_edit(self):
        replacement = {"content": self.draw_content()} if self.draw_bool(0.5) else None
        self.add_entry("context_edit", targetId=self.draw_earlier_id(), replacement=replacement)

    def add_failed_attempt(self):
        self.add_message("user", content=self.draw_text((80, 2000)))
        for target in [self.add_assistant(), *self.draw_list(self.add_tool_result, 1)]:
            self.add_entry("context_edit", targetId=target, replacement=None)

    def add_metadata(self):
        if self.draw_bool(0.2):
            self.add_message("narrator", content=self.draw_text())
        else:
            self.add_entry(self.random.choice([*METADATA_TYPES, "from_the_future"]), targetId="e0")
