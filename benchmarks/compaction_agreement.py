"""Compares `claude-code` and `codex` with the compactions in real transcripts.

Usage: python benchmarks/compaction_agreement.py [PATH...]. The default is the downloaded corpus.
"""

import json
import sys
from collections import Counter, defaultdict

from afterfold.compaction import CompactionConfig, create_strategy
from afterfold.compaction.cut import list_items
from afterfold.ledger import (
    AssistantMessage,
    CompactionEntry,
    Settings,
    ToolResultMessage,
    count_message_tokens,
    join_text_blocks,
    project_context,
)
from afterfold.ledger.projection import get_entry_message
from afterfold.ledger.tokens import get_reported_tokens
from afterfold.sources.corpus_files import list_corpus_files
from afterfold.transcripts.discovery import TranscriptScanner
from afterfold.transcripts.transcript import KEPT_PROMPTS

CLAUDE_CODE_WINDOW = 200_000
LAST_OLD_VERSION = (2, 1, 20)
CODEX_USABLE_SHARE = 0.95
"""Codex records this share of the model's window as `model_context_window`."""


def read_records(transcript, word):
    with transcript.path.open(errors="replace") as lines:
        return [json.loads(line) for line in lines if word in line and line.endswith("}\n")]


def iter_segments(transcript):
    """Yield each compaction, then None, with the context's size after each reply before it."""
    compactions = {each.index: each for each in transcript.compactions}
    sizes, tokens = [], 0
    for index, entry in enumerate(transcript.entries):
        if isinstance(entry, CompactionEntry):
            yield compactions[index], sizes
            sizes, tokens = [], 0
        elif message := get_entry_message(entry):
            tokens = get_reported_tokens(message) or tokens + count_message_tokens(message)
            if isinstance(message, AssistantMessage):
                sizes.append(tokens)
            elif sizes and isinstance(message, ToolResultMessage):
                sizes[-1] = tokens
    yield None, sizes


def count_trigger(counts, compaction, sizes, threshold):
    crossing = next((index for index, size in enumerate(sizes) if size > threshold), None)
    if compaction is None:
        counts["segments with no automatic compaction"] += 1
        counts["  the rule compacts"] += crossing is not None
        return
    counts["automatic compactions"] += 1
    counts["  the rule compacts after the same reply"] += crossing == len(sizes) - 1
    counts["  the rule compacts earlier"] += crossing is not None and crossing < len(sizes) - 1
    counts["  the rule has not compacted yet"] += crossing is None
    error = compaction.tokens_before / threshold - 1
    counts["  recorded size within 3% of the threshold"] += abs(error) <= 0.03
    counts["  recorded size within 10% of the threshold"] += abs(error) <= 0.1


def select_cut(transcript, compaction, request):
    entry = transcript.entries[compaction.index]
    messages = project_context(transcript.ledger, entry.parent_id).get_messages()
    config = CompactionConfig(CLAUDE_CODE_WINDOW, Settings(), strategy=request)
    return messages, create_strategy(request).select_cut(list_items(messages), 0, config)


def check_claude_code(transcript, groups):
    records = [r for r in read_records(transcript, "compact_boundary") if "compactMetadata" in r]
    triggers = {r["compactMetadata"]["preTokens"]: r["compactMetadata"]["trigger"] for r in records}
    version = (records or read_records(transcript, '"version"'))[0]["version"]
    is_old = tuple(map(int, version.split("."))) <= LAST_OLD_VERSION
    for request in ["claude-code", *["claude-code,threshold=155000"] * is_old]:
        counts = groups[f"{request} on versions {'up to' if is_old else 'after'} 2.1.20"]
        threshold = create_strategy(request).get_threshold(
            CompactionConfig(CLAUDE_CODE_WINDOW, Settings())
        )
        for compaction, sizes in iter_segments(transcript):
            is_automatic = compaction and triggers.get(compaction.tokens_before) == "auto"
            count_trigger(counts, compaction if is_automatic else None, sizes, threshold)
    counts = groups["claude-code: kept messages"]
    for compaction, _ in iter_segments(transcript):
        for request in ("claude-code", "claude-code,rounds=0") if compaction else ():
            messages, cut = select_cut(transcript, compaction, request)
            keeps_tail = compaction.first_kept_index < compaction.index
            counts[f"{request} agrees"] += (cut.first_kept < len(messages)) == keeps_tail
        counts["compactions"] += bool(compaction)


def check_codex(transcript, groups):
    records = read_records(transcript, "model_context_window")
    infos = (record["payload"].get("info") or {} for record in records)
    usable_window = next(filter(None, (info.get("model_context_window") for info in infos)))
    config = CompactionConfig(round(usable_window / CODEX_USABLE_SHARE), Settings())
    counts, carried = groups["codex: kept messages"], []
    for compaction, sizes in iter_segments(transcript):
        threshold = create_strategy("codex").get_threshold(config)
        count_trigger(groups["codex"], compaction, sizes, threshold)
        if not compaction:
            continue
        entry = transcript.entries[compaction.index + 1]
        kept_text = entry.content if getattr(entry, "custom_type", "") == KEPT_PROMPTS else ""
        # The reader merges the messages that an earlier compaction kept, so they are added here.
        messages, cut = select_cut(transcript, compaction, "codex")
        carried += [join_text_blocks(messages[index].content, "\n") for index in cut.carried]
        replies = [m for m in messages if isinstance(m, AssistantMessage)]
        reply_texts = [text for m in replies if len(text := join_text_blocks(m.content)) > 40]
        counts["compactions"] += 1
        counts["  Codex kept assistant text too"] += any(text in kept_text for text in reply_texts)
        counts["user messages that the rule keeps"] += len(carried)
        counts["  Codex kept them"] += sum(text in kept_text for text in carried)


def main():
    paths = sys.argv[1:] or [str(file.cache_path) for file in list_corpus_files()]
    groups, checks = defaultdict(Counter), {"claude-code": check_claude_code, "codex": check_codex}
    for transcript in TranscriptScanner(paths).map_transcripts(lambda transcript: transcript):
        if transcript.agent in checks:
            checks[transcript.agent](transcript, groups)
    for title, counts in sorted(groups.items()):
        print(title, *(f"{count:6} {name}" for name, count in counts.items()), sep="\n")


if __name__ == "__main__":
    main()
