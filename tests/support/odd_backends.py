"""Backends that misbehave, each in one way."""

import os
import time
from pathlib import Path
from typing import ClassVar

from afterfold_adapters import MemoryBackend


class Plain(MemoryBackend):
    def __init__(self, setup):
        self.setup, self.chunks = setup, []

    def add(self, events):
        self.chunks += [chunk for event in events for chunk in event.chunks]

    def search(self, query, limit):
        return self.chunks[::-1][:limit]


class Raises(Plain):
    def add(self, events):
        if len(self.chunks) > 5:
            raise RuntimeError("the store is full")
        super().add(events)


class Dies(Plain):
    def add(self, events):
        print("x" * 5_000_000, "\nlast words")
        os._exit(9)


class Hangs(Plain):
    def search(self, query, limit):
        time.sleep(600)


class Forgets(Plain):
    def add(self, events):
        pass


class ReturnsNumbers(Plain):
    def search(self, query, limit):
        return [1, 2]


class Snoops(Plain):
    def notes(self):
        return [*os.environ.values(), time.strftime("year %Y")]


class Extracts(Plain):
    """Has the model reword each batch, and swallows its errors."""

    def add(self, events):
        prompt = "\n".join(event.full_text for event in events)
        try:
            reply = self.setup.gateway.post(
                "chat/completions", {"messages": [{"role": "user", "content": prompt}]}
            )
            self.chunks.append(reply["choices"][0]["message"]["content"])
        except OSError:
            pass


class Unmetered(Plain):
    is_metered = False


class SearchedByTool(Plain):
    searches_by_tool = True

    def tool_definitions(self):
        return "x" * 400


class SharesList(Plain):
    """Its instances share a store within one process."""

    store: ClassVar = []

    def __init__(self, setup):
        self.chunks = self.store


class SharesFile(Plain):
    """Its instances share the file `path`. With `clear`, each one empties it first."""

    def __init__(self, setup):
        self.path = Path(setup.options["path"])
        self.path.open("w" if setup.options.get("clear") else "a").close()

    def add(self, events):
        with self.path.open("a") as file:
            file.writelines(f"{event.full_text}\n" for event in events)

    def search(self, query, limit):
        return self.path.read_text().splitlines()[::-1][:limit]


class LocksFile(Plain):
    """Isolated, but only one instance can be open at a time."""

    def __init__(self, setup):
        super().__init__(setup)
        self.path = Path(setup.options["path"])
        self.path.touch(exist_ok=False)

    def close(self):
        self.path.unlink()
