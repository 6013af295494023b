"""The environment variables of a worker. They never include the user's model keys."""

import os
import re
from pathlib import Path

from afterfold_adapters import Endpoint
from afterfold_adapters.spec import BackendSpec

_ALLOWED = re.compile(
    r"PATH|LANG|LC_\w+|SSL_CERT_\w+|\w+_CA_BUNDLE|(?i:https?_proxy)|OPENBLAS_\w+|HF_ENDPOINT"
    r"|HF_HUB_(\w+_TIMEOUT|DISABLE_XET|OFFLINE)"
)
_SECRET = re.compile(r"KEY|TOKEN($|_)|SECRET|PASSWORD|PASSWD|CREDENTIAL", re.IGNORECASE)
_PASSTHROUGH_PREFIX = "AFTERFOLD_BACKEND_"
_MODEL_KEYS = ("OPENAI_API_KEY", "AFTERFOLD_API_KEY", "AFTERFOLD_EMBEDDING_API_KEY")


def build_worker_variables(
    spec: BackendSpec, gateway: Endpoint, prefix: Path | None, scratch: Path
) -> dict[str, str]:
    """Return a worker's environment variables.

    With a `prefix`, only allow-listed variables are inherited. Without one, all are inherited
    except those named like secrets. `scratch` is the worker's temporary directory.
    """
    model_keys = {os.environ.get(name) for name in _MODEL_KEYS} - {None, ""}
    variables = {
        name: value
        for name, value in os.environ.items()
        if value not in model_keys
        and (
            name in spec.secrets
            or name.startswith(_PASSTHROUGH_PREFIX)
            or (_ALLOWED.fullmatch(name) if prefix else not _SECRET.search(name))
        )
    }
    if prefix:
        variables |= {
            "PATH": f"{prefix / 'bin'}{os.pathsep}{os.environ.get('PATH', os.defpath)}",
            "HOME": str(scratch),
            "HF_HOME": str(prefix / "huggingface"),
            "PYTHONNOUSERSITE": "1",
            "PYTHONUTF8": "1",
        }
    user_hosts = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    no_proxy = ",".join(filter(None, ["127.0.0.1,localhost", user_hosts]))
    return variables | {
        "OPENAI_BASE_URL": gateway.base_url,
        "OPENAI_API_BASE": gateway.base_url,
        "OPENAI_API_KEY": gateway.api_key,
        "no_proxy": no_proxy,
        "NO_PROXY": no_proxy,
        "TMPDIR": str(scratch),
        "TZ": "UTC",
        "PYTHONHASHSEED": "0",
        "PYTHONUNBUFFERED": "1",
        "DO_NOT_TRACK": "1",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        # Cells already run in parallel, and idle BLAS threads spin.
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
        **spec.variables,
    }
