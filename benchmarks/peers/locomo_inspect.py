"""LoCoMo's evidence recall at 10 with BM25, as an Inspect AI task. Run in Inspect's environment."""

import json
import re
import sys
from pathlib import Path

import bm25s
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.scorer import Score, mean, scorer
from inspect_ai.solver import solver

WORD = re.compile(r"\w+")


class Conversation:
    def __init__(self, sessions):
        turns = [turn for each in sessions.values() if isinstance(each, list) for turn in each]
        self.ids, self.index = [turn["dia_id"] for turn in turns], bm25s.BM25()
        texts = ("{speaker} {text}".format_map(turn).lower() for turn in turns)
        self.index.index(list(map(WORD.findall, texts)), show_progress=False)

    def find_top_ten(self, query):
        scores = self.index.get_scores(WORD.findall(query.lower()))
        return [self.ids[index] for index in (-scores).argsort()[:10]]


@solver
def create_keyword_solver(conversations):
    async def search_conversation(state, generate):
        conversation = conversations[state.metadata["conversation"]]
        state.store.set("found", conversation.find_top_ten(state.input_text))
        return state

    return search_conversation


@scorer(metrics=[mean()])
def create_recall_scorer():
    async def score_sample(state, target):
        return Score(value=sum(map(state.store.get("found").count, target)) / len(target))

    return score_sample


def main(dataset, logs):
    data = json.loads(Path(dataset).read_text())
    samples = [
        Sample(question["question"], target=question["evidence"], metadata={"conversation": number})
        for number, each in enumerate(data)
        for question in each["qa"]
        if question["evidence"]
    ]
    search = create_keyword_solver([Conversation(each["conversation"]) for each in data])
    task = Task(samples, solver=search, scorer=create_recall_scorer())
    assert eval(task, model="mockllm/model", display="none", log_dir=logs)[0].status == "success"


if __name__ == "__main__":
    main(*sys.argv[1:])
