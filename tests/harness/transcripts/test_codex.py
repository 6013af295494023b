import json

import pytest

import afterfold
from afterfold.ledger import (
    CompactionEntry,
    MessageEntry,
)
from afterfold.transcripts.discovery import read_transcript
from afterfold.transcripts.transcript import SkipCounts
from support import transcripts as t
from support.transcripts import get_context_texts


@pytest.fixture
def read_records(tmp_path):
    return lambda records: read_transcript(t.write_records(tmp_path / "any name.txt", records))


def test_codex_rollback_usage_and_encrypted_compaction(read_records):
    history = [t.build_codex_message("user", "Go")["payload"], {"type": "compaction"}]
    transcript = read_records(
        [
            t.build_codex_message("user", "Go"),
            t.build_codex_line("event_msg", type="user_message", message="Go"),
            t.build_codex_item("reasoning", summary=[{"text": "Hm"}], content=None),
            t.build_codex_message("assistant", "Yes"),
            t.build_codex_line("event_msg", info={"last_token_usage": {"total_tokens": 77}}),
            t.build_codex_line("compacted", message="", replacement_history=history),
            t.build_codex_message("user", "Regretted"),
            t.build_codex_message("user", "<turn_aborted>\n</turn_aborted>"),
            t.build_codex_line("event_msg", type="thread_rolled_back", num_turns=1),
        ]
    )
    kinds = [type(entry) for entry in transcript.entries]
    assert kinds[:3] == [MessageEntry, MessageEntry, CompactionEntry]
    assert transcript.entries[2].tokens_before == 77
    assert get_context_texts(transcript) == ["", "Go"]
    assert transcript.skipped == SkipCounts(other_records=1, abandoned_entries=2)
    assert "encrypted" in afterfold.audit(transcript.path).format_details()


def test_early_codex_files_have_bare_items(read_records):
    arguments = json.dumps({"command": ["bash", "-lc", "cat a"]})
    output = json.dumps({"output": "No such file", "metadata": {"exit_code": 1}})
    (exchange,) = read_records(
        [
            {"id": "s", "timestamp": t.TIME, "instructions": None},
            {"record_type": "state"},
            {"type": "function_call", "name": "shell", "arguments": arguments, "call_id": "c"},
            {"type": "function_call_output", "call_id": "c", "output": output},
        ]
    ).exchanges
    assert (exchange.call.arguments, exchange.result.is_error) == ({"command": "cat a"}, True)
