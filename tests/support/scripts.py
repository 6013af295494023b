"""Small scripts, and a way to run one cell of any script on a worker pool."""

from afterfold.backends.selection import choose_backends
from afterfold.compaction import CompactionConfig
from afterfold.ledger import Settings
from afterfold.runner.job import JobRunner, build_shared_timeline
from afterfold.runner.plan import Job
from afterfold.sources.protocol import PrebuiltSource
from afterfold_scenarios.schema import Assistant, Fact, NewSession, Question, Script, User

START = 1_741_000_000_000
HOUR = 3_600_000
DEFAULTS = CompactionConfig(65_536, Settings())
SERVERS = {"payroll": "heron-2209", "invoice": "ibis-6617", "sitemap": "godwit-2651"}


def build_three_sessions():
    """One marked fact a session, all asked about in a fourth."""
    steps, questions = [], []
    end = START + 72 * HOUR
    for day, (job, server) in enumerate(SERVERS.items()):
        at, statement = START + day * 24 * HOUR, f"Remember that the {job} job runs on {server}."
        steps += [NewSession(at), User(at, statement), Assistant(at + 1000, "Noted.")]
        query, fact = f"Which server runs the {job} job?", Fact((job,), server)
        questions.append(Question(end, job, "marked", query, fact, statement, len(steps) - 2, True))
    return Script("three-mornings", "1", 0, (*steps, NewSession(end), *questions))


def run_cell(pool, backend, script, timeout=None, compacting=DEFAULTS):
    """The `CellFiles` of one cell."""
    (chosen,) = choose_backends([backend], timeout)
    source = PrebuiltSource(script)
    source.is_private = False
    job = Job(chosen, source, 0, compacting, (2000,))
    return JobRunner(pool).run_job(job, build_shared_timeline(script, compacting, pool.access))[0]
