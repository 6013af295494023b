import pickle

import msgspec

from afterfold.schema import CellKey


def test_equal_keys_have_one_encoding():
    key = CellKey("bm25", "login-fix", 0, 65536, 16384, 20000, 500)
    parsed = CellKey("bm25", "login-fix", 0, 65536, 16384, 20000, 500, b"pi".decode())
    encodings = set(map(msgspec.json.encode, [key, parsed, pickle.loads(pickle.dumps(key))]))
    assert len(encodings) == 1
    assert b"compaction" not in encodings.pop()
