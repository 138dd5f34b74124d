"""Nights that Prefect itself starts: a real server, a real worker and a real clock."""

import shutil
import signal
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
import pytest
import studio
from conftest import Cutline
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.client.schemas.schedules import IntervalSchedule
from processes import BIN, environment, eventually, free_port, listening, running

from flows.server import credentials

DEPLOYMENTS = Path(__file__).parents[1] / "prefect.yaml"


@pytest.fixture
def wire():
    return studio.photo("wire/a.jpg", 1, 4, caption="Ann Weller, left, greets Tom Reyes, right.").parent


def api(url):
    """Prefect's own client, which asks again when the server answers that its database is busy."""
    return SyncPrefectClient(url, auth_string=credentials(), httpx_settings={"trust_env": False})


def completed(client):
    states = {run.state_type for run in client.read_flow_runs()}
    assert not {"FAILED", "CRASHED"} & states
    return "COMPLETED" in states


@pytest.mark.slow
def test_a_worker_runs_the_deployed_night_and_a_rerun(server, wire, cutline):
    client = api(server)
    variables = {"CUTLINE_SOURCE": wire, "CUTLINE_ARCHIVE": cutline.archive.folder, "PREFECT_WORKER_QUERY_SECONDS": 1}
    shutil.copy(DEPLOYMENTS, ".")
    client.create_work_pool(WorkPoolCreate(name="cutline", type="process"), overwrite=True)
    with running("prefect", "worker", "start", "--pool", "cutline", "--limit", 1, **variables):
        subprocess.run([BIN / "prefect", "--no-prompt", "deploy", "--all"], env=environment(**variables), check=True)
        night, again = map(client.read_deployment_by_name, ("nightly/nightly", "name/rerun"))
        assert [schedule.schedule.cron for schedule in night.schedules] == ["0 2 * * *"]
        run = client.create_flow_run_from_deployment(night.id)
        eventually(lambda: client.read_flow_run(run.id).state.is_final(), pause=0.5)
        assert cutline.values("SELECT person FROM named_faces ORDER BY x") == ["Ann Weller", "Tom Reyes"]
        assert "cutline-nightly" in [artifact.key for artifact in client.read_artifacts()]
        client.create_flow_run_from_deployment(again.id, parameters={"method": "hungarian", "metric": "pca"})
        [rerun] = eventually(lambda: cutline.rows("FROM runs WHERE NOT nightly"), pause=0.5)
    assert (rerun["method"], rerun["metric_id"]) == ("hungarian", "pca-2")


def test_schedule_starts_a_server_and_runs_the_night(wire, tmp_path):
    cutline, port = Cutline(tmp_path / "archive"), free_port()
    alone = {"PREFECT_API_URL": None, "PREFECT_HOME": tmp_path / "prefect"}
    quick = {"PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS": 1, "PREFECT_RUNNER_POLL_FREQUENCY": 1}
    with running("cutline", "schedule", "wire", "--cron", "30 1 * * *", "--port", port, **alone, **quick) as process:
        eventually(lambda: f"http://127.0.0.1:{port}" in process.log.read_text())
        page = httpx.get(f"http://127.0.0.1:{port}", trust_env=False, follow_redirects=True, timeout=120)
        assert "<html" in page.text
        client = api(f"http://127.0.0.1:{port}/api")
        [night] = eventually(lambda: [deployment for deployment in client.read_deployments() if deployment.schedules])
        [schedule] = night.schedules
        assert schedule.schedule.cron == "30 1 * * *"
        soon = IntervalSchedule(interval=timedelta(days=1), anchor_date=datetime.now(UTC) + timedelta(seconds=5))
        client.update_deployment_schedule(night.id, schedule.id, schedule=soon)  # the night is brought forward
        eventually(lambda: completed(client), pause=0.5)
        process.terminate()
        process.wait(60)
        eventually(lambda: not listening(port))
        assert "Traceback" not in process.log.read_text()
    assert cutline.values("SELECT person FROM named_faces ORDER BY x") == ["Ann Weller", "Tom Reyes"]


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_stopping_does_not_pause_the_schedule(server, wire, stop):
    cron, client = f"{stop.value} 2 1 1 *", api(server)

    def nights():
        return [d for d in client.read_deployments() if any(s.schedule.cron == cron for s in d.schedules)]

    with running("cutline", "schedule", "wire", "--cron", cron, "--verbose") as process:
        eventually(lambda: any(night.status == "READY" for night in nights()))
        process.send_signal(stop)
        process.wait(60)
    [night] = nights()
    assert not night.paused
    assert [schedule.active for schedule in night.schedules] == [True]
