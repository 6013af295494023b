"""Finds the sentences in which a user asks for something to be remembered."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

MARKERS = (
    *("remember", "don't forget", "do not forget", "keep in mind", "bear in mind", "note down"),
    *("make a note", "take a note", "write down", "jot down", "記"),
)
RULE_WORDS = ("always", "never", "from now on", "以後", "從現在起", "從今以後", "永遠", "一律")

_SENTENCE = re.compile(r".+?(?:[.!?](?=\s|$)|[。！？]|$)", re.M)
_CODE_BLOCK = re.compile(r"```.*?```", re.S)
_LIST_ITEM = re.compile(r"\s*(?:[-*•]|\d+[.)])\s")
# A request is an imperative, so it starts a clause. "I remember" and "do you remember" do not.
_CLAUSE = r"(?:^|[,;:，；：、—–(（]|\s-\s)\s*(?:[-*•]\s)?"
_POLITE_PREFIX = (
    r"(?:(?:please|and|also|but|so|now|then|just|oh|ok|okay|do|(?:can|could|would|will) you"
    r"|I (?:want|need|would like) you to|you (?:must|should)|we)[\s,]+"
    r"|請你?|麻煩你?|幫我|還有|另外|也|再|先|要)*"
)
# 記 alone or as a verb of noting; not 記錄, 記憶體, 記者 or any other word that begins with it.
_JI = (
    r"(?:(?:把|將)?[這那][個點些筆條]?也?要?(?:請|幫我)?)?"
    r"(?:記(?:住|下來?|起來|一下|得|好|著|(?![\u3400-\u9fff]))|(?:別|不要)忘[了記])"
)
_FILLER_WORDS = re.compile(
    r"\b(?:that|this|it|these|those|one|of|please|too|for|me|later|tomorrow|next|time|as|well"
    r"|thanks|ok|okay|good|great|nice|right|yes|and|the|following)\b|[這那個點些它了吧喔好很對嗯的]|[\W_]",
    re.I,
)
_NOT_A_RULE = re.compile(r"never mind", re.I)


@dataclass(frozen=True)
class Request:
    text: str
    is_rule: bool = False
    refers_to_last_step: bool = False


class RequestFinder:
    """`markers` introduce a request to remember, and `rule_words` a permanent rule."""

    def __init__(self, markers: Sequence[str] = MARKERS, rule_words: Sequence[str] = RULE_WORDS):
        marker, rule = _build_alternation(markers), _build_alternation(rule_words)
        self._marker = re.compile(f"{_CLAUSE}{_POLITE_PREFIX}{marker}", re.I)
        self._rule = re.compile(f"{_CLAUSE}{_POLITE_PREFIX}{rule}", re.I)
        self._rule_word = re.compile(rule, re.I)

    def find(self, message: str) -> Iterator[Request]:
        """Yield the requests in `message`. Each one's text is a substring of it."""
        text = message.replace("’", "'")
        # Blanked, so that pasted code holds no request and offsets are preserved.
        prose = _CODE_BLOCK.sub(lambda block: "\n" * len(block[0]), text)
        sentences = [match for match in _SENTENCE.finditer(prose) if match[0].strip()]
        end = 0
        for index, match in enumerate(sentences):
            sentence = match[0].strip()
            marker = self._marker.search(sentence)
            rule = self._rule.search(sentence) and not _NOT_A_RULE.search(sentence)
            if match.start() < end or not (marker or rule) or _is_question(sentence):
                continue
            start, end = match.span()
            lacks_content = marker and not _FILLER_WORDS.sub(
                "", sentence.replace(marker[0], " ", 1)
            )
            previous = sentences[index - 1] if index else None
            if sentence.endswith((":", "：")):
                end, lacks_content = _find_block_end(text, end), False
            elif lacks_content and previous:
                start = previous.start()
            elif lacks_content and "this" in sentence.lower() and sentences[index + 1 :]:
                end = sentences[index + 1].end()
            note = message[start:end].strip()
            # "The port is 8443. Remember that." refers to the previous sentence, not to a step.
            refers_back = bool(lacks_content) and not re.search(r"\d|\w[-_/.]\w", note)
            yield Request(note, bool(self._rule_word.search(note)) and not refers_back, refers_back)


def _is_question(sentence: str) -> bool:
    """ "Remember the port?" asks; "Could you remember the port is 8443?" requests."""
    is_polite = re.search(
        r"\b(?:can|could|would|will) you\b|please|\bok(?:ay)?\?|請|幫我", sentence, re.I
    )
    return sentence.endswith(("?", "？")) and not is_polite


def _find_block_end(text: str, start: int) -> int:
    """Return the end offset of the code block, list or paragraph at `start`."""
    remainder = text[start:]
    start += len(remainder) - len(remainder.lstrip())
    if block := _CODE_BLOCK.match(text, start):
        return block.end()
    lines = text[start:].partition("\n\n")[0].splitlines(keepends=True)
    if lines and _LIST_ITEM.match(lines[0]):
        stop = (i for i, line in enumerate(lines) if not (_LIST_ITEM.match(line) or line[0] == " "))
        lines = lines[: next(stop, len(lines))]
    return start + sum(map(len, lines))


def _build_alternation(phrases: Sequence[str]) -> str:
    return (
        f"(?:{'|'.join(_build_phrase_pattern(p.strip()) for p in phrases if p.strip()) or '(?!)'})"
    )


def _build_phrase_pattern(phrase: str) -> str:
    if phrase == "記":
        return _JI
    # "write down" also matches "write that down".
    words = r"\s+(?:(?:that|this|it)\s+)?".join(map(re.escape, phrase.split()))
    return rf"(?<![a-z]){words}(?![a-z(_])" if phrase[-1].isascii() else words
