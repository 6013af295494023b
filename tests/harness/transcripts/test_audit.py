import json

import pytest
from click.testing import CliRunner

import afterfold
from afterfold.cli import app
from afterfold.ledger import (
    Settings,
    prepare_compaction,
    project_context,
    read_ledger,
)
from support.conversation import HEADER, build_record
from support.recorded import RECORDED, needs_recorded
from support.transcripts import ENCODERS, Compact, FileRead, Prompt, encode_pi, write_records


def audit_file(path):
    (audit,) = afterfold.audit(path).records
    return audit


def load_expected(name):
    return json.loads((RECORDED / f"{name}.expected.json").read_text())


@needs_recorded
@pytest.mark.parametrize("name", ["before-compaction", "large-session"])
def test_recorded_transcripts_agree_with_pi(name):
    audit, expected = audit_file(RECORDED / f"{name}.jsonl"), load_expected(name)
    actual = {
        "formatVersion": audit.format_version,
        "entryCount": audit.entries,
        "contextMessageCount": audit.context.messages,
        "tokenEstimate": audit.context.tokens,
        "heuristicTokens": audit.context.estimated_tokens,
        "firstKeptIndex": audit.next_cut.first_kept_index,
        "isSplitTurn": audit.next_cut.split_turn,
        "summarisedCount": audit.next_cut.summarised_messages,
        "turnPrefixCount": audit.next_cut.prefix_messages,
        "readFiles": audit.next_cut.read_files,
        "modifiedFiles": audit.next_cut.modified_files,
    }
    assert actual == {key: expected[key] for key in actual}


@needs_recorded
def test_recorded_compactions_and_their_rereads():
    path = RECORDED / "before-compaction.jsonl"
    ledger, compactions = read_ledger(path), audit_file(path).compactions
    assert [(c.reread_files, c.reread_tokens) for c in compactions] == [(3, 57_087), (3, 31_267)]
    for actual, expected in zip(compactions, load_expected(path.stem)["replay"], strict=True):
        assert actual.index == expected["index"]
        assert actual.first_kept_index == expected["recorded"]["firstKeptIndex"]
        before = project_context(ledger, ledger.entries[actual.index - 1].parent_id)
        plan, computed = prepare_compaction(before, Settings()), expected["computed"]
        assert plan.first_kept_entry_id == ledger.entries[computed["firstKeptIndex"] - 1].id
        assert plan.tokens_before == actual.tokens_before == computed["tokenEstimate"]
        assert plan.files.modified_files == computed["modifiedFiles"]


def test_directory_is_audited_into_frames_and_other_files_are_counted(tmp_path):
    actions = [
        Prompt("Keep max_size"),
        FileRead("a.py", "x = oneName(two_names)"),
        FileRead("b.py", "y" * 400),
    ]
    actions += [
        Compact("max_size and oneName are in a.py."),
        FileRead("b.py", "y" * 400),
        FileRead("a.py", "x = oneName(two_names)"),
    ]
    for encoder in ENCODERS[:3]:
        write_records(tmp_path / encoder.__name__ / "s.jsonl", encoder(actions))
    write_records(tmp_path / "notes.md", ["# Notes"])
    write_records(tmp_path / "loop.jsonl", [HEADER, build_record("a", "b"), build_record("b", "a")])

    audit = afterfold.audit([tmp_path, tmp_path / "encode_pi"])
    assert audit.transcripts.agent.tolist() == ["claude-code", "codex", "pi"]
    assert audit.files.path.tolist() == ["/project/b.py", "/project/a.py"]
    assert audit.files.rereads.tolist() == [3, 3]
    kept = ["dropped_files", "dropped_files_named", "user_names_kept", "tool_names_kept"]
    assert audit.compactions[kept].to_numpy().tolist() == [[2, 1, 1, 0.5]] * 3
    assert "not transcripts: 1" in audit.notices[0]
    assert "loop.jsonl, line 2" in audit.notices[1]
    assert "max_size" not in repr(audit)


def test_directory_without_transcripts_is_an_error(tmp_path):
    with pytest.raises(afterfold.InputError, match="No transcript of pi"):
        afterfold.audit(tmp_path)


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_control_codes_never_reach_the_terminal(tmp_path, options):
    read = FileRead("a\x1b[2J\x9b\u202e\ud83d.py", "text")
    write_records(tmp_path / "s\x07.jsonl", encode_pi([read, Compact(), read]))
    result = CliRunner().invoke(app, ["audit", str(tmp_path), *options])
    assert "/project/a?[2J???.py" in result.stdout
    assert result.stdout.replace("\n", "").isprintable()
    if options:
        record_json = json.loads(result.stdout)
        assert {"messages", "tokens"} <= record_json["context"].keys()
        assert record_json["compactions"][0]["reread_tokens"] == 1
