"""JavaScript's string length, slicing, ordering and JSON output, on which pi's counts depend."""

import math
import re
from decimal import Decimal
from json.encoder import encode_basestring
from typing import Any

from afterfold.errors import InputError

MAX_NESTING = 200
TOO_DEEP = f"JSON is nested more than {MAX_NESTING} levels deep"

_SURROGATE = re.compile("[\ud800-\udfff]")
_ARRAY_INDEX = re.compile("0|[1-9][0-9]{0,9}")


def encode_utf16(text: str) -> bytes:
    """Encode `text` big-endian, so that the bytes sort as JavaScript sorts strings."""
    return text.encode("utf-16-be", "surrogatepass")


def count_utf16_units(text: str) -> int:
    """Return JavaScript's `text.length`."""
    return len(text) if text.isascii() else len(encode_utf16(text)) // 2


def truncate_utf16(text: str, units: int) -> str:
    """Return the longest prefix of at most `units` UTF-16 units that splits no character."""
    prefix = text[: max(units, 0)]
    while prefix and (excess := count_utf16_units(prefix) - units) > 0:
        prefix = prefix[: -((excess + 1) // 2)]
    return prefix


def sort_members(mapping: dict[str, Any]) -> list[tuple[str, Any]]:
    """Return the items in JavaScript's order: array indexes ascending, then the other keys."""

    def get_sort_key(member: tuple[str, Any]) -> int:
        last = 2**32 - 1
        return min(int(member[0]), last) if _ARRAY_INDEX.fullmatch(member[0]) else last

    return sorted(mapping.items(), key=get_sort_key)


def stringify_json(value: Any, depth: int = 0) -> str:
    """Return `JSON.stringify(value)`. Raises `InputError` beyond `MAX_NESTING` levels."""
    if isinstance(value, str):
        quoted = encode_basestring(value)
        if quoted.isascii():
            return quoted
        return _SURROGATE.sub(lambda match: f"\\u{ord(match[0]):x}", quoted)
    if value is None:
        return "null"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int | float):
        return _format_number(
            float(Decimal(value))
        )  # Decimal, because float() refuses a huge integer
    if depth >= MAX_NESTING:
        raise InputError(TOO_DEEP)
    if isinstance(value, dict):
        pairs = [
            f"{stringify_json(key)}:{stringify_json(item, depth + 1)}"
            for key, item in sort_members(value)
        ]
        return "{" + ",".join(pairs) + "}"
    return "[" + ",".join([stringify_json(item, depth + 1) for item in value]) + "]"


def _format_number(value: float) -> str:
    if not math.isfinite(value):
        return "null"
    if value == 0:
        return "0"
    if 1e-6 <= abs(value) < 1e21:
        return f"{Decimal(repr(value)):f}".removesuffix(".0")
    return repr(value).replace("e-0", "e-")
