import sqlite3
from contextlib import closing
from stat import S_IMODE

import pytest

from afterfold.errors import InputError
from afterfold.gateway.recordings import Recordings


def test_newer_format_is_rejected(tmp_path):
    Recordings(tmp_path).close()
    sqlite3.connect(tmp_path / "recordings.sqlite").execute("PRAGMA user_version=9")
    with pytest.raises(InputError, match="format 9"):
        Recordings(tmp_path)


@pytest.mark.parametrize("has_database", [False, True])
def test_files_are_private_and_an_existing_directory_keeps_its_mode(tmp_path, has_database):
    tmp_path.chmod(0o755)
    if has_database:
        Recordings(tmp_path).close()
        (tmp_path / "recordings.sqlite").chmod(0o644)
    with closing(Recordings(tmp_path)) as recordings:
        recordings.save_reply([b"key"], b"private text")
        modes = [S_IMODE(path.stat().st_mode) for path in tmp_path.glob("recordings.sqlite*")]
    assert modes == [0o600] * 3
    assert S_IMODE(tmp_path.stat().st_mode) == 0o755
