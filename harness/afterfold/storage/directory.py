"""The run directory. Files and cells appear by renaming, so each is complete or absent."""

import gzip
import hashlib
import re
import shutil
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta, Struct

from afterfold.errors import InputError, translate_os_errors
from afterfold.gateway.calls import Call
from afterfold.schema import FORMAT, Cell, CellFiles, CellKey, Manifest, ProbeResult, RetrievalLog
from afterfold.storage.atomic import write_files
from afterfold.storage.migrations import migrate_cell
from afterfold_scenarios.inputs import read_input
from afterfold_scenarios.schema import Script

MANIFEST = "run.json"
PACKED = "cells.json.gz"
RESERVED_NAMES = (MANIFEST, PACKED, ".gitignore", "cells", "scripts", "calls")
MAX_SHARED_FILE_BYTES = 2**28
"""Limits the two files of a packed run, which may come from someone else. Others have no limit."""

T = TypeVar("T")


class ScoredCell(Struct):
    """A cell and the results of its probes."""

    cell: Cell
    probes: list[ProbeResult]


class PackedRun(Struct):
    """All of a packed run except its manifest."""

    scored: Annotated[list[ScoredCell], Meta(min_length=1)]
    calls: list[list[Call]]
    """Parallel to `scored`."""
    shared_calls: list[Call]


class StoredHits(Struct):
    """With the script, all that rescoring a cell needs."""

    collected: RetrievalLog
    summaries: list[str]
    keeps_everything: bool


class _FormatHeader(Struct):
    format: int


class RunDirectory:
    """Reads and writes the run at `path`.

    Reading raises `InputError` for a damaged or unreadable file. Writing raises `OSError`.
    """

    def __init__(self, path: Path) -> None:
        self.path = path

    def load_manifest(self) -> Manifest:
        file = self.path / MANIFEST
        if not _is_present(file):
            raise InputError(f"{self.path} is not a run directory: it has no {MANIFEST}.")
        version = read_record(file, _FormatHeader).format
        if version > FORMAT:
            raise InputError(
                f"{file} has format {version}, and this afterfold reads up to {FORMAT}. Upgrade it."
            )
        return read_record(file, Manifest)

    def save_manifest(self, manifest: Manifest) -> None:
        _write_run_files({self.path / MANIFEST: _encode_manifest(manifest)})

    @property
    def is_packed(self) -> bool:
        return _is_present(self.path / PACKED)

    @cached_property
    def packed(self) -> PackedRun:
        packed = read_record(self.path / PACKED, PackedRun)
        for scored in packed.scored:
            migrate_cell(scored.cell)
        return packed

    def save_packed(self, manifest: Manifest, packed: PackedRun) -> None:
        contents = {
            self.path / PACKED: msgspec.json.encode(packed),
            self.path / MANIFEST: _encode_manifest(manifest),
        }
        _write_run_files(contents, compression_level=9)

    def make_private(self) -> None:
        """Deny other users access to the directory, and make git ignore it."""
        self.path.chmod(0o700)
        file = self.path / ".gitignore"
        rules = file.read_bytes().splitlines() if file.exists() else []
        if rules[-1:] != [b"*"]:
            write_files({file: b"\n".join([*rules, b"*\n"])})

    def get_cell_path(self, key: CellKey) -> Path:
        return self.path / "cells" / _format_name(key.backend, key.scenario, key.seed, identity=key)

    def load_cell(self, key: CellKey) -> ScoredCell | None:
        """Return None for a cell that has not been run."""
        if not _is_present(directory := self.get_cell_path(key)):
            return None
        scored = read_record(directory / "cell.json", ScoredCell)
        migrate_cell(scored.cell)
        return scored

    def load_calls(self, key: CellKey) -> list[Call]:
        if self.is_packed:
            return self._packed_calls.get(key, [])
        directory = self.get_cell_path(key)
        return (
            read_record(directory / "calls.json.gz", list[Call]) if _is_present(directory) else []
        )

    @cached_property
    def _packed_calls(self) -> dict[CellKey, list[Call]]:
        keys = (each.cell.key for each in self.packed.scored)
        return dict(zip(keys, self.packed.calls, strict=False))

    def load_hits(self, key: CellKey) -> StoredHits:
        return read_record(self.get_cell_path(key) / "hits.json.gz", StoredHits)

    def save_cell(self, files: CellFiles) -> None:
        """Write a cell's directory, replacing any earlier one."""
        directory = self.get_cell_path(files.cell.key)
        new, old = (directory.with_name(f".{directory.name}.{end}") for end in ("new", "old"))
        for leftover in (new, old):
            shutil.rmtree(leftover, ignore_errors=True)
        contents = {
            "cell.json": msgspec.json.encode(ScoredCell(files.cell, files.probes)),
            "calls.json.gz": msgspec.json.encode(files.calls),
            "hits.json.gz": files.hits,
            "excerpts.json.gz": files.excerpts,
            "ledger.jsonl": files.ledger,
            "backend.log": files.log.encode(),
        }
        _write_run_files({new / name: data for name, data in contents.items() if data})
        if directory.exists():
            directory.rename(old)
        new.rename(directory)
        shutil.rmtree(old, ignore_errors=True)

    def _get_script_path(self, scenario: str, seed: int, version: str) -> Path:
        name = _format_name(scenario, seed, identity=(scenario, seed, version))
        return self.path / "scripts" / f"{name}.json.gz"

    def load_script(self, scenario: str, seed: int, version: str) -> Script:
        return read_record(self._get_script_path(scenario, seed, version), Script)

    def save_script(self, scenario: str, seed: int, version: str, script: Script) -> None:
        _write_run_files(
            {self._get_script_path(scenario, seed, version): msgspec.json.encode(script)}
        )

    def load_shared_calls(self) -> list[Call]:
        """Return the calls of no finished cell: summaries, model checks and stopped cells."""
        if self.is_packed:
            return self.packed.shared_calls
        return [call for file in self._list_call_files() for call in read_record(file, list[Call])]

    def save_shared_calls(self, calls: Iterable[Call]) -> None:
        if calls := list(calls):
            file = self.path / "calls" / f"{len(self._list_call_files()):06}.json.gz"
            _write_run_files({file: msgspec.json.encode(calls)})

    def _list_call_files(self) -> list[Path]:
        if not _is_present(directory := self.path / "calls"):
            return []
        with translate_os_errors("read"):
            return sorted(file for file in directory.iterdir() if file.match("[0-9]*.json.gz"))


