"""Installs the environments and the embedding model that a run needs."""

from afterfold.backends.environments import InstallError, install_environment, is_installed
from afterfold.backends.selection import Backend
from afterfold.gateway import local_model
from afterfold.gateway.models import Models
from afterfold.runner.progress import Progress
from afterfold_scenarios.cache import get_cache_directory


def install_missing(backends: list[Backend], models: Models, progress: Progress) -> dict[str, str]:
    """Install what `backends` lack, and return an error message for each name that failed."""
    embeds_locally = models.embedding_url is None and any(b.spec.calls_models for b in backends)
    if embeds_locally and not local_model.is_downloaded():
        progress.print_message(f"Downloading {models.embedding} ({local_model.SIZE_MB} MB).")
        local_model.download_model()
    failures = {}
    for backend in backends:
        if (environment := backend.spec.environment) and not is_installed(backend):
            progress.print_message(
                f"Installing {environment.package} {backend.version} with its own Python"
                f" (about {environment.size_mb:,} MB, once) in {get_cache_directory()}."
            )
            try:
                install_environment(backend)
            except InstallError as error:
                failures[backend.name] = f"It could not be installed: {error}"
    return failures
