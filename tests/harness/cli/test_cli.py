import json
import re
import subprocess
import sys
from importlib.metadata import version

import pytest
from click.testing import CliRunner

import afterfold
from afterfold.backends.selection import choose_backends
from afterfold.cli import app
from support.cli import run_afterfold
from support.upstream import CHAT, Upstream, get_prompt


def test_directory_of_other_files_is_refused(tmp_path):
    (tmp_path / "thesis.tex").write_text("years of work")
    with pytest.raises(afterfold.InputError, match="is not a run directory"):
        afterfold.run(out=tmp_path)


def test_unreachable_endpoint_exits_with_2(tmp_path):
    with Upstream() as stopped_upstream:
        url = stopped_upstream.url
    process = run_afterfold("run", "--model", "m", "--base-url", url, cwd=tmp_path)
    assert (process.returncode, process.stderr.count("\n")) == (2, 1)
    assert f"Cannot reach {url}" in process.stderr
    assert list(tmp_path.iterdir()) == []


def test_invalid_transcript_exits_with_2():
    process = run_afterfold("audit", __file__)
    assert (process.returncode, process.stderr.count("\n"), process.stdout) == (2, 1, "")


def test_run_prints_table_and_writes_auditable_ledger(tmp_path):
    process = run_afterfold("run", "-b", "pi-markdown", "-s", "login-fix", "-v", cwd=tmp_path)
    assert "DEBUG afterfold.runner.pool: Starting a worker for pi-markdown" in process.stderr
    assert process.returncode == 0, process.stderr
    assert re.search(r"\npi-markdown +\d+ +\d+ +100 ", process.stdout)
    assert "\nperfect retrieval" in process.stdout and "claude-sonnet-5-6" in process.stdout
    (ledger,) = tmp_path.glob("runs/*/cells/*/ledger.jsonl")
    assert json.loads(run_afterfold("audit", ledger, "--json").stdout)["context"]["tokens"] > 0


def test_list_shows_versions_tracks_and_sizes():
    output = CliRunner().invoke(app, ["list"]).stdout
    assert max(map(len, output.splitlines())) <= 80
    assert re.search(r"\nmem0 +[\d.]+ +verbatim, model +(not )?installed +[\d,]+ MB", output)
    assert "login-fix" in output


def test_options_make_named_variants():
    (variant,) = choose_backends(["pi-markdown,markers=note, please|記,name=mine"])
    assert (variant.name, variant.options["markers"]) == ("mine", "note, please|記")


def test_version_option_prints_package_version():
    output = CliRunner().invoke(app, ["--version"], prog_name="afterfold").stdout
    assert output == f"afterfold {version('afterfold')}\n"


@pytest.mark.parametrize("name", app.commands)
def test_every_command_has_verbose_option(name):
    assert "--verbose" in CliRunner().invoke(app, [name, "--help"]).stdout


@pytest.mark.usefixtures("run_tiny")
@pytest.mark.parametrize(("status", "message"), [(200, "1 of 2 cells"), (401, "401")])
def test_unfinished_run_prints_table_and_resume_hint(tmp_path, monkeypatch, status, message):
    def fail_write(handler):
        if is_write := "invoice" in get_prompt(handler.request_json):
            choice = {"message": {"content": ""}, "finish_reason": "content_filter"}
            handler.send_json({"choices": [choice]}, status)
        return is_write

    monkeypatch.setenv("AFTERFOLD_RECORDINGS", str(tmp_path / "recordings"))
    monkeypatch.setattr("signal.signal", lambda *_: None)
    with Upstream(get_prompt) as upstream:
        upstream.intercept = fail_write
        arguments = "run -s tiny -b compaction-only -b support.odd_backends:Extracts --no-check -j1"
        model = ["--model", CHAT, "--base-url", upstream.url]
        result = CliRunner().invoke(app, [*arguments.split(), *model, "--out", f"{tmp_path}/out"])
    assert isinstance(result.exception, afterfold.RunStopped)
    assert re.search(f"{message}.*To resume", str(result.exception))
    assert "\ncompaction-only " in result.stdout


def test_without_fcntl_run_is_refused_and_other_commands_work(run_tiny, tmp_path):
    path = run_tiny("compaction-only").path
    (ledger,) = path.glob("cells/*/ledger.jsonl")
    commands = [["audit", ledger], ["report", path], ["compare", path, path], ["list"], ["run"]]
    program = (
        "import sys\n"
        "sys.modules['fcntl'] = None\n"
        "from afterfold.cli import app\n"
        f"for arguments in {[list(map(str, command)) for command in commands]}:\n"
        "    app(arguments, standalone_mode=False)\n"
    )
    process = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True
    )
    assert process.stderr.endswith("On Windows, use WSL.\n"), process.stderr
