"""Splits text into terms: stemmed English words, parts of identifiers and Chinese bigrams."""

import re
from functools import lru_cache

_FILE_NAME = (
    r"[A-Za-z0-9]+\.(?:[cm]?[jt]sx?|py|md|json|ya?ml|toml|txt|go|rs|rb|java|sh|css|html|sql)\b"
)
_TOKEN = re.compile(rf"{_FILE_NAME}|[\u3400-\u9fff]+|[^\W_\u3400-\u9fff]+")
_WORD_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z]+|\d+")
# Not a stemming library: an upgrade of one would change scores.
_PLURAL = re.compile(r"(?<=\w[^sui])s$")
_SUFFIX = re.compile(r"(?<=\w{3})(?:at(?:ion|ing|or|ed|e)|ment|ing|ion|ie[dr]?|er|or|ed|al|e|y)$")
_STOP_WORD = re.compile(
    "a|an|the|of|for|to|in|on|at|by|with|from|as|and|or|is|are|was|were|be|been|has|have|had|do|"
    "does|did|it|its|this|that|these|those|we|our|us|i|my|you|your|they|their|s|t|which|what|when|"
    "where|who|how|why|must|should|will|would|can",
    re.I,
)
_SYNONYM_GROUPS = """
    doc documentation document; db database; config configuration cfg conf; cert certificate;
    auth authentication; repo repository; env environment; prod production; dev development;
    app application; max maximum; min minimum; id identifier; dir directory folder; lib library;
    msg message; pkg package; svc service; admin administration; spec specification; img image;
    k8s kubernetes; postgres postgresql pg; sync synchronization synchronisation; perf performance;
    err error; req request; conn connection; temp tmp temporary; param parameter; func function fn;
    dep dependency; bench benchmark; stats statistics; index indices; init initialization;
    bug issue problem; limit cap; delete remove; fake mock; old legacy; mail email
"""


def _strip_suffixes(word: str) -> str:
    return re.sub(r"([a-z])\1$", r"\1", _SUFFIX.sub("", _PLURAL.sub("", word)))


_SYNONYMS = {
    _strip_suffixes(word): _strip_suffixes(group.split()[0])
    for group in _SYNONYM_GROUPS.split(";")
    for word in group.split()
}


def _stem_word(word: str) -> str:
    stem = _strip_suffixes(word.lower())
    return _SYNONYMS.get(stem, stem)


@lru_cache(65536)
def _split_token(token: str, bigram_step: int) -> list[str]:
    if "." in token:  # A file name is one term, so that "merged" does not name merge.ts.
        return [token.lower()]
    if "\u3400" <= token[0] <= "\u9fff":
        token = token.replace("的", "") or token
        starts = (min(start, max(len(token) - 2, 0)) for start in range(0, len(token), bigram_step))
        return [token[start : start + 2] for start in starts]
    return [_stem_word(w) for w in _WORD_PART.findall(token) if not _STOP_WORD.fullmatch(w)]


@lru_cache(16384)
def extract_terms(text: str) -> tuple[str, ...]:
    """Return the terms of `text` in order. A camelCase word gives its parts and itself."""
    terms = []
    for token in _TOKEN.findall(text):
        if "." in token:
            terms += [token.lower(), *extract_terms(token.replace(".", " "))]
            continue
        parts = _split_token(token, bigram_step=1)
        terms += parts
        if len(parts) > 1 and token.isascii():
            terms.append(_stem_word(token))
    return tuple(terms)


@lru_cache(4096)
def list_subject_variants(subject: str) -> frozenset[tuple[str, ...]]:
    """Return the term sequences that name `subject`: split at camelCase, unsplit, and joined."""
    tokens = _TOKEN.findall(subject)
    variants = {
        tuple(term for token in spelling for term in _split_token(token, bigram_step=2))
        for spelling in (tokens, map(str.lower, tokens))
    }
    if subject.isascii() and tokens:
        variants.add((_stem_word("".join(tokens).replace(".", "")),))
    return frozenset(filter(None, variants))
