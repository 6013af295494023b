"""Finds the date that a statement carries."""

import re

from afterfold.matching.values import MONTHS

Timestamp = tuple[int, ...]
"""Year (0 if omitted), month, day, hour, minute and second. Empty if the text has no date."""

_MONTH_NUMBERS = {name[:3]: number for number, name in enumerate(MONTHS, 1)}
_MONTH = rf"\b(?P<month>{'|'.join(f'{name[:3]}(?:{name[3:]})?' for name in MONTHS)}|sept)\b\.?"
_DAY = r"(?<!\d)(?P<day>\d\d?)(?:st|nd|rd|th)?(?!\d)"
_YEAR = r"(?:,? (?P<year>\d{4}))?"
_DATES = [
    re.compile(rf"{date}(?:[T, ]+(?P<time>\d\d?:\d\d(?::\d\d)?))?", re.I)
    for date in (
        r"(?P<year>\d{4})[-/年](?P<month>\d\d?)[-/月](?P<day>\d\d?)",
        rf"{_DAY} {_MONTH}{_YEAR}",
        rf"{_MONTH} {_DAY}{_YEAR}",
        rf"(?P<year>)(?P<month>\d\d?)月{_DAY}",
        rf"{_MONTH}(?P<day>) (?P<year>\d{{4}})",
    )
]


def find_timestamp(text: str) -> Timestamp:
    """Return the first date in `text`, with its time of day if it has one."""
    match = next(filter(None, (pattern.search(text) for pattern in _DATES)), None)
    if not match:
        return ()
    month = _MONTH_NUMBERS.get(match["month"][:3].lower()) or match["month"]
    time = f"{match['time'] or 0}:0:0".split(":")[:3]
    return tuple(int(part or 0) for part in (match["year"], month, match["day"], *time))
