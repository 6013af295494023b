"""The arguments of a run, and their validation."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from os import PathLike
from typing import Any

from afterfold.billing.prices import require_prices
from afterfold.errors import InputError, build_name_error

MAX_WINDOW = 10_000_000
MAX_FIRST_SEED = 10**9


@dataclass(frozen=True)
class Request:
    """The arguments of `afterfold.run`, named as the command line's options are."""

    suite: str | PathLike[str] = "quick"
    backends: Sequence[str] = ()
    scenarios: Sequence[str | PathLike[str]] = ()
    seeds: int | None = None
    first_seed: int | None = None
    budget: int | None = None
    window: int | None = None
    compaction: Sequence[str] = ()
    pi_settings: str | PathLike[str] | None = None
    pi_model: str | None = None
    model: str | None = None
    base_url: str | None = None
    embedding_model: str | None = None
    embedding_url: str | None = None
    reasoning_effort: str | None = None
    reader: bool = False
    check_model: bool = True
    price_as: str | None = None
    max_cost: float | None = None
    max_tokens: int | None = None
    timeout: float | None = None
    jobs: int | None = None
    scheduler: str | None = None
    out: str | PathLike[str] | None = None

    def __post_init__(self) -> None:
        for name in ("seeds", "jobs", "max_tokens"):
            self._check_range(name, int)
        for name in ("timeout", "max_cost"):
            self._check_range(name, int | float)
        self._check_range("window", int, maximum=MAX_WINDOW)
        self._check_range("budget", int, allow_zero=True)
        self._check_range("first_seed", int, allow_zero=True, maximum=MAX_FIRST_SEED)
        for text in (*self.backends, *(self.compaction or ()), self.model, self.embedding_model):
            if re.search("[\ud800-\udfff]", str(text)):  # the manifest could not store it
                raise InputError(f"The argument {text!r} is not valid UTF-8.")
        if self.price_as is not None:
            require_prices(str(self.price_as))
        if self.pi_model and not self.pi_settings:
            raise InputError("--pi-model needs --pi-settings PATH, which holds its overrides.")
        if self.reader and not self.model:
            raise InputError("--reader needs --model NAME, the chat model that answers.")

    def _check_range(
        self, name: str, number_type: Any, allow_zero: bool = False, maximum: int | None = None
    ) -> None:
        option, value = f"--{name.replace('_', '-')}", getattr(self, name)
        if value is None:
            return
        if not isinstance(value, number_type):
            expected = "an integer" if number_type is int else "a number"
            raise InputError(f"{option} must be {expected}, not {value!r}.")
        if not (value >= 0 if allow_zero else value > 0):
            lower_bound = "at least 0" if allow_zero else "above 0"
            raise InputError(f"{option} must be {lower_bound}, not {value}.")
        if maximum and value > maximum:
            raise InputError(f"{option} must be at most {maximum:,}, not {value:,}.")


def parse_request(suite: str | PathLike[str], options: Mapping[str, Any]) -> Request:
    """Return the request for `suite` with the keyword arguments `options`.

    Raises:
        InputError: A keyword is unknown, or a value is out of range.
    """
    keywords = [field.name for field in fields(Request)]
    for name in options:
        if name not in keywords:
            raise build_name_error("keyword", name, keywords)
    return Request(suite, **options)
