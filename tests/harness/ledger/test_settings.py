import json

import pytest

from afterfold.errors import InputError
from afterfold.ledger import Settings, load_settings


def test_precedence_is_model_override_then_project_then_user(tmp_path, monkeypatch):
    user, project = tmp_path / "user", tmp_path / ".pi"
    monkeypatch.setenv("PI_CODING_AGENT_DIR", str(user))
    with pytest.raises(InputError, match=r"Found no settings\.json"):
        load_settings(tmp_path)
    overrides = {"a/b": {"reserveTokens": 3}}
    files = {
        user: {"compaction": {"keepRecentTokens": 1, "enabled": True, "modelOverrides": overrides}},
        project: {
            "compaction": {"reserveTokens": 0, "enabled": False},
            "branchSummary": {"reserveTokens": 7},
        },
    }
    for directory, content in files.items():
        directory.mkdir()
        (directory / "settings.json").write_text(json.dumps(content), encoding="utf-8-sig")
    assert load_settings(tmp_path) == Settings(False, 0, 1, 7)
    assert load_settings(project) == Settings(False, 0, 1, 7)
    with pytest.raises(InputError, match=r"modelOverrides for 'a/c'.*: a/b"):
        load_settings(tmp_path, "a/c")
    assert load_settings(tmp_path, "a/b") == Settings(False, 3, 1, 7)
    assert load_settings(project / "settings.json") == Settings(False, 0, 20_000, 7)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"compaction": {"reserveTokens": -1}}', "reserveTokens"),
        ('{"compaction": {"keepRecentTokens": "many"}}', "keepRecentTokens"),
        ("{oops", "malformed"),
        (None, "No such file"),
    ],
)
def test_invalid_file_error_names_the_file_and_cause(tmp_path, content, cause):
    if content:
        (tmp_path / "mine.json").write_text(content)
    with pytest.raises(InputError, match=rf"mine\.json.*{cause}"):
        load_settings(tmp_path / "mine.json")


def test_window_must_exceed_reserve_plus_keep_recent_tokens():
    Settings().validate(36_385)
    Settings(enabled=False).validate(100)
    with pytest.raises(InputError, match="36,384 tokens is too small"):
        Settings().validate(36_384)
    with pytest.raises(InputError, match="negative"):
        Settings(reserve_tokens=-1).validate(64_000)
