from afterfold.runner.digests import compute_job_digest
from afterfold.runner.plan import make_plan
from afterfold.runner.request import Request


def test_job_digest_matches_release_0_1_0():
    """Otherwise a run that 0.1.0 recorded completely would need its model server again."""
    model = {"model": "m", "base_url": "http://127.0.0.1:1/v1"}
    plan = make_plan(Request(backends=["bm25"], scenarios=["login-fix"], **model))
    (job,) = plan.jobs
    job.source.version = "2"
    expected = "8c675a7ae32ce610ef8fc6039a2f12e3300108626d3521caaeae8c839e60c294"
    assert compute_job_digest(job, plan) == expected
