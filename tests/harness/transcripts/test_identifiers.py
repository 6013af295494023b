import re
from random import Random

from afterfold.ledger import MessageEntry, UserMessage
from afterfold.transcripts.identifiers import measure_retention


def test_identifier_count_matches_a_regular_expression():
    name = re.compile(r"\b\w*(?:[a-z0-9][A-Z]|[A-Za-z0-9]_[A-Za-z0-9])\w*", re.ASCII)
    random = Random(0)
    for _ in range(200):
        user_text, summary = ("".join(random.choices("abZ9_  é", k=200)) for _ in range(2))
        share = measure_retention([MessageEntry(UserMessage(user_text))], summary).user
        names = set(name.findall(user_text))
        assert (share.kept, share.of) == (len(names & set(name.findall(summary))), len(names))
