"""Converts a transcript to a script, with its re-reads marked and its probes inserted."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence, Set
from itertools import pairwise

from msgspec.structs import replace

from afterfold.compaction import CompactionConfig
from afterfold.ledger import CompactionEntry, ContextEditEntry, join_text_blocks
from afterfold.replay.playback import Playback
from afterfold.sources.transcript_steps import TranscriptSteps
from afterfold.transcripts.rereads import find_losses
from afterfold.transcripts.tool_calls import find_file_changes
from afterfold.transcripts.transcript import Compaction, Transcript
from afterfold_adapters import Signal
from afterfold_scenarios.needs import (
    CallIndex,
    Cut,
    RecordedEdit,
    build_probes,
    find_edits,
    insert_probes,
)
from afterfold_scenarios.schema import Assistant, Call, Edit, RecordedCompaction, Script, User

VERSION = "2"


def convert_transcript(
    transcript: Transcript,
    configs: Sequence[CompactionConfig] = (),
    counted: set[Hashable] | None = None,
) -> Script:
    """Return the script of `transcript`.

    Args:
        configs: Simulated in place of the recorded compactions. The script has the probes and
            re-reads of each, since those of one strategy alone would favour the others.
        counted: The edits and re-reads of earlier scripts, which a fork of their transcripts
            does not count again. This script's are added if it has a probe.

    Raises:
        InputError: A call's arguments are nested too deeply to store.
    """
    counted = set() if counted is None else counted
    converted = TranscriptSteps(transcript, with_compactions=not configs)
    script = Script("transcript", VERSION, 0, tuple(converted.steps), auto_compact=bool(configs))
    if configs:
        cut_lists = [_CutRecorder(script, config).play().cuts for config in configs]
        compaction_lists = [_convert_cuts(cuts, converted) for cuts in cut_lists]
    else:
        cut_lists, compaction_lists = [list(_iter_recorded_cuts(script))], [transcript.compactions]
    reread_keys = set[Hashable]()
    for compactions in compaction_lists:
        reread_keys |= _mark_rereads(transcript, compactions, converted, counted)

    def get_key(edit: RecordedEdit) -> Hashable:
        return transcript.agent, converted.call_ids[edit.call], edit.lines

    edits = find_edits(converted.steps, _parse_edits)
    probes: defaultdict[int, list[Edit]] = defaultdict(list)
    for cuts in cut_lists:
        unprobed = [edit for edit in edits if get_key(edit) not in counted]
        for step_index, probe, covered_edits in build_probes(
            converted.steps, converted.prompt_steps, unprobed, cuts
        ):
            probes[step_index].append(probe)
            counted.update(map(get_key, covered_edits))
    if probes:
        counted |= reread_keys
    return replace(script, steps=insert_probes(converted.steps, probes))


def _parse_edits(call: Call) -> list[tuple[str, str]]:
    return [(each.path, each.old_text) for each in find_file_changes(call.tool, call.arguments)]


def _iter_recorded_cuts(script: Script) -> Iterator[Cut]:
    cleared: frozenset[CallIndex] = frozenset()
    for index, step in enumerate(script.steps):
        if isinstance(step, RecordedCompaction):
            cleared = cleared.union(step.cleared_calls or ())
            yield Cut(index + 1, step.first_kept_step, cleared)


class _CutRecorder(Playback):
    def __init__(self, script: Script, config: CompactionConfig) -> None:
        super().__init__(script, config)
        self.cuts: list[Cut] = []
        self._entry_indexes: dict[str | None, int] = {}

    def on_signal(self, signal: Signal) -> None:
        next_step = self.index + (not isinstance(self.script.steps[self.index], User))
        if signal.kind != "compaction" or next_step == len(self.script.steps):
            return
        _, first_kept_step, cleared = self.cuts[-1] if self.cuts else Cut(0, 0)
        masked = []
        for entry in self.session.ledger.entries[len(self._entry_indexes) :]:
            self._entry_indexes[entry.id] = len(self._entry_indexes)
            if isinstance(entry, CompactionEntry):
                first_kept_id = entry.first_kept_entry_id
                first_kept_step = self._find_call(first_kept_id)[0] if first_kept_id else next_step
            elif isinstance(entry, ContextEditEntry):
                masked.append(self._find_call(entry.target_id))
        kept_calls = (call for call in cleared.union(masked) if call[0] >= first_kept_step)
        self.cuts.append(Cut(next_step, first_kept_step, frozenset(kept_calls)))

    def _find_call(self, entry_id: str) -> CallIndex:
        """A step's first entry is its message, and the results of its calls follow."""
        index = self._entry_indexes[entry_id]
        step = bisect_right(self.first_entries, index) - 1
        return step, index - self.first_entries[step] - 1


def _convert_cuts(cuts: list[Cut], converted: TranscriptSteps) -> list[Compaction]:
    compactions, indexes = [], converted.entry_indexes
    for previous, cut in pairwise([Cut(0, 0), *cuts]):
        masked = frozenset(
            converted.call_ids[call] for call in cut.cleared_calls - previous.cleared_calls
        )
        bounds = indexes[cut.next_step], indexes[cut.first_kept_step]
        compactions.append(Compaction(*bounds, cleared_call_ids=masked or None))
    return compactions


def _mark_rereads(
    transcript: Transcript,
    compactions: list[Compaction],
    converted: TranscriptSteps,
    counted: Set[Hashable],
) -> set[Hashable]:
    """Set `reread_tokens` on the calls of `converted`, and return the keys of those calls."""
    tokens, keys = Counter[CallIndex](), set[Hashable]()
    for loss in find_losses(transcript, compactions):
        for reread in loss.rereads:
            call, result = reread.exchange.call, reread.exchange.result
            key = (transcript.agent, call.id, hash(join_text_blocks(result.content)))
            if key not in counted:
                keys.add(key)
                tokens[converted.call_indexes[id(call)]] += reread.tokens
    for (step_index, call_index), count in tokens.items():
        step = converted.steps[step_index]
        assert isinstance(step, Assistant)
        calls = list(step.calls)
        call_record = calls[call_index]
        calls[call_index] = replace(
            call_record, reread_tokens=max(count, call_record.reread_tokens)
        )
        converted.steps[step_index] = replace(step, calls=tuple(calls))
    return keys
