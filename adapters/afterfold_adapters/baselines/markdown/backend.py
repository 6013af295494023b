"""The baseline: notes of what the user asked to have remembered, and nothing else."""

from collections.abc import Sequence

from afterfold_adapters import Event, MemoryBackend, Setup, Signal
from afterfold_adapters.baselines.markdown.notes import Notes
from afterfold_adapters.baselines.markdown.requests import Request, RequestFinder
from afterfold_adapters.baselines.search.keywords import KeywordIndex

MAX_STEP_CHARACTERS = 1200
"""For each message of a saved step. The next session loads the notes, so they must be short."""


class PiMarkdown(MemoryBackend):
    def __init__(self, setup: Setup) -> None:
        markers, rule_words = (setup.options[key].split("|") for key in ("markers", "rule_words"))
        self._finder = RequestFinder(markers, rule_words)
        self._notes = Notes(setup.folder)
        self._unsaved: list[Request] = []
        self._last_step: list[Event] = []
        self._standing_text = ""
        self._searchable: list[str] = []
        self._keywords = KeywordIndex()

    def add(self, events: Sequence[Event]) -> None:
        for event in events:
            if event.role == "user":
                self._unsaved += map(self._attach_last_step, self._finder.find(event.text))
                self._last_step = []
            elif event.role == "assistant" and event.calls:
                self._last_step = [event]
            else:
                self._last_step.append(event)

    def signal(self, signal: Signal) -> None:
        notes = self._notes
        if signal.kind == "session_start":
            self._standing_text = notes.render_files(
                [notes.rules_file, notes.index_file, *notes.session_files[-1:]]
            )
            self._last_step = []
            notes.start_session(signal.at)
        elif signal.kind in ("compaction", "session_end"):
            notes.append_rules([request.text for request in self._unsaved if request.is_rule])
            notes.append_notes([request.text for request in self._unsaved if not request.is_rule])
            for request in self._unsaved:
                self._searchable.append(request.text)
                self._keywords.add(request.text)
            self._unsaved = []

    def search(self, query: str, limit: int) -> Sequence[str]:
        return [self._searchable[index] for index in self._keywords.search(query, limit)]

    def standing_text(self) -> str:
        return self._standing_text

    def contents(self) -> Sequence[str]:
        files = [self._notes.rules_file, *self._notes.session_files]
        return [entry for file in files for entry in self._notes.read_entries(file)]

    def _attach_last_step(self, request: Request) -> Request:
        if not request.refers_to_last_step:
            return request
        step = [_truncate_middle(event.full_text) for event in self._last_step]
        return Request("\n".join([request.text, *filter(None, step)]))


def _truncate_middle(text: str) -> str:
    half = MAX_STEP_CHARACTERS // 2
    return text if len(text) <= MAX_STEP_CHARACTERS else f"{text[:half]}\n…\n{text[-half:]}"
