from random import Random

import pytest

from afterfold.transcripts.shell import find_printed_files


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("cat a 'b c' 2>/dev/null", ["a", "b c"]),
        ("cd src && nl -ba a | sed -n '10,20p;40,$p'; head -n 5 b", ["src/a", "src/b"]),
        ("cat a | grep x", []),
        ("git show HEAD:a | sed -n 1,9p", []),
        ("sed -i 's/a/b/' a; sed -n '/x/p' a", []),
        ("cat a > b; cat *.py", []),
        ("cat > a <<EOF\ncat b\nEOF", []),
        ("echo 'x; cat a'", []),
    ],
)
def test_find_printed_files(command, files):
    assert ["/".join(route) for route in find_printed_files(command)] == files


def test_any_command_parses_and_yields_only_its_own_words():
    pieces = ["cat ", "sed -n ", "1p ", "cd ", "a", " ", "'", '"', "|", "&&", "&", ";", "\n", "-n "]
    random, found = Random(0), 0
    for _ in range(3000):
        command = "".join(random.choices(pieces, k=random.randrange(9)))
        for route in find_printed_files(command):
            assert set("".join(route)) <= set(command)
            found += 1
    assert found > 50
