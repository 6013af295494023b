import gzip
import json
from collections import Counter
from pathlib import Path

import pytest

from afterfold_scenarios.datasets.longmemeval import read_longmemeval
from afterfold_scenarios.schema import User

DATA = Path(__file__).parents[4] / "shared/data"

needs_data = pytest.mark.skipif(not DATA.exists(), reason="the public datasets are not available")


def write_json(directory, data, encoding="utf-8"):
    (directory / "data.json").write_text(json.dumps(data), encoding=encoding)
    return directory / "data.json"


def filter_steps(script, kind):
    return [step for step in script.steps if isinstance(step, kind)]


def test_sessions_are_sorted_and_ids_are_hidden(tmp_path):
    build_turn = lambda text, **more: {"role": "user", "content": text, **more}  # noqa: E731
    question = {
        **{"question_id": "q1", "question_type": "multi-session", "question": "How many?"},
        **{"answer": 3, "question_date": "2023/05/01 (Mon) 10:00"},
        "haystack_session_ids": ["answer_1", "answer_1"],
        "haystack_dates": ["2023/05/20 (Sat) 07:47", "2023/04/02 (Sun) 21:44"],
        "haystack_sessions": [
            [build_turn("Three.", has_answer=True)],
            [build_turn(" "), build_turn("<|endoftext|>")],
        ],
    }
    dataset = read_longmemeval(
        write_json(tmp_path, [question, question | {"question_id": "q1_abs"}])
    )
    script = dataset.build_script(0)
    assert [s.text for s in filter_steps(script, User)] == [
        "[2023-04-02] <endoftext>",
        "[2023-05-20] Three.",
    ]
    assert [step.at for step in script.steps] == sorted(step.at for step in script.steps)
    assert (script.steps[-1].evidence, script.steps[-1].answer) == (("[2023-05-20] Three.",), "3")
    assert dataset.build_script(1).steps[-1].kind == "abstention"


@needs_data
def test_oracle_file_is_read_completely():
    file = DATA / "longmemeval/longmemeval_oracle.json.gz"
    dataset = read_longmemeval(file)
    lookups = [
        dataset.build_script(number).steps[-1] for number in range(dataset.conversation_count)
    ]
    assert len(lookups) == len(json.loads(gzip.decompress(file.read_bytes()))) == 500
    assert Counter(bool(step.evidence) for step in lookups) == {True: 470, False: 30}
