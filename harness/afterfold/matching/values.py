"""The spellings of a value: case, spacing, dates, numbers and units."""

import re
from decimal import Decimal
from functools import lru_cache
from unicodedata import normalize

_WITHOUT_SEPARATORS = dict.fromkeys(map(ord, " \t\r\n\f\v_-,"))
_SPACING = r"[-_,\s]*"
_HYPHEN = re.compile("[‐‑–]")
_ISO_DATE = re.compile(r"(\d{4})-(0[1-9]|1[0-2])(?:-(\d\d))?")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_NUMBER_WORDS = (
    *("", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"),
    *("eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen"),
    *("eighteen", "nineteen"),
    *(
        f"{tens} {ones}".strip()
        for tens in ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
        for ones in ("", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
    ),
)
_MULTIPLES = ((60, "min", "minute", "分钟", "分鐘"), (3600, "hour", "小时", "小時"), (1000, "k"))
# Fixed here because calendar.month_name follows the locale.
MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)


def normalise_characters(text: str) -> str:
    """Convert full-width digits and punctuation, and hyphens, to ASCII."""
    return text if text.isascii() else _HYPHEN.sub("-", normalize("NFKC", text))


def strip_separators(text: str) -> str:
    """Return `text` in lower case, without spaces, hyphens, underscores or commas."""
    return normalise_characters(text).lower().translate(_WITHOUT_SEPARATORS)


def is_date(value: str) -> bool:
    """Whether `value` is `YYYY-MM-DD` or `YYYY-MM`."""
    return bool(_ISO_DATE.fullmatch(value))


@lru_cache(4096)
def list_search_keys(value: str) -> tuple[str, ...]:
    """Return substrings of which `strip_separators(text)` has one if `text` contains `value`."""
    if is_date(value):
        return (value[:4],)
    return tuple(filter(None, map(strip_separators, _list_spellings(value))))


@lru_cache(4096)
def compile_value_pattern(value: str) -> re.Pattern[str]:
    """Return a pattern for `value` in any spelling, but not within a longer value."""
    if date := _ISO_DATE.fullmatch(value):
        return re.compile(_build_date_pattern(*(int(part or 0) for part in date.groups())), re.I)
    return re.compile("|".join(map(_build_literal_pattern, _list_spellings(value))), re.I | re.A)


def _list_spellings(value: str) -> list[str]:
    value = normalise_characters(value)
    spellings = [value]
    if re.fullmatch(r"#\d+|v\d+\.[\d.]+", value):
        spellings.append(value[1:])
    elif re.fullmatch(r"\d+\.\d+\.\d+", value):
        spellings.append(f"v{value}")
    elif re.fullmatch(r"\d+[kmgt]", value, re.I):
        spellings += [f"{value}b", f"{value}ib"]
    elif re.fullmatch(r"0\.00\d+", value):
        exponential = f"{Decimal(value):e}"
        spellings += [exponential, exponential.replace("e-", "e-0")]
    elif re.fullmatch(r"[1-9]\d{0,8}", value):
        number = int(value)
        spellings += _NUMBER_WORDS[number : number + 1] if number > 1 else []
        for factor, *units in _MULTIPLES:
            if number % factor == 0:
                spellings += [f"{number // factor} {unit}" for unit in units]
        spellings += [f"{each}s" for each in spellings if each.endswith(("minute", "hour"))]
    return spellings


def _build_literal_pattern(value: str) -> str:
    if _NUMBER.fullmatch(value):
        # A unit may follow a number ("4821ms"), but it may not end an identifier ("eu-west-2").
        digits = re.sub(r"(?<=\d)(?=(?:\d{3})+$)", "[,_]?", re.escape(value))
        return rf"(?<![a-uw-z\d])(?<!\d[.,])(?<![a-z\d]-){digits}(?![.,]?\d|-\d|k\b)"
    core = strip_separators(value)
    pattern = _SPACING.join(map(re.escape, core))
    if value[0] in "-_":
        pattern = rf"(?<![a-z\d])[-_]*{pattern}"
    if core[0].isdigit():
        pattern = rf"(?<!\d)(?<!\d[.,]){pattern}"
    elif core[0].isascii() and core[0].isalpha():
        pattern = rf"(?<![a-z\d])(?<![a-z\d][-_]){pattern}"
    if core[-1].isascii() and core[-1].isalnum():
        # A suffix makes another identifier ("x-dev", "x_old"), unless it is a participle.
        joiners = re.escape("_" + "".join(mark for mark in "./:" if mark in value))
        hyphen = "-" if "-" in value else r"-(?![a-z]+ed\b)"
        if re.fullmatch(r"v?[\d.]+", value):
            hyphen = r"-(?=alpha|beta|rc|dev|pre|next|canary|snapshot|\d)"
        pattern += rf"(?![a-z\d]|(?:[{joiners}]|{hyphen})[a-z\d]|\.\d)"
    return pattern


def _build_date_pattern(year: int, month: int, day: int) -> str:
    full_name = MONTHS[month - 1]
    short_name = "sept?" if full_name == "september" else full_name[:3]
    name = rf"(?:{full_name}|{short_name}\.?)"
    m, d = f"0?{month}", f"0?{day}" if day else r"\d\d?"
    nth, of = rf"{d}(?:st|nd|rd|th)?", r"(?:\s+of)?[\s,\-]*"
    spellings = [rf"{name}\s+{nth}(?:\s\d\d:\d\d:\d\d)?{of}{year}"]
    if day:
        spellings += [
            rf"{year}[-/._]{m}[-/._]{d}",
            f"{year}{month:02}{day:02}",
            rf"{nth}{of}{name}{of}{year}",
            rf"(?:{m}[-/.]{d}|{d}[-/.]{m})[-/.]{year}",
            rf"{year}\s*年\s*{m}\s*月\s*{d}\s*[日號号]",
        ]
    else:
        spellings += [
            rf"{year}[-/._]{m}",
            rf"{name}{of}{year}",
            rf"{year}[\s,\-]+{name}(?![a-z])",
            rf"(?<![-/.]){m}[-/.]{year}",
            rf"{year}\s*年\s*{m}\s*月",
        ]
    return rf"(?<!\d)(?:{'|'.join(spellings)})(?!\d)"
