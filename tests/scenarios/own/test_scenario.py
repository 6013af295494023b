"""A user's own scenario, over their own folder."""

import os
import shutil
from functools import partial
from pathlib import Path

import msgspec
import pytest

from afterfold.sources.own_scenario import match_fact
from afterfold_scenarios import own
from afterfold_scenarios.own import ScenarioError
from afterfold_scenarios.schema import Edit, Question, Unanswerable, User
from support.shape import list_calls
from support.validity import Trial, play_script

EXAMPLE = Path(__file__).parents[3] / "examples/scenario"
read_scenario = partial(own.read_scenario, matcher=match_fact)
STEPS = "  - say: The port is 8443.\n"
GROUP = "facts: [{kind: unmarked, subject: [oven], value: number, ask: Which"
QUESTIONS = "  - {ask: Which one, answer: 8443, about: port}\n"


@pytest.fixture
def directory(tmp_path):
    directory = tmp_path / "project"
    directory.mkdir()
    (directory / "notes.md").write_text("A line of plain notes about the work.\n" * 400)
    (directory / "app.py").write_text("RETRY_LIMIT = 31\nx = 1\nx = 1\n")
    return directory


@pytest.fixture
def write(directory):
    def write(steps=STEPS, questions=QUESTIONS, more="", top="folder: project\n"):
        path = directory.parent / "mine.yaml"
        path.write_text(f"{top}steps:\n{steps}questions:\n{questions}{more}", encoding="utf-8")
        return path

    return write


def list_questions(script):
    return [step for step in script.steps if isinstance(step, Question)]


def list_read_paths(path):
    return {call.arguments.get("path") for call in list_calls(read_scenario(path).generate(0))}


def test_the_example_compacts_three_times_and_leaves_its_folder_alone(tmp_path):
    copy = shutil.copytree(EXAMPLE, tmp_path / "copy")
    before = {file: file.read_bytes() for file in copy.rglob("*") if file.is_file()}
    scenario = read_scenario(copy / "bakery.yaml")
    script = scenario.generate(0)
    assert {file: file.read_bytes() for file in copy.rglob("*") if file.is_file()} == before
    assert (script.name, script.version, script.language) == ("bakery", scenario.version, "en")
    assert [q.kind for q in list_questions(script)] == [
        *("marked", "unmarked", "updated", "output", "file")
    ]
    assert sum(isinstance(step, Unanswerable) for step in script.steps) == 1
    (need,) = (step for step in script.steps if isinstance(step, Edit))
    (reread,) = script.steps[script.steps.index(need) + 1].calls
    assert need.lines[0].startswith("printer_port = ") and need.lines[0] in reread.output
    assert need.reread_tokens == reread.reread_tokens > 0

    timeline = play_script(script)
    assert len(timeline.compactions) >= 3
    assert all(q.out_of_window for q in list_questions(script))
    assert "recent" not in {r.found_in for r in Trial(script).score_hits({})}
    assert all(r.recalled for r in Trial(script).score_full_context())
    assert scenario.generate(0) == script
    assert list_questions(scenario.generate(1))[0].fact != list_questions(script)[0].fact


def test_a_new_day_and_a_large_window(write):
    script = read_scenario(write(STEPS + "  - next_day: Morning.\n")).generate(0, 200_000)
    assert [question.kind for question in list_questions(script)] == ["earlier-day"]
    assert len(play_script(script).compactions) > 10


def test_the_version_follows_the_file_and_the_folder_but_not_line_ends(write, directory):
    path = write()
    first = read_scenario(path).version
    for file in (path, directory / "notes.md"):
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert read_scenario(path).version == first
    (directory / "app.py").write_text("changed\n")
    second = read_scenario(path).version
    assert len({first, second, read_scenario(write(more="language: de\n")).version}) == 3


