"""Parses `-b` arguments into backends."""

import json
import re
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from afterfold.errors import InputError, build_name_error
from afterfold.gateway.models import validate_url
from afterfold_adapters.registry import BUILT_IN
from afterfold_adapters.spec import BackendSpec

ENTRY_POINTS = "afterfold.backends"
BASELINE = "pi-markdown"

_IMPORT_PATH = re.compile(r"\w+(\.\w+)*:\w+")
_OPTION_START = re.compile(r",\s*(?=[\w-]+=)")

_ALL_NAMES = [name for name, spec in BUILT_IN.items() if not spec.checks_validity]


@dataclass(frozen=True)
class Backend:
    """A backend spec with its chosen version and options."""

    name: str
    """The name in results: that of the spec, or of the variant."""
    spec: BackendSpec
    version: str = ""
    options: Mapping[str, Any] = field(default_factory=dict)
    timeout_s: float = 60
    request: str = field(default="", compare=False)
    """The original `-b` argument."""

    @property
    def is_own(self) -> bool:
        return self.spec.name not in BUILT_IN

    @property
    def search_path(self) -> list[str]:
        """The user's own backend is imported as the user's Python would import it."""
        return _get_search_path() if self.is_own else []


def discover_specs() -> dict[str, BackendSpec]:
    """Return the built-in specs and those of installed entry points, by name."""
    from importlib.metadata import entry_points

    plugins = {
        point.name: BackendSpec(point.name, f"Plug-in: {point.value}", point.value)
        for point in entry_points(group=ENTRY_POINTS)
    }
    return BUILT_IN | {name: spec for name, spec in plugins.items() if name not in BUILT_IN}


def choose_backends(requests: Iterable[str], timeout_s: float | None = None) -> list[Backend]:
    """Return one backend for each distinct request. `timeout_s` overrides the specs' timeouts.

    Raises `InputError` for an unknown name, an invalid option or version, or a duplicate name.
    """
    chosen: dict[str, Backend] = {}
    for request in requests:
        for text in _ALL_NAMES if request == "all" else [request]:
            backend = _parse_request(text.strip(), timeout_s)
            if chosen.setdefault(backend.name, backend) != backend:
                raise InputError(f"Two different backends are named '{backend.name}'.")
    return list(chosen.values())


def _parse_request(text: str, timeout_s: float | None) -> Backend:
    """`NAME[==VERSION][,OPTION=VALUE]...`, where the option `name` names the variant."""
    head, *pairs = _OPTION_START.split(text)
    if "," in head:
        raise InputError(f"'{text}': give each backend its own -b, and options as NAME=VALUE.")
    name, _, version = head.partition("==")
    spec = _find_spec(name)
    if "==" in head and not spec.environment:
        raise InputError(f"'{name}' is not a packaged framework, so it has no other releases.")
    if "==" in head and not re.fullmatch(r"\d[\w.+!]*", version):
        raise InputError(f"'{version}' is not a version. Write it like {name}==1.2.3.")
    raw_options = dict(pair.split("=", 1) for pair in pairs)
    label = raw_options.pop("name", "").strip() or text
    options = {key: _parse_option(spec, key, value) for key, value in raw_options.items()}
    version = version or (spec.environment.pinned_version if spec.environment else "")
    options = {**spec.options, **options}
    return Backend(label, spec, version, options, timeout_s or spec.timeout_s, text)


def _find_spec(name: str) -> BackendSpec:
    if name in BUILT_IN:
        return BUILT_IN[name]
    if not _IMPORT_PATH.fullmatch(name):
        if name not in (known := discover_specs()):
            raise build_name_error("backend", name, [*known, "all"])
        return known[name]
    module, _, class_name = name.partition(":")
    file = find_source_file(module)
    if file is None:
        raise InputError(f"Backend '{name}': no module '{module}' here or in this environment.")
    source = file.read_text(errors="replace")
    if "import *" not in source and not re.search(rf"\b{class_name}\b", source):
        raise build_name_error(f"class in {module}", class_name, re.findall(r"class (\w+)", source))
    return BackendSpec(name, "Your own backend", name)


def _parse_option(spec: BackendSpec, key: str, text: str) -> Any:
    if spec.name in BUILT_IN and key not in spec.options:
        if not spec.options:
            raise InputError(f"'{spec.name}' takes no options, but was given '{key}'.")
        raise build_name_error(f"{spec.name} option", key, spec.options)
    if "://" in text or key == "url":
        return validate_url(text)
    default = spec.options.get(key)
    if isinstance(default, str):
        return text
    value: Any = text
    with suppress(ValueError):
        value = json.loads(text.lower() if text in ("True", "False") else text)
    accepted_types = (int, float) if isinstance(default, float) else (type(default),)
    if default is not None and type(value) not in accepted_types:
        raise InputError(f"{spec.name} option '{key}' takes a value like {json.dumps(default)}.")
    return value


def _get_search_path() -> list[str]:
    return [str(Path.cwd()), *filter(None, sys.path)]


def find_source_file(module: str) -> Path | None:
    """Return the file of `module`, if any, without importing it: only workers run backends."""
    top, *inner = module.split(".")
    try:
        spec = PathFinder.find_spec(top, [str(Path.cwd())])
        if spec is None or spec.origin is None:
            spec = find_spec(top) or spec
        for name in inner:
            directories = spec.submodule_search_locations if spec else None
            spec = PathFinder.find_spec(name, list(directories)) if directories else None
    except (ImportError, ValueError):
        return None
    return Path(spec.origin) if spec and spec.has_location and spec.origin else None
