import pytest

import afterfold


@pytest.fixture(scope="session")
def real_run(tmp_path_factory):
    return afterfold.run(
        backends=["pi-markdown", "support.damaged:Markup,name=<b>$x$</b>"],
        scenarios=["login-fix"],
        out=tmp_path_factory.mktemp("real"),
        quiet=True,
    )