def test_padding_leaves_out_what_may_be_private_and_what_holds_an_answer(write, directory):
    unfit = {
        ".env": "A=1",
        ".git/config": "[core]",
        "prod.env": "A=1",
        "deploy/ID_RSA": "x",
        "tls/site.pem": "x",
        "Secrets/list.txt": "x",
        "node_modules/a/index.js": "x",
        "pasted.txt": "-----BEGIN OPENSSH PRIVATE KEY-----",
        "conf.py": 'DB_PASSWORD = "not-a-real-one"',
        "compose.yml": "url: postgres://app:madeup@db/app",
        "image.png": "\0PNG",
        "huge.txt": "x\n" * 200_000,
        "bundle.js": "x" * 3000,
        "local.py": "x",
        "src/private/a.txt": "x",
        "drafts/a.md": "x",
        "runs/a/run.json": '{"format": 1, "afterfold": "0.1.0"}',
        "runs/a/cells/ledger.jsonl": "{}",
        "other.yaml": "questions:\n",
        "readme.md": "PORT: 8443",
    }
    for name, text in {**unfit, ".gitignore": "# mine\nlocal.*\n/src/private/\n"}.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)
    (directory.parent / "outside.txt").write_text("x")
    (directory / "link.txt").symlink_to(directory.parent / "outside.txt")
    (directory / "up").symlink_to(directory.parent)
    os.mkfifo(directory / "pipe")
    assert list_read_paths(write(more="skip: drafts\n")) == {"notes.md", "app.py"}
    assert ".env" in list_read_paths(write(STEPS + "  - read: ./.env\n"))
    with pytest.raises(ScenarioError, match=r"steps\[1\].read.*leads out"):
        read_scenario(write(STEPS + "  - read: link.txt\n"))


def test_a_long_file_is_read_to_its_end_and_a_command_is_only_shown(write, directory):
    (directory / "long.txt").write_text("filler\n" * 4500 + "port = 8443\n")
    steps = f"  - read: long.txt\n  - show: {{command: touch {directory}/ran, output: ''}}\n"
    script = read_scenario(write(steps, more=f"needs:\n{QUESTIONS}")).generate(0)
    (need,) = (step for step in script.steps if isinstance(step, Edit))
    assert (need.lines, need.reread) == (("port = 8443",), "long.txt:4001")
    assert not (directory / "ran").exists()


@pytest.mark.parametrize(
    "value", ["2027-03-04", "no", "1.10", "007", "0x1F", "12:30", "1e3", "null", "~", "冷藏庫"]
)
def test_a_value_is_the_text_as_typed(write, value):
    questions = f"  - ask: Which one\n    answer: {value}\n    about: setting\n"
    path = write(f"  - say: {value}\n  - say: Set ${{HOME}} setting to {value}\n", questions)
    script = read_scenario(path).generate(0)
    assert list_questions(script)[0].fact.value == value
    assert list_questions(script)[0].evidence == f"Set ${{HOME}} setting to {value}"
    assert next(step.text for step in script.steps if isinstance(step, User)) == value


