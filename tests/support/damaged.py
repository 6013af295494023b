"""Keyword search that can be damaged on purpose, and a backend that returns markup."""

import os

from afterfold_adapters.baselines.search.bm25 import Bm25

MARKUP = '=1+1 </script><img src=x onerror="document.title=1"> | [link](x)'


class Search(Bm25):
    """With DAMAGED set, it forgets what tools print."""

    def add(self, events):
        lost = "tool" if os.environ.get("DAMAGED") else None
        super().add([event for event in events if event.role != lost])


class Markup(Bm25):
    def search(self, query, limit):
        return [MARKUP, *super().search(query, limit - 1)]

    def notes(self):
        return [MARKUP]
