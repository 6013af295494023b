import pytest

ODD = "support.odd_backends:"


@pytest.mark.parametrize("job_count", [1, 3])
@pytest.mark.parametrize(
    "backend", ["SharesList", "SharesFile,path={}", "SharesFile,path={},clear=true"]
)
def test_shared_store_is_invalid_at_any_concurrency(run_tiny, tmp_path, backend, job_count):
    cells = run_tiny(ODD + backend.format(tmp_path / "store"), seeds=3, jobs=job_count).cells
    assert list(cells.status) == ["invalid"] * 3
    assert cells.reason.str.contains("share one store").all()


def test_backend_limited_to_one_instance_runs_serially(run_tiny, tmp_path):
    cells = run_tiny(f"{ODD}LocksFile,path={tmp_path / 'lock'}", seeds=2, jobs=1).cells
    assert list(cells.recall) == [1, 1]
