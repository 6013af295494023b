"""The user's own transcripts."""

import hashlib
import zlib
from collections import Counter
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Self

import msgspec

from afterfold.compaction import CompactionConfig
from afterfold.errors import InputError
from afterfold.paths import expand_path
from afterfold.schema import AS_RECORDED
from afterfold.sources.protocol import Source, SourceOptions
from afterfold.sources.transcript_script import convert_transcript
from afterfold.transcripts.discovery import TranscriptScanner
from afterfold.transcripts.files import COMPRESSED_SUFFIX
from afterfold.transcripts.transcript import Transcript, replace_unprintable
from afterfold_scenarios.schema import Edit, Script


class TranscriptSource(Source):
    """`-s FILE` or `-s DIRECTORY`: one source for each transcript that has a probe."""

    family = "transcript"
    seeds = range(1)

    def __init__(
        self, transcript: Transcript, configs: Sequence[CompactionConfig], counted: set[Hashable]
    ) -> None:
        """See `convert_transcript` for the arguments."""
        file_name = transcript.path.name.removesuffix(COMPRESSED_SUFFIX)
        self.name = replace_unprintable(Path(file_name).stem)
        self.is_compacted = bool(transcript.compactions)
        script = None
        if configs or self.is_compacted:
            script = convert_transcript(transcript, configs, counted)
        if not configs:
            self.encrypted_summaries = sum(each.is_encrypted for each in transcript.compactions)
        self.probe_count = sum(isinstance(step, Edit) for step in script.steps) if script else 0
        encoded = msgspec.json.encode(script) if self.probe_count else b""
        digest = hashlib.sha256(encoded).hexdigest()[:12]
        self.version = f"{'afresh' if configs else AS_RECORDED}-{digest}"
        # The file may still be growing, so it is not read a second time.
        self._compressed_script = zlib.compress(encoded, 1)
        plural, skipped = "s" * (self.probe_count != 1), str(transcript.skipped)
        notice = f"{self.name} ({transcript.agent}): {self.probe_count:,} probe{plural}"
        self.notices = [f"{notice}; skipped: {skipped}." if skipped else f"{notice}."]

    @staticmethod
    def accepts_request(request: str) -> bool:
        return expand_path(request).exists()

    @classmethod
    def load_sources(cls, requests: Sequence[str], options: SourceOptions) -> list[Self]:
        configs, scanner = options.transcript_configs, TranscriptScanner(requests)
        counted: set[Hashable] = set()
        sources = list(scanner.map_transcripts(lambda each: cls(each, configs, counted)))
        usable, notices = [source for source in sources if source.probe_count], scanner.notices
        if not usable:
            paths = replace_unprintable(", ".join(requests))
            cause = _explain_no_probes(sources, configs)
            raise InputError(" ".join([f"{paths} has no probes: {cause}", *notices]))
        if unused_count := len(sources) - len(usable):
            notices.append(f"Transcripts skipped because they have no probe: {unused_count:,}.")
        usable[-1].notices = [*usable[-1].notices, *notices]
        name_counts = Counter(source.name for source in usable)
        for source in usable:
            if name_counts[source.name] > 1:
                source.name += f"-{source.version[-6:]}"
        return usable

    def build_script(self, seed: int) -> Script:
        return msgspec.json.decode(zlib.decompress(self._compressed_script), type=Script)


def _explain_no_probes(
    sources: Sequence[TranscriptSource], configs: Sequence[CompactionConfig]
) -> str:
    if configs:
        return (
            f"at a window of {configs[0].window:,}, no edit's old text had been"
            " dropped. Give a smaller --window, or a longer session in which the agent edits files."
        )
    cause = "no edit's old text had been dropped by a recorded compaction"
    if not any(source.is_compacted for source in sources):
        cause = "no compaction is recorded"
    return f"{cause}. Add --window 65536 to simulate compaction."
