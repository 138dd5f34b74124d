"""The secrets that keep other users of this machine out of Cutline's servers."""

import hashlib
import os
import secrets

from filelock import FileLock
from platformdirs import user_state_path


def secret_for(purpose: str) -> str:
    """Return a server's secret.

    It is the same at each start, so that bookmarks and proxies keep working. Deleting the file changes all secrets.
    """
    path = user_state_path("cutline", ensure_exists=True) / "secret"
    with FileLock(path.with_suffix(".lock")):
        if not path.exists() or not path.stat().st_size:
            with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
                file.write(secrets.token_bytes(32))
    return hashlib.blake2b(os.fsencode(purpose), key=path.read_bytes(), digest_size=20).hexdigest()
