"""Executors. A new one is a module in this package and an entry in `EXECUTORS`."""

import re
from pkgutil import resolve_name

from afterfold.errors import InputError
from afterfold.runner.executors.protocol import Executor
from afterfold.runner.model_access import ModelAccess
from afterfold.runner.request import Request

EXECUTORS = {
    "": "afterfold.runner.executors.local:LocalExecutor",
    ".+": "afterfold.runner.executors.dask:DaskExecutor",
}
"""The first pattern that matches the whole of `--scheduler` selects the class."""


def create_executor(request: Request, access: ModelAccess) -> Executor:
    """Return the executor that `request.scheduler` selects.

    Raises:
        InputError: Its optional dependency is missing, or its cluster is unreachable.
    """
    address = request.scheduler or ""
    target = next(t for pattern, t in EXECUTORS.items() if re.fullmatch(pattern, address, re.S))
    try:
        executor_type: type[Executor] = resolve_name(target)
    except ModuleNotFoundError as error:
        extra = target.partition(":")[0].rpartition(".")[2]
        raise InputError(
            f"--scheduler needs {error.name}. Install afterfold with its extra: '.[{extra}]'."
        ) from None
    return executor_type(request, access)
