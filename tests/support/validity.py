"""Memories whose right score is known, put through the harness's own scoring.

`PYTHONPATH=tests python -m support.validity --first-seed 100 --seeds 5 --embed` prints the
figures of docs/validity.md.
"""

import argparse
import os
import re
from base64 import b64encode
from functools import cache, cached_property
from statistics import mean
from types import SimpleNamespace

from afterfold.compaction import CompactionConfig
from afterfold.gateway.local_model import DIMENSIONS, LocalModel
from afterfold.ledger import Settings
from afterfold.replay.collect import HIT_LIMIT
from afterfold.replay.context import Context
from afterfold.replay.events import add_chunks
from afterfold.replay.timeline import ProbeEvent, build_timeline
from afterfold.runner.plan import DEFAULT_BUDGET
from afterfold.schema import RetrievalLog
from afterfold.scoring.budget import RetrievalIndex
from afterfold.scoring.recall import score_fact, score_recall
from afterfold_adapters.baselines import controls
from afterfold_adapters.baselines.search.bm25 import Bm25
from afterfold_adapters.baselines.search.hybrid import Hybrid
from afterfold_scenarios.catalog import SCENARIOS
from afterfold_scenarios.defaults import DEFAULT_WINDOW
from afterfold_scenarios.schema import Edit, Question
from support.shape import count_tokens_by_part, measure_shape

SEEDS = range(int(os.environ.get("AFTERFOLD_TEST_SEEDS", "1")))
QUERY_BLIND_CONTROLS = (controls.RareLines, controls.UserMessages, controls.NewestText)


@cache
def generate_script(name, seed):
    return SCENARIOS[name].generate(seed)


def play_script(script, keeps_everything=False, window=DEFAULT_WINDOW):
    return build_timeline(script, CompactionConfig(window, Settings(), keeps_everything))


def index_hits(hits_by_probe):
    indexes = {}
    ranked = {
        probe_id: [indexes.setdefault(hit, len(indexes)) for hit in hits]
        for probe_id, hits in hits_by_probe.items()
    }
    return RetrievalIndex(RetrievalLog(list(indexes), ranked))


def compute_recall(results):
    return mean(result.recalled for result in results)


class LocalEmbeddings:
    """The gateway's embedding endpoint, in process."""

    embedding_dimensions = DIMENSIONS

    def __init__(self):
        self._embed_text = cache(LocalModel().embed_text)

    def post(self, _, request):
        vectors = (self._embed_text(text)[0] for text in request["input"])
        return {"data": [{"embedding": b64encode(vector)} for vector in vectors]}


SETUP = SimpleNamespace(gateway=LocalEmbeddings())


def rotate_values(fact, text):
    """Give each subject of the fact's group the value of the next one."""
    values = [each.value for each in (fact, *fact.siblings)]
    successors = dict(zip(values, [*values[1:], values[0]], strict=True))
    return re.sub("|".join(map(re.escape, values)), lambda match: successors[match[0]], text)


class Trial:
    """One script. Each `score_` method returns the results of one kind of memory."""

    def __init__(self, script, budget=DEFAULT_BUDGET, window=DEFAULT_WINDOW):
        self.script, self.budget = script, budget
        self.timeline = play_script(script, window=window)
        self.questions = [step for step in script.steps if isinstance(step, Question)]

    def collect_hits(self, backend_type, search=None):
        backend, hits = backend_type(SETUP), {}
        for _, event in self.timeline.events:
            if isinstance(event, list):
                backend.add(list(map(add_chunks, event)))
            elif isinstance(event, ProbeEvent) and isinstance(probe := event.probe, Question):
                hits[probe.id] = (
                    search(backend, probe) if search else backend.search(probe.query, HIT_LIMIT)
                )
        return hits

    @cached_property
    def bm25_hits(self):
        return self.collect_hits(Bm25)

    def score_hits(self, hits):
        return score_recall(self.timeline, index_hits(hits), self.budget)

    def score_backend(self, backend_type):
        return self.score_hits(self.collect_hits(backend_type))

    def score_full_context(self):
        return score_recall(play_script(self.script, True), index_hits({}), self.budget)

    def score_swapped_values(self):
        return self.score_hits(
            {
                q.id: [rotate_values(q.fact, hit) for hit in self.bm25_hits[q.id]]
                for q in self.questions
            }
        )

    def score_evidence_chunk(self):
        """The context is empty, so that nothing but the chunk can answer."""

        def find_chunk(backend, question):
            return [chunk for chunk in backend.chunks if question.evidence in chunk][-1:]

        index = index_hits(self.collect_hits(controls.NewestText, find_chunk))
        return [
            score_fact(q, Context([], []), index.select_passages(self.budget, q.id, 0)[0], index)
            for q in self.questions
        ]


def measure_trial(trial, embeds):
    backend_types = [*QUERY_BLIND_CONTROLS, *[Hybrid, controls.ValueFilter] * embeds]
    results = {
        "compaction-only": trial.score_hits({}),
        "full-context": trial.score_full_context(),
        "evidence chunk": trial.score_evidence_chunk(),
        "bm25": trial.score_hits(trial.bm25_hits),
        "bm25, swapped": trial.score_swapped_values(),
        **{each.__name__: trial.score_backend(each) for each in backend_types},
    }
    return {
        **{name: 100 * compute_recall(each) for name, each in results.items()},
        "questions": len(trial.questions),
        "needs": sum(isinstance(step, Edit) for step in trial.script.steps),
        "compactions": len(trial.timeline.compactions),
        "tokens / 1000": count_tokens_by_part(trial.script).total() / 1000,
        **{k: 100 * v if v < 1 else v for k, v in measure_shape(trial.script).items()},
    }


def print_figures():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", default=list(SCENARIOS))
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--budget", type=int, default=DEFAULT_BUDGET)
    parser.add_argument("--embed", action="store_true", help="Include hybrid and ValueFilter.")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    columns = [
        [
            measure_trial(Trial(generate_script(name, s), options.budget), options.embed)
            for s in seeds
        ]
        for name in options.scenarios
    ]
    print(" " * 22, *(f"{name:>15}" for name in options.scenarios))
    for measure in columns[0][0]:
        print(f"{measure:22}", *(f"{mean(r[measure] for r in rows):15.1f}" for rows in columns))


if __name__ == "__main__":
    print_figures()
