"""Turns the day's orders into oven loads, working back from opening time."""

from collections import Counter
from datetime import datetime, timedelta

LOAVES_IN_A_LOAD = 24
BAKING_MINUTES = {"country": 45, "rye": 60, "baguette": 22, "brioche": 30}
COOLING_MINUTES = {"country": 90, "rye": 240, "baguette": 20, "brioche": 60}
REHEATING = timedelta(minutes=8)


def loads(orders: Counter[str]) -> list[tuple[str, int]]:
    """Bread that cools slowly goes in first."""
    return [
        (bread, min(LOAVES_IN_A_LOAD, orders[bread] - done))
        for bread in sorted(orders, key=COOLING_MINUTES.__getitem__, reverse=True)
        for done in range(0, orders[bread], LOAVES_IN_A_LOAD)
    ]


def timetable(orders: Counter[str], opening: datetime) -> list[tuple[datetime, str, int]]:
    free_until, rows = opening, []
    for bread, loaves in reversed(loads(orders)):
        out = min(free_until, opening - timedelta(minutes=COOLING_MINUTES[bread]))
        start = out - timedelta(minutes=BAKING_MINUTES[bread])
        rows.append((start, bread, loaves))
        free_until = start - REHEATING
    return rows[::-1]