def build_question(fields):
    return {"questions": f"  - {{ask: Which one, {fields}}}\n"}


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"top": ""}, "required field `folder`"),
        ({"top": "folder: nowhere\n"}, "line 1: field 'folder': no such directory"),
        ({"top": 'folder: "a\\0"\n'}, "field 'folder': no such directory"),
        ({"more": "folder: project\n"}, "line 6: field 'folder': is given twice"),
        ({"more": "valeus: {}\n"}, "line 6: field 'valeus': unknown. Use values"),
        ({"more": "values: {a: colour}\n"}, "'values.a': 'colour' is not one of name"),
        ({"more": "values: {a: {b: c}}\n"}, "'values': expected text or a list, got fields"),
        ({"more": "values: {a: b, b: a}\n"}, "'values': refer to each other"),
        ({"more": "include: nothing\n"}, "'include': 'nothing' is not one of team"),
        ({"more": GROUP + "}]\n"}, "'facts[0]': give exactly one of say"),
        ({"more": GROUP + ", say: a, during: [1, 0]}]\n"}, "'facts[0].during': the first"),
        ({"more": GROUP + ", steps: [work: 1]}]\n"}, "cannot be nested"),
        ({"more": GROUP + ", steps: [read: gone]}]\n"}, "'facts[0].steps[0].read': gone: no such"),
        ({"steps": "  - work: soon\n"}, "'steps[0].work': expected a number"),
        ({"more": "name: login-fix\n"}, "'name': 'login-fix' is a built-in"),
        ({"more": "name: ../up\n"}, "'name': use up to"),
        ({"more": "language: English\n"}, "'language': use a code"),
        ({"more": "skip: '*.md'\n"}, "'folder': needs 2,000 characters"),
        ({"more": "skip: &a [x]\nvalues: [*a, *a]\n"}, "'skip': &, * and !"),
        ({"more": "skip: !!python/object:os.system x\n"}, "'skip': &, * and !"),
        ({"more": "skip: " + "[" * 9 + "]" * 9}, "nested more than 8 deep"),
        ({"more": "skip: " + "[" * 100_000}, " nest"),
        ({"more": "---\na: b\n"}, "more than one YAML document"),
        ({"more": "#" * 2**20}, "over the limit of 1 MiB"),
        ({"more": f"needs:\n{QUESTIONS}"}, "'needs[0].answer': must stand in a file"),
        ({"steps": "  - say: Note: this\n"}, "line 3: field 'steps[0].say': mapping values"),
        ({"steps": "  - say: 茶 is ticket #12\n"}, "'steps[0].say': '#' starts a comment"),
        ({"steps": "  - say:\n"}, "'steps[0].say': has no text"),
        ({"steps": "  - just words\n"}, "'steps[0]': expected fields, got text"),
        ({"steps": "  - {say: a, reply: b}\n"}, "'steps[0]': give exactly one"),
        ({"steps": "  - reed: a\n"}, "'steps[0].reed': unknown. Use read"),
        ({"steps": "  - read: gone.py\n"}, "'steps[0].read': gone.py: no such file"),
        ({"steps": "  - read: ../mine.yaml\n"}, "within `folder`"),
        ({"steps": "  - edit: {path: app.py, old: x, new: y}\n"}, "'steps[0].edit.old': must"),
        ({"steps": STEPS * 1001}, "'steps': expected a list of length <= 1000"),
        (build_question("answer: 844, about: port"), "'questions[0].answer': no step shows '844'"),
        (build_question("answer: 8443, about: por"), "near 'por'"),
        (build_question("answer: 8443"), "'questions[0]': add `about`"),
        (build_question("about: port"), "`answer` is missing"),
        (build_question("answer: '-', about: port"), "'questions[0].answer': has no text"),
        (
            build_question("answer: 8443, about: port, outdated: 80"),
            "'questions[0].outdated': no step",
        ),
        (
            build_question("answer: 8443, about: port, kind: x"),
            "'questions[0].kind': 'x' is not one",
        ),
        (build_question("answer: one, about: port"), "gives its own answer away"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_names_the_file_and_the_field(write, mistake, message):
    path = write(**mistake)
    with pytest.raises(ScenarioError) as raised:
        read_scenario(path)
    (line,) = str(raised.value).splitlines()
    assert line.startswith(str(path))
    assert message in line


@pytest.mark.parametrize("content", [b"", b"- a", b"\xff\xfea\0", b"a: \x01", b'a: "\\ud800"'])
def test_a_file_that_is_no_scenario_is_refused(tmp_path, content):
    (tmp_path / "mine.yaml").write_bytes(content)
    with pytest.raises(ScenarioError, match=r"mine\.yaml"):
        read_scenario(tmp_path / "mine.yaml")


def test_a_script_holds_no_path_of_this_machine(write, directory):
    assert (
        str(directory.parent)
        not in msgspec.json.encode(read_scenario(write()).generate(0)).decode()
    )


def test_the_scorer_decides_whether_a_step_states_an_answer(write):
    assert read_scenario(write("  - say: One of the ports is 8443.\n"))
    with pytest.raises(ScenarioError, match="no step shows"):
        own.read_scenario(write(), matcher=lambda *_: False)


def test_a_fact_group_gives_questions_with_siblings(write):
    group = """facts:
  - kind: unmarked
    subject: [oven, mixer, till]
    value: 100..999
    during: [0, 0.2]
    say: The ${subject} is on circuit ${value}.
    ask: Which circuit has the ${subject}?
"""
    script = read_scenario(write(more=group)).generate(0)
    *questions, _ = list_questions(script)
    assert sorted(question.fact.subjects[0] for question in questions) == ["mixer", "oven", "till"]
    for question in questions:
        fact = question.fact
        assert question.evidence == f"The {fact.subjects[0]} is on circuit {fact.value}."
        assert {each.value for each in (fact, *fact.siblings)} == {q.fact.value for q in questions}
