"""The extractive summariser beside what frontier models wrote. `pytest -s` prints the figures."""

import re
from collections import Counter

from msgspec.structs import replace

from afterfold.ledger import (
    AssistantMessage,
    CompactionEntry,
    MessageEntry,
    Session,
    Settings,
    SummaryRequest,
    ToolResultMessage,
    Usage,
    UserMessage,
    count_text_tokens,
    join_text_blocks,
    project_context,
    read_ledger,
)
from afterfold.summarisers import extractive
from support.recorded import RECORDED, needs_recorded

pytestmark = needs_recorded

# From twelve compactions in seven public pi transcripts.
REAL_SHARES = {ToolResultMessage: 0.06, AssistantMessage: 0.29, UserMessage: 0.20}
REAL_TOKENS = (913, 4012)
TOLERANCE = 1.5
NAME = re.compile(r"\b\w*(?:[a-z0-9][A-Z]|[A-Za-z0-9]_[A-Za-z0-9])\w*", re.ASCII)


def measure_summaries(title, pairs):
    """Lengths, and the pooled share of each role's names kept, for (messages, summary) pairs."""
    kept, seen = Counter(), Counter()
    for messages, summary in pairs:
        for role in REAL_SHARES:
            text = "\n".join(
                join_text_blocks(m.content, "\n") for m in messages if isinstance(m, role)
            )
            names = set(NAME.findall(text))
            seen[role] += len(names)
            kept[role] += len(names & set(NAME.findall(summary)))
    lengths = [count_text_tokens(summary) for _, summary in pairs]
    shares = {role: kept[role] / seen[role] for role in REAL_SHARES}
    print(f"\n{title}: {len(pairs)} summaries of {min(lengths)} to {max(lengths)} tokens")
    for role, share in shares.items():
        print(f"  {role.__name__}: {kept[role]} of {seen[role]} names, {share:.1%}")
    return lengths, shares


def assert_calibrated(lengths, shares, roles):
    assert REAL_TOKENS[0] / TOLERANCE <= min(lengths) <= max(lengths) <= REAL_TOKENS[1] * TOLERANCE
    for role in roles:
        assert 1 / TOLERANCE <= shares[role] / REAL_SHARES[role] <= TOLERANCE, role


def test_on_the_recorded_compactions():
    ledger = read_ledger(RECORDED / "before-compaction.jsonl")
    recorded, generated, previous = [], [], None
    for entry in ledger.entries:
        if isinstance(entry, CompactionEntry):
            before = project_context(ledger, entry.parent_id)
            cut = [each.id for each in before.entries].index(entry.first_kept_entry_id)
            messages = list(filter(None, before.entry_messages[:cut]))
            previous = extractive(SummaryRequest("history", messages, previous))
            recorded.append((messages, entry.summary))
            generated.append((messages, previous))
    real_lengths, _ = measure_summaries("recorded", recorded)
    lengths, shares = measure_summaries("extractive", generated)
    assert 1 / TOLERANCE <= sum(lengths) / sum(real_lengths) <= TOLERANCE
    # The user names too few things in these two to give a share.
    assert_calibrated(lengths, shares, [ToolResultMessage, AssistantMessage])


def test_on_the_same_transcripts_replayed_at_a_64k_window():
    pairs, cuts = [], []
    for path in sorted(RECORDED.glob("*.jsonl")):
        session = Session(Settings(), 64_000, extractive, before_compact=cuts.append)
        for entry in read_ledger(path).entries:
            if not isinstance(entry, MessageEntry):
                continue
            message = entry.message
            if isinstance(message, AssistantMessage):
                if session.compact_if_needed(0):
                    pairs.append((cuts[-1].history + cuts[-1].prefix, session.context()[0].summary))
                message = replace(message, usage=Usage())
            session.append(message)
    lengths, shares = measure_summaries("extractive at 64K", pairs)
    # A cut inside the very first turn leaves only the short summary of a prefix.
    with_history = [length for length, cut in zip(lengths, cuts, strict=True) if cut.history]
    print(f"  with history: {len(with_history)}, from {min(with_history)} tokens")
    assert_calibrated(with_history, shares, REAL_SHARES)
