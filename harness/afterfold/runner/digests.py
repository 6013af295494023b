"""Digests that decide whether a stored cell, or a job's recordings, can be reused."""

import hashlib
import re
from collections.abc import Iterable, Mapping

from afterfold.backends.environments import get_prefix
from afterfold.backends.selection import Backend, find_source_file
from afterfold.runner.plan import Job, Plan

_ADAPTER_GROUP = re.compile(r"(?<=^afterfold_adapters)\.(baselines|frameworks)")


def hash_source_files(modules: Iterable[str]) -> dict[str, str]:
    """Return the SHA-256 of each of `modules` as it is on disk now, without missing ones."""
    files = {module: file for module in modules if (file := find_source_file(module))}
    return {module: hashlib.sha256(file.read_bytes()).hexdigest() for module, file in files.items()}


def compute_backend_digest(backend: Backend, source_hashes: Mapping[str, str]) -> str:
    """Return a digest of `backend`'s class, environment, options and `source_hashes`."""
    prefix = get_prefix(backend)
    # Recordings of format 1 are indexed by the adapters' import paths in release 0.1.0.
    target = backend.spec.target and _ADAPTER_GROUP.sub("", backend.spec.target)
    text = repr((target, prefix and prefix.name, sorted(backend.options.items())))
    text += "".join(source_hashes[module] for module in sorted(source_hashes))
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def compute_job_digest(job: Job, plan: Plan) -> str:
    """Return a digest of everything that determines which model calls `job` makes."""
    backend, source = compute_backend_digest(job.backend, {}), job.source
    reader_budgets = job.budgets if plan.request.reader or job.traits.has_answers else None
    parts = (backend, source.name, source.version, job.seed, job.compaction, plan.models)
    text = repr((*parts, plan.sized_for, plan.length, reader_budgets))
    # Recordings of format 1 are indexed by this spelling of the config.
    text = text.replace("CompactionConfig(", "Compacting(").replace(", strategy='pi')", ")")
    text = re.sub(r", reasoning_effort=(None|'none')", "", text)
    return hashlib.sha256(text.encode()).hexdigest()
