"""Measures the recall of model-written summaries and memories on one scenario.

It tests whether the scenario leaves headroom, and is not the score of any backend. Write the
texts from the output of `export` alone, without reading a probe, then run `score` once.

A model wrote headroom.json that way, with tool results truncated as for a summariser. The memories
hold every fact of the dialogue and the durable facts of the files read. Of transient tool output
(lint, coverage, profiles, benchmarks, nightly failures) they hold only the conclusion.
"""

import argparse
from collections import Counter
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from afterfold.compaction import CompactionConfig
from afterfold.gateway.models import Models
from afterfold.gateway.server import Gateway
from afterfold.ledger import Message, Settings, SummaryRequest, flatten_messages
from afterfold.ledger.transcript import SummaryKind
from afterfold.replay.collect import HIT_LIMIT
from afterfold.replay.playback import Playback, to_datetime
from afterfold.replay.summaries import replay_summaries
from afterfold.replay.timeline import Timeline, build_timeline
from afterfold.runner.model_access import create_endpoint
from afterfold.schema import RetrievalLog
from afterfold.scoring.budget import RetrievalIndex
from afterfold.scoring.recall import score_recall
from afterfold.summarisers import extractive
from afterfold_adapters import Setup
from afterfold_adapters.baselines.search.hybrid import Hybrid
from afterfold_scenarios.catalog import SCENARIOS
from afterfold_scenarios.defaults import DEFAULT_WINDOW
from afterfold_scenarios.schema import Assistant, Probe, Script, User

SCENARIO, SEED = "login-fix", 200
BUDGETS = (500, 2000)
CONFIG = CompactionConfig(DEFAULT_WINDOW, Settings())


class Summary(msgspec.Struct):
    """The reply to one call of the summariser, whose messages end at `last_step`."""

    kind: SummaryKind
    last_step: int
    text: str


class Memory(msgspec.Struct):
    """A text that is searchable at every probe after the step index `after_step`."""

    after_step: int
    text: str


class Texts(msgspec.Struct):
    """The summaries in call order, the memories, and the script that they were written for."""

    script_version: str
    script_digest: str
    summaries: list[Summary]
    memories: list[Memory]


class SummaryPlayback(Playback):
    """Plays `script` with `summaries`, then extractive ones, and records messages and requests."""

    def __init__(self, script: Script, summaries: list[Summary]) -> None:
        remaining = (summary.text for summary in summaries)
        super().__init__(script, CONFIG, lambda request: next(remaining, "") or extractive(request))
        self.messages: dict[int, list[Message]] = {}
        self.requests: list[tuple[SummaryKind, int, int]] = []
        """The kind, first step index and last step index of each call of the summariser."""

    def on_messages(self, messages: list[Message]) -> None:
        self.messages[self.index] = messages

    def on_summary(self, request: SummaryRequest, summary: str) -> None:
        requested = set(map(id, request.messages))
        steps = [step for step, messages in self.messages.items() if id(messages[0]) in requested]
        self.requests.append((request.kind, steps[0], steps[-1]))


def compute_digest(script: Script) -> str:
    """Return a hash of the steps and their indexes. Probes may change without invalidating it."""
    steps = [
        (index, step) for index, step in enumerate(script.steps) if not isinstance(step, Probe)
    ]
    return sha256(msgspec.json.encode(steps)).hexdigest()


