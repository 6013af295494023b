"""Builds a run's manifest, and refuses a resume with incompatible settings."""

import os
import platform
from datetime import UTC, datetime
from importlib.metadata import version

from afterfold.compaction.registry import compute_source_digest, is_built_in
from afterfold.errors import InputError
from afterfold.runner.plan import Plan
from afterfold.schema import FORMAT, BackendRecord, Manifest
from afterfold.storage.directory import MANIFEST, RunDirectory

_SCORING_PACKAGES = ("numpy", "onnxruntime", "tokenizers")
_SWEPT_FIELDS = {
    "--window": "window",
    "--compaction": "compaction",
    "--budget": "budget",
    "reserveTokens": "reserve_tokens",
    "keepRecentTokens": "keep_recent_tokens",
}


def build_manifest(plan: Plan, directory: RunDirectory) -> Manifest:
    """Return the manifest of `plan`, merged with that of the run in `directory`, if any.

    Raises:
        InputError: That run has other settings, or is from another version of afterfold.
    """
    new = Manifest(
        format=FORMAT,
        afterfold=version("afterfold"),
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        machine=f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores",
        models=plan.models,
        reader=plan.request.reader,
        compaction_enabled=plan.settings.enabled,
        branch_reserve_tokens=plan.settings.branch_reserve_tokens,
        sized_for=plan.sized_for,
        packages={"python": platform.python_version()} | {p: version(p) for p in _SCORING_PACKAGES},
        backends={
            b.name: BackendRecord(b.spec.name, b.version, dict(b.options)) for b in plan.backends
        },
        planned=[key for job in plan.jobs for key in job.keys],
        strategy_digests={
            name: compute_source_digest(name)
            for name in {job.compaction.strategy for job in plan.jobs}
            if not is_built_in(name)
        },
        length=plan.length,
        price_as=plan.request.price_as,
    )
    if not (directory.path / MANIFEST).exists():
        return new
    old = directory.load_manifest()
    if old.afterfold != new.afterfold:
        raise InputError(
            f"{directory.path} was run with afterfold {old.afterfold}, not {new.afterfold}, so it"
            " can be read but not resumed. Give another --out."
        )
    old_settings = _list_settings(old)
    for name, value in _list_settings(new).items():
        if old_settings[name] != value:
            raise InputError(
                f"{directory.path} was run with {name} {old_settings[name]}, not {value}."
                " Use the same settings to resume it, or give another --out."
            )
    for name, digest in old.strategy_digests.items():
        if new.strategy_digests[name] != digest:
            raise InputError(
                f"{directory.path} was run with other code for the compaction '{name}'."
                " Restore that code to resume it, or give another --out."
            )
    for name, record in old.backends.items():
        new.backends.setdefault(name, record).packages = record.packages
    new.created, new.price_as = old.created, new.price_as or old.price_as
    new.planned = list(dict.fromkeys(old.planned + new.planned))
    return new


def _list_settings(manifest: Manifest) -> dict[str, object]:
    swept = {
        name: ", ".join(map(str, sorted({getattr(key, field) for key in manifest.planned})))
        for name, field in _SWEPT_FIELDS.items()
    }
    return swept | {
        "length": manifest.length,
        "--model": manifest.models.chat,
        "--base-url": manifest.models.chat_url,
        "--embedding-model": manifest.models.embedding,
        "--embedding-url": manifest.models.embedding_url,
        "--reasoning-effort": manifest.models.reasoning_effort,
        "--reader": manifest.reader,
        "compaction.enabled": manifest.compaction_enabled,
        "branchSummary.reserveTokens": manifest.branch_reserve_tokens,
    }
