import pytest

pytest.register_assert_rewrite("support.frameworks")


@pytest.fixture(scope="class", autouse=True)
def private_recordings(tmp_path_factory):
    """Tests neither read the user's recordings and keys nor add to them."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AFTERFOLD_RECORDINGS", str(tmp_path_factory.mktemp("recordings")))
        for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL", "AFTERFOLD_API_KEY"):
            patch.delenv(name, raising=False)
        yield