def read_record(file: Path, record_type: type[T]) -> T:
    """Decode the JSON in `file`, gzipped or not. Raise `InputError` if it is unreadable."""
    data = read_input(file, _get_size_limit(file), InputError)
    try:
        return msgspec.json.decode(data, type=record_type)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{file} is damaged: {error}.") from None


def _is_present(path: Path) -> bool:
    """Unlike `Path.exists`, report an unreadable directory instead of a missing file."""
    with translate_os_errors("read"):
        try:
            path.stat()
        except (FileNotFoundError, NotADirectoryError):
            return False
    return True


def _get_size_limit(file: Path) -> int | None:
    return MAX_SHARED_FILE_BYTES if file.name in (MANIFEST, PACKED) else None


def _write_run_files(contents: Mapping[Path, bytes], compression_level: int = 1) -> None:
    encoded = {}
    for file, data in contents.items():
        if (limit := _get_size_limit(file)) and len(data) > limit:
            raise InputError(f"{file} would be over the limit of {limit >> 20} MiB.")
        is_gzipped = file.suffix == ".gz"
        encoded[file] = gzip.compress(data, compression_level, mtime=0) if is_gzipped else data
    write_files(encoded)


def _encode_manifest(manifest: Manifest) -> bytes:
    return msgspec.json.format(msgspec.json.encode(manifest))


def _format_name(*parts: object, identity: object) -> str:
    words = (re.sub(r"[^\w-]+", "-", str(part))[:30].strip("-") for part in parts)
    return ".".join([*words, hashlib.sha256(msgspec.json.encode(identity)).hexdigest()[:8]])
