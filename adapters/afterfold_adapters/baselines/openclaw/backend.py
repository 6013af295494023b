"""OpenClaw's design: the model saves notes before a compaction, and a hybrid search finds them."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta

from afterfold_adapters import Event, MemoryBackend, Setup, Signal
from afterfold_adapters.baselines.markdown.notes import Notes
from afterfold_adapters.baselines.openclaw.flush import choose_notes
from afterfold_adapters.baselines.openclaw.index import Chunk, Index, split_text

MAX_RULES_CHARACTERS, MAX_DAY_CHARACTERS = 20_000, 1200
"""How much of MEMORY.md, and of today's and yesterday's notes, a new session begins with."""


class OpenClaw(MemoryBackend):
    searches_by_tool = True

    def __init__(self, setup: Setup) -> None:
        self._gateway, self._min_score = setup.gateway, setup.options["min_score"]
        self._notes, self._index = Notes(setup.folder), Index(setup.gateway)
        self._unsaved: list[str] = []
        self._standing_text = ""

    def add(self, events: Sequence[Event]) -> None:
        self._unsaved += [f"{event.role}: {event.full_text}" for event in events if event.full_text]

    def signal(self, signal: Signal) -> None:
        if signal.kind == "session_start":
            self._standing_text = self._build_standing_text(signal.at.date())
        elif signal.kind == "rewind":
            self._unsaved.append("(The user went back, abandoning the latest steps.)")
        elif self._unsaved:
            self._flush_notes(signal.at)

    def search(self, query: str, limit: int) -> Sequence[str]:
        return list(
            map(
                _format_chunk,
                self._index.search_chunks(query, datetime.now(UTC), self._min_score)[:limit],
            )
        )

    def standing_text(self) -> str:
        return self._standing_text

    def contents(self) -> Sequence[str]:
        return [*self._read_rules(), *self._read_daily_notes().values()]

    def count(self) -> int:
        """The standing text could hide that nothing was indexed."""
        return len(self._index.chunks)

    def _flush_notes(self, at: datetime) -> None:
        conversation, self._unsaved = self._unsaved, []
        saved_rules = self._read_rules()
        daily, rules = choose_notes(
            self._gateway, conversation, _format_list(saved_rules), f"{at:%Y-%m-%d}"
        )
        self._notes.start_session(at)  # a file for each flush, as a session can pass midnight
        self._notes.append_notes(daily)
        self._notes.append_rules([note for note in rules if note not in saved_rules])
        pages = [*((None, note) for note in self._read_rules()), *self._read_daily_notes().items()]
        self._index.replace_chunks(
            [Chunk(text, day) for day, page in pages for text in split_text(page)]
        )

    def _build_standing_text(self, today: date) -> str:
        days = self._read_daily_notes()
        pages = [
            Chunk(_format_list(self._read_rules())[:MAX_RULES_CHARACTERS], None),
            *(
                Chunk(days.get(d, "")[:MAX_DAY_CHARACTERS], d)
                for d in (today, today - timedelta(1))
            ),
        ]
        return "\n".join(_format_chunk(page) for page in pages if page.text)

    def _read_rules(self) -> list[str]:
        return self._notes.read_entries(self._notes.rules_file)

    def _read_daily_notes(self) -> dict[date, str]:
        """Return each day's notes as one text."""
        notes: defaultdict[date, list[str]] = defaultdict(list)
        for file in self._notes.session_files:
            notes[date.fromisoformat(file.parent.name)] += self._notes.read_entries(file)
        return {day: _format_list(entries) for day, entries in notes.items()}


def _format_list(notes: Sequence[str]) -> str:
    return "\n".join(f"- {note}" for note in notes)


def _format_chunk(chunk: Chunk) -> str:
    return f"# {f'memory/{chunk.day}' if chunk.day else 'MEMORY'}.md\n{chunk.text}"
