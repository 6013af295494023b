"""Detects credentials in a file's text, with detect-secrets.

Only the detectors' `analyze_string` is called. Their `analyze_line` sends each candidate to its
vendor for verification.
"""

import re
from collections.abc import Iterator, Mapping
from functools import cache

from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
from detect_secrets.filters.heuristic import is_prefixed_with_dollar_sign, is_templated_secret
from detect_secrets.plugins import keyword
from detect_secrets.plugins.base import BasePlugin, RegexBasedDetector
from detect_secrets.plugins.high_entropy_strings import Base64HighEntropyString
from detect_secrets.util.filetype import FileType, determine_file_type

_KEYWORD = re.compile("key|pass|pwd|secret|token|credential|contrase|auth|bearer")
_OPAQUE_WORD = re.compile(r"[\w+/-]{18}|://.*@", re.ASCII)
_NAME = r"(?:pass(?:word|wd|phrase)|[_.-]pass|secret|token|(?:api|access|secret|private)[_.-]?key)"
_CREDENTIAL_WORD = re.compile(
    r"pass(?:w(?:or)?d|phrase)|pwd|[_.-]pass\b|requirepass|secret|token\b|credential|\bauth\b"
    r"|(?:api|access|private|encryption|signing|master|licen[cs]e|account)[_. -]?key"
    r"|identified by|session_?id|cookie|\bcurl\b|\bmysql\b|\bsshpass\b|\bpsk\b",
    re.IGNORECASE,
)
_MIXED_LITERAL = re.compile(
    r"(?<![\w.])(?=[\w!#%*+@^~-]*\d)(?=[\w!#%*+@^~-]*[A-Za-z])[\w!#%*+@^~-]{7,}+(?![(.]\w|\()"
)
_LITERAL_DISTANCE = 80


class _ExtraDetector(RegexBasedDetector):
    """Common forms for which detect-secrets 1.5 has no detector."""

    secret_type = "afterfold"
    denylist = tuple(
        re.compile(pattern, re.ASCII)
        for pattern in (
            r"\b(?:sk|rk|gh[a-z]|github_pat|hf|npm|gsk|xai)[-_](?=[\w-]*\d)[\w-]{20}",
            r"\bAIza[\w-]{30}|\beyJ[\w-]{20}",
            r"://[^\s/:@]{0,64}:([^\s/@]{3,64})@",
            r"(?i)authorization\W{1,6}(?:bearer|basic|token) +([\w.~+/=-]{6,})",
            r"(?i)\bbearer +(?=[\w.~+/-]*\d)([\w.~+/=-]{8,})",
            # A quoted value, with or without a type annotation.
            rf"(?i){_NAME}[\"'\]]{{0,2}}(?:\s*:[\w .|&\[\]]{{1,40}})?\s*(?::=?|=>?)\s*[a-z]?"
            r"[\"'`]([^\s\"'`]{6,})[\"'`]",
            # An unquoted value that has a digit, or that is assigned to an environment variable.
            rf"(?i){_NAME}(?:\s*[:=]\s*|>| +(?=\S+$))(?=[\w+/-]{{0,64}}\d)([\w+/-]{{6,}})",
            rf"{_NAME.upper()}(?:=|: +)([^\s\"'`,;()]{{4,}})(?:\s|$)",
        )
    )


def contains_secret(path: str, text: str) -> bool:
    """Returns whether `text` seems to hold a credential. `path` selects the assignment syntax."""
    return _has_nearby_literal(text) or any(
        not (is_templated_secret(candidate) or is_prefixed_with_dollar_sign(candidate))
        for candidate in _find_candidates(path, text)
    )


def _has_nearby_literal(text: str) -> bool:
    """Returns whether a word of letters and digits follows a credential's name, in any syntax."""
    return any(
        _MIXED_LITERAL.search(text, word.end(), word.end() + _LITERAL_DISTANCE)
        for word in _CREDENTIAL_WORD.finditer(text)
    )


def _find_candidates(path: str, text: str) -> Iterator[str]:
    file_type = determine_file_type(path)
    # Go's rules accept unquoted values, which in source code are identifiers.
    syntax = None if file_type is FileType.GO else keyword.REGEX_BY_FILETYPE.get(file_type)
    keywords, entropy = keyword.KeywordDetector(), Base64HighEntropyString()
    # Most lines match neither prefilter, and the detectors run about 60 patterns on each line.
    for line in text.splitlines():
        has_keyword = _KEYWORD.search(line.lower())
        if has_keyword:
            yield from keywords.analyze_string(line, syntax)
        if has_keyword or _OPAQUE_WORD.search(line):
            for detector in _load_detectors():
                yield from detector.analyze_string(line)
            for string in entropy.analyze_string(line):
                if entropy.calculate_shannon_entropy(string) > entropy.entropy_limit:
                    yield string


@cache
def _load_detectors() -> list[BasePlugin]:
    classes: Mapping[str, type[BasePlugin]] = get_mapping_from_secret_type_to_class()
    return [
        _ExtraDetector(),
        *(
            detector()
            for name, detector in classes.items()
            if issubclass(detector, RegexBasedDetector) and name != "Public IP (ipv4)"
        ),
    ]
