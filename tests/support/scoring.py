"""A script whose one probe follows a new session, and stored hits for that probe."""

from afterfold.schema import RetrievalLog
from afterfold.scoring.budget import RetrievalIndex
from afterfold_scenarios.schema import Assistant, Call, Fact, NewSession, Script, User

FACT = Fact(("port",), "48213", outdated=("11987",))
READ = Call("read", {"path": "net.ts"}, "port = 48213\n" + "// more\n" * 500)


def build_script(probe):
    before = (NewSession(0), User(1, "Look."), Assistant(2, calls=(READ,)))
    after = (NewSession(3), User(3, "Go on."), probe, Assistant(5, "On."), Assistant(6, "Done."))
    return Script("s", "1", 0, (*before, *after))


def build_index(*hits, standing=""):
    """`hits` are those of the probe with the id "p"."""
    ranked = list(range(1, len(hits) + 1))
    return RetrievalIndex(RetrievalLog([standing, *hits], {"p": ranked}, [(0, 0)]))
