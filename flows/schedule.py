"""Serving the nightly flow on a schedule."""

import hashlib
import os
from pathlib import Path
from typing import Any

from prefect import serve
from prefect.schedules import Cron, Schedule
from prefect.settings import PREFECT_UI_URL
from prefect.types.entrypoint import EntrypointType
from tzlocal import get_localzone_name

from flows.name import name
from flows.nightly import nightly
from storage.archive import Archive
from storage.errors import CutlineError


def read_cron(cron: str) -> Schedule:
    try:
        return Cron(cron, timezone=get_localzone_name() or "UTC")
    except ValueError:
        raise CutlineError(
            f'"{cron}" is not a cron schedule. Give minute, hour, day, month and weekday, as in "0 2 * * *".'
        ) from None


def ui_address(api_url: str) -> str:
    return str(PREFECT_UI_URL.value() or api_url.removesuffix("/api"))


def serve_nightly(archive: Archive, when: Schedule, parameters: dict[str, Any]) -> None:
    """Run the schedule, and reruns on demand, until stopped. Stopping leaves the schedule active."""
    label = f"cutline-{hashlib.sha256(bytes(archive.folder)).hexdigest()[:6]}"  # one server can hold several archives
    by_module = EntrypointType.MODULE_PATH
    deployments: list[Any] = [
        nightly.to_deployment(label, schedule=when, parameters=parameters, entrypoint_type=by_module),
        name.to_deployment(label, parameters={"archive": str(archive.folder)}, entrypoint_type=by_module),
    ]
    # Each run imports from the working folder first, where someone else's `flows` or `tasks` may lie.
    if models := os.environ.get("CUTLINE_MODELS"):
        os.environ["CUTLINE_MODELS"] = str(Path(models).resolve())
    archive.folder.mkdir(parents=True, exist_ok=True)
    os.chdir(archive.folder)
    serve(*deployments, pause_on_shutdown=False, print_starting_message=False, limit=1)


def require_paths(variables: list[str]) -> None:
    """A step of prefect.yaml, which would take an unset variable as blank."""
    for variable in variables:
        if not os.environ.get(variable, "").startswith(("/", "s3://")):
            raise SystemExit(
                f"Error: {variable} is not set to a whole path. Set it, as docs/operations.md shows, and deploy again."
            )
