"""Serving the nightly flow on a schedule."""

import contextlib
import hashlib
import os
import time
import warnings
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from prefect import serve
from prefect.schedules import Cron, Schedule
from prefect.settings import PREFECT_UI_URL
from prefect.types.entrypoint import EntrypointType
from tzlocal import get_localzone_name

from flows.name import name
from flows.nightly import nightly
from storage.archive import Archive
from storage.archive.commit import create
from storage.errors import CutlineError


def read_cron(cron: str) -> Schedule:
    zone = _local_zone()
    try:
        return Cron(cron, timezone=zone)
    except ValueError:
        raise CutlineError(
            f'"{cron}" is not a cron schedule. Give minute, hour, day, month and weekday, as in "0 2 * * *".'
        ) from None


def _local_zone() -> str:
    """Find the name of this machine's time zone, which Prefect needs. TZ may hold only a rule, such as JST-9."""
    names = [f"Etc/GMT{time.timezone // 3600:+}"]
    with contextlib.suppress(LookupError, ValueError), warnings.catch_warnings(action="ignore"):
        names.insert(0, get_localzone_name() or "UTC")
    seasons = [datetime.now(UTC) + timedelta(days=91 * n) for n in range(4)]
    for zone in names:
        with contextlib.suppress(LookupError, ValueError):
            if all(day.astimezone(ZoneInfo(zone)).utcoffset() == day.astimezone().utcoffset() for day in seasons):
                return zone
    raise CutlineError(f"The time zone {time.tzname[0]} has no name that Prefect knows. Set one, as in TZ=Asia/Tokyo.")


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
    os.chdir(create(archive).folder)
    serve(*deployments, pause_on_shutdown=False, print_starting_message=False, limit=1)


def require_paths(variables: list[str]) -> None:
    """Stop `prefect deploy` unless these variables hold absolute paths. Prefect would take an unset one as blank."""
    for variable in variables:
        if not os.environ.get(variable, "").startswith(("/", "s3://")):
            raise SystemExit(
                f"Error: {variable} is not set to a whole path. Set it, as docs/operations.md shows, and deploy again."
            )
