"""Draws values from the seed, and expands the `${...}` placeholders of a text."""

import re
from collections.abc import Mapping
from datetime import date, timedelta
from random import Random

from afterfold_scenarios.errors import FieldError
from afterfold_scenarios.format.fields import RANGE, SHAPES, to_list
from afterfold_scenarios.generator.builder import ScriptBuilder
from afterfold_scenarios.generator.symbols import SymbolIndex

Spec = str | list[str]
"""A shape, a range such as `10..99`, the name of a value, a template, or a list of choices."""

MAX_DEPTH = 8
MAX_VALUE_CHARACTERS = 10_000
_PLACEHOLDER = re.compile(r"\$\{([^{}$]*)\}")
_DATE = re.compile(r"\d{4}-\d\d(-\d\d)?")
_REPUBLIC_OF_CHINA_EPOCH = 1911
_COLOURS = """amber ashen azure beige brass cedar coral ebony flint garnet hazel indigo ivory jade
khaki lilac maple mauve ochre olive onyx pearl plum quartz russet sable sepia slate teal umber"""
_ANIMALS = """auk badger bison crane curlew dingo egret ferret finch gannet gecko heron ibis jackal
koala lemur lynx marten newt ocelot otter petrel plover quail raven shrew stoat tapir tern vole"""


class TemplateEngine:
    def __init__(
        self, rng: Random, builder: ScriptBuilder, index: SymbolIndex, specs: Mapping[str, Spec]
    ) -> None:
        self._rng, self._builder, self._index, self._specs = rng, builder, index, specs
        self._log_time, self._depth = builder.now, 0
        self._last_variants: dict[str, str] = {}
        self.values: dict[str, str] = {}
        for name, spec in specs.items():
            # A value inside another would let one answer match the other's evidence.
            for _ in range(20):
                value = self.draw_value(spec)
                if not any(value in other or other in value for other in self.values.values()):
                    break
            self.values[name] = value

    def render_text(self, variants: Spec, slots: Mapping[str, str] | None = None) -> str:
        """Select a variant, not the same twice in a row, and expand its placeholders.

        An unknown placeholder stays as it is: it may be the user's shell or JavaScript text.
        """
        if not (choices := to_list(variants)):
            return ""
        previous = self._last_variants.get(choices[0])
        text = self._rng.choice([choice for choice in choices if choice != previous] or choices)
        self._last_variants[choices[0]] = text
        return _PLACEHOLDER.sub(lambda match: self._expand_placeholder(match, slots or {}), text)

    def draw_value(self, spec: Spec, slots: Mapping[str, str] | None = None) -> str:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise FieldError("values", f"refer to each other more than {MAX_DEPTH} levels deep")
        if isinstance(spec, list) or "${" in spec:
            value = self.render_text(spec, slots)
        elif spec in SHAPES:
            value = self._draw_shape(spec)
        elif match := RANGE.fullmatch(spec):
            low, high = map(float, spec.split(".."))
            value = f"{self._rng.uniform(low, high):.{len(match[2] or '')}f}"
        else:
            value = self.draw_value(self._specs[spec], slots)
        self._depth -= 1
        if len(value) > MAX_VALUE_CHARACTERS:
            raise FieldError("values", f"expand to over {MAX_VALUE_CHARACTERS:,} characters")
        return value

    def _expand_placeholder(self, match: re.Match[str], slots: Mapping[str, str]) -> str:
        name, _, pattern = match[1].partition(":")
        value = slots.get(name, self.values.get(name))
        if value is not None:
            return _format_value(value, pattern)
        spec = match[1].removeprefix("any ")
        if spec != match[1] and (spec in SHAPES or spec in self._specs or RANGE.fullmatch(spec)):
            return self.draw_value(spec, slots)
        if "|" in match[1] and "||" not in match[1] and " | " not in match[1]:
            return self._rng.choice(match[1].split("|"))
        return match[0]

    def _draw_shape(self, shape: str) -> str:
        choice, randint, index = self._rng.choice, self._rng.randint, self._index
        match shape:
            case "name":
                return f"{choice(_COLOURS.split())}-{choice(_ANIMALS.split())}-{randint(10, 99)}"
            case "number":
                return str(randint(21_000, 64_999))  # also a valid port, and no year's prefix
            case "ticket":
                return f"{choice(['OPS', 'SEC', 'ENG', 'SUP'])}-{randint(70_000, 99_999)}"
            case "hash" | "commit":
                digits = f"{choice('abcdef')}{randint(0, 9)}{self._rng.getrandbits(32):08x}"
                return digits if shape == "hash" else digits[:7]
            case "version":
                return f"{randint(2, 19)}.{randint(10, 59)}.{randint(10, 99)}"
            case "date":
                return (self._builder.now.date() + timedelta(days=randint(14, 200))).isoformat()
            case "month":
                return f"{randint(2016, 2024)}-{randint(1, 12):02}"
            case "time":
                self._log_time = max(self._log_time, self._builder.now - timedelta(minutes=5))
                self._log_time += timedelta(milliseconds=randint(3, 900))
                return self._log_time.time().isoformat("milliseconds")
            case "function":
                return choice(index.functions or ["main"])
            case "file":
                return choice(index.file_names or ["README.md"])
        word = choice(index.words or _ANIMALS.split())
        return {"word": word, "Word": word.title(), "WORD": word.upper()}[shape]


def _format_value(value: str, pattern: str) -> str:
    """`pattern` is a strftime format for a date, or `<` or `>` and a width for any value."""
    if re.fullmatch(r"[<>]\d{1,2}", pattern):
        return format(value, pattern)
    if pattern and _DATE.fullmatch(value):
        day = date.fromisoformat(f"{value}-01"[:10])
        pattern = pattern.replace("%Ey", str(day.year - _REPUBLIC_OF_CHINA_EPOCH))
        return day.strftime(pattern.replace("%-m", str(day.month)))
    return value