def export_session(script: Script, summaries: list[Summary], output_directory: Path) -> None:
    """Write `script` without probes to `output_directory`, cut at the end of each summary.

    Tool results are truncated as for a summariser. A summary's length moves the later cuts, so
    export again with the `summaries` written so far.
    """
    playback = SummaryPlayback(script, summaries).play()
    parts = [""]
    for index, step in enumerate(script.steps):
        if isinstance(step, Probe):
            continue
        parts[-1] += f"# {index} {to_datetime(step.at):%Y-%m-%d %H:%M}\n"
        if isinstance(step, Assistant) and step.thinking:
            parts[-1] += f"[Thinking, not shown to the summariser]: {step.thinking}\n"
        is_message = isinstance(step, User | Assistant)
        parts[-1] += f"{flatten_messages(playback.messages[index]) if is_message else step}\n"
        if any(index == last_step for _, _, last_step in playback.requests):
            parts.append("")
    output_directory.mkdir(parents=True, exist_ok=True)
    for number, part in enumerate(parts, 1):
        (output_directory / f"part-{number}.txt").write_text(part, encoding="utf-8")
    print(f"script_version {script.version}, script_digest {compute_digest(script)}")
    for kind, first_step, last_step in playback.requests:
        print(f"{kind} summary of steps {first_step} to {last_step}")


def validate_texts(script: Script, texts: Texts) -> None:
    """Raise `ValueError` unless `texts` match `script` and its calls of the summariser."""
    current = script.version, compute_digest(script)
    if (recorded := (texts.script_version, texts.script_digest)) != current:
        raise ValueError(
            f"The scenario has changed: the texts are for version and digest {recorded}, but the"
            f" script has {current}. Write new texts, or check out the commit that added these."
        )
    requests = SummaryPlayback(script, texts.summaries).play().requests
    expected = [(kind, last_step) for kind, _, last_step in requests]
    actual = [(summary.kind, summary.last_step) for summary in texts.summaries]
    if actual != expected:
        raise ValueError(f"Expected summaries with kind and last_step {expected}, got {actual}.")


def search_memories(timeline: Timeline, memories: list[Memory]) -> RetrievalLog:
    """Return the hits of `hybrid` for each probe, among the `memories` that exist at its step."""
    log = RetrievalLog(texts=[memory.text for memory in memories])
    with Gateway(Models()) as gateway, TemporaryDirectory() as directory:
        endpoint = create_endpoint(gateway, gateway.register_caller())
        backend = Hybrid(Setup("verbatim", endpoint, Path(directory), "headroom"))
        for step, event in timeline.probe_events:
            backend.index_chunks(memory.text for memory in memories if memory.after_step < step)
            hits = backend.search(event.probe.query, HIT_LIMIT)
            log.hits[event.probe.id] = list(map(log.texts.index, hits))
    return log


def print_recall(script: Script, texts: Texts) -> None:
    """Print the recall of `texts` without and with the memories, and the misses by kind."""
    summariser = replay_summaries(summary.text for summary in texts.summaries)
    timeline = build_timeline(script, CONFIG, summariser)
    logs = {
        "summaries alone": RetrievalLog(searches=False),
        "summaries and memories": search_memories(timeline, texts.memories),
    }
    print(f"{len(texts.summaries)} summaries, {len(texts.memories)} memories")
    for name, log in logs.items():
        for budget in BUDGETS:
            results = score_recall(timeline, RetrievalIndex(log), budget)
            misses = Counter(result.kind for result in results if not result.recalled)
            recalled_count = len(results) - misses.total()
            print(
                f"{name}, budget {budget}: {recalled_count / len(results):.1%}"
                f" ({recalled_count} of {len(results)})\n  misses: {dict(misses.most_common())}"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    export = commands.add_parser("export", help="write the session without its probes")
    export.add_argument("output_directory", type=Path)
    export.add_argument("--texts", type=Path, help="a JSON file with the summaries so far")
    score = commands.add_parser("score", help="print the recall of summaries and memories")
    score.add_argument("texts", type=Path, help="a JSON file such as headroom.json")
    arguments = parser.parse_args()
    script = SCENARIOS[SCENARIO].generate(SEED)
    try:
        texts = arguments.texts and msgspec.json.decode(arguments.texts.read_bytes(), type=Texts)
        if arguments.command == "export":
            export_session(script, texts.summaries if texts else [], arguments.output_directory)
        else:
            validate_texts(script, texts)
            print_recall(script, texts)
    except (OSError, ValueError, msgspec.DecodeError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
