"""Nights as their operators meet them: locks, drop folders, proxies, full disks, Ctrl-C and monitors."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
import studio
import tzlocal.unix
from prefect import get_client
from prefect.client.schemas.actions import WorkPoolCreate
from processes import BIN, environment, eventually, free_port, running

from flows.job import flow
from flows.runner import PrefectRunner
from flows.schedule import read_cron
from storage.archive import nights
from storage.archive.commit import create
from storage.errors import CutlineError
from tasks import models


@pytest.fixture
def wire():
    return studio.blank("wire/a.jpg").parent


def status(cutline, *options, code):
    return json.loads(cutline("status", "--json", *options, code=code).out)


@contextlib.contextmanager
def other_job(archive, name):
    """Holds the job lock until the block ends, or until what it gives is called."""
    holding, done = threading.Event(), threading.Event()

    def hold():
        with create(archive).job(name):
            holding.set()
            done.wait(60)

    (thread := threading.Thread(target=hold)).start()
    holding.wait()
    try:
        yield done.set
    finally:
        done.set()
        thread.join()


def test_onnx_runtime_is_imported_with_its_telemetry_off():
    spy = """import os, sys
sys.addaudithook(lambda event, to: (event, *to[:1]) == ("import", "onnxruntime") and print(os.getenv(sys.argv[1])))
import tasks.faces.finder"""
    command, env = [sys.executable, "-c", spy, "ORT_DISABLE_TELEMETRY"], environment(ORT_DISABLE_TELEMETRY=None)
    assert subprocess.run(command, env=env, capture_output=True, text=True).stdout == "1\n"


@pytest.mark.slow
def test_a_killed_night_shows_in_the_status_and_in_prefect_past_a_proxy(flows, wire):
    def states():
        return [run.state_type for run in get_client(sync_client=True).read_flow_runs() if run.id not in earlier]

    earlier = {run.id for run in get_client(sync_client=True).read_flow_runs()}
    proxy = {"http_proxy": f"http://127.0.0.1:{free_port()}", "no_proxy": None, "NO_PROXY": None}
    flows("ingest", wire)
    with running("cutline", "run", wire, **proxy):
        eventually(lambda: nights.last(flows.archive), pause=0.01)
    assert status(flows, code=1)["last_night"]["result"] == "killed" and "RUNNING" in states()
    flows("run", wire)
    assert sorted(states()) == ["COMPLETED", "COMPLETED", "CRASHED"]


def test_the_status_tells_a_monitor_how_the_last_night_went(cutline, wire):
    studio.photo(wire / "b.jpg", 1, caption="Ann Weller waves.")
    cutline("run", wire)
    found = status(cutline, "--within", 1, code=0)
    assert (found["last_night"]["result"], found["run_id"], found["trouble"]) == ("ok", "run-1", None)
    assert found["counts"] == {"photos": 2, "faces": 1, "names": 1, "rejects": 0}
    assert found["waiting"] == {"inbox": 0, "queue": 1}
    assert ("detector" in found["fallbacks"]) == (found["models"]["detector"] == "hog")
    assert "within 0 hours" in status(cutline, "--within", 0, code=1)["trouble"]
    cutline.error("run", "unmounted")
    assert "unmounted does not exist" in cutline("status", code=1).out


def test_a_night_waits_for_the_lock_up_to_its_limit(cutline, wire):
    with other_job(cutline.archive, "name") as end:
        assert "still held after 0.01 minutes by `name`" in cutline.error("run", wire, "--wait", 0.01)
        threading.Timer(2, end).start()
        assert "1 added" in cutline("run", wire, "--wait", 1).out


def test_a_run_that_is_turned_away_does_not_fail_the_night_that_is_running(cutline, wire):
    cutline("ingest", wire)
    with other_job(cutline.archive, "nightly"):
        nights.begin(cutline.archive)
        assert "held by `nightly`" in cutline.error("run", wire)
        assert status(cutline, code=0)["last_night"]["result"] == "running"
    assert status(cutline, code=1)["last_night"]["result"] == "killed"


def test_an_emptied_drop_folder_is_told_from_an_unmounted_share(cutline, wire):
    cutline("run", wire)
    (wire / "a.jpg").unlink()
    assert "has no photos" in cutline("run", wire).err
    wire.rename("share")
    assert "mounted" in cutline.error("run", wire)
    wire.mkdir()
    assert "mounted" in cutline.error("run", wire)
    (wire / ".keep").touch()
    cutline("run", wire)
    assert len(cutline.rows("FROM photos")) == 1


@pytest.mark.slow
def test_nothing_is_deployed_or_ingested_without_a_source(server, cutline):
    from flows.ingest import ingest

    Path("prefect.yaml").write_bytes((Path(__file__).parents[1] / "prefect.yaml").read_bytes())
    get_client(sync_client=True).create_work_pool(WorkPoolCreate(name="cutline", type="process"), overwrite=True)
    env = environment(CUTLINE_SOURCE=None, CUTLINE_ARCHIVE=cutline.archive.folder)
    command = [BIN / "prefect", "--no-prompt", "deploy", "--name", "nightly"]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 1 and "CUTLINE_SOURCE is not set" in done.stderr + done.stdout
    with pytest.raises(Exception, match="is blank"):
        ingest.fn([""], cutline.archive.folder)


@pytest.mark.slow
def test_a_server_that_cannot_write_is_explained(wire):
    command = f"ulimit -f 64; exec cutline ingest {wire}"
    env = environment(PREFECT_API_URL=None, PREFECT_HOME=Path("prefect").absolute())
    done = subprocess.run(["bash", "-c", command], env=env, capture_output=True, text=True)
    assert done.returncode == 1 and "disk is not full" in done.stderr and "Traceback" not in done.stderr


def test_ctrl_c_ends_a_query_quietly():
    with running("cutline", "sql", "SELECT sum(hash(range)) FROM range(1000000000000)") as process:
        eventually(lambda: "no archive" in process.log.read_text())
        began = sum(process.cpu_times()[:2])
        eventually(lambda: sum(process.cpu_times()[:2]) > began + 1, pause=0.05)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130 and "Traceback" not in process.log.read_text()


def test_naming_says_which_file_is_cut_short(generated):
    [file] = generated.archive.catalogue().files_of("deep")
    os.truncate(generated.archive.folder / file.name, file.size // 2)
    assert f"{file.name} is damaged" in generated.error("name")


def test_fetched_models_serve_a_machine_without_a_network(cutline, yunet, monkeypatch):
    monkeypatch.setattr(models, "downloads", lambda: {models.YUNET: models.yunet_model})  # the encoder is 714 MB
    cutline("models", "fetch", "fetched")
    monkeypatch.setenv("CUTLINE_MODELS", "fetched")
    assert models.yunet_model() == Path("fetched", models.YUNET)


def test_a_night_that_could_write_nothing_still_fails_the_status(cutline, wire):
    cutline("run", wire)
    command = ["bash", "-c", "ulimit -f 0; exec cutline run unmounted"]
    subprocess.run(command, env=environment(CUTLINE_ARCHIVE=cutline.archive.folder), capture_output=True)
    assert "disk is probably full" in status(cutline, "--within", 36, code=1)["last_night"]["message"]


@pytest.mark.skipif(os.geteuid() == 0, reason="root can write anywhere")
def test_the_status_of_a_read_only_archive(cutline, wire):
    cutline("run", wire)
    subprocess.run(["chmod", "-R", "a-w", cutline.archive.folder], check=True)
    try:
        assert status(cutline, code=0)["last_night"]["result"] == "ok"
    finally:
        subprocess.run(["chmod", "-R", "u+w", cutline.archive.folder], check=True)


@pytest.mark.slow
def test_more_paths_than_prefect_can_record(flows, wire):
    paths = [wire / "a.jpg"] * 12_000
    assert len(str(paths)) > 2**19 and "1 added" in flows("ingest", *paths).out


def test_a_step_is_tried_again_after_a_fault_that_may_pass(server):
    faults = [OSError("the share hung")]

    def step():
        if faults:
            raise faults.pop()
        return "done"

    assert flow("retried")(lambda: PrefectRunner().step(step))() == "done"


@pytest.mark.parametrize(("rule", "zone"), [("JST-9", "Etc/GMT-9"), ("Europe/Oslo", "Europe/Oslo"), ("IST-5:30", None)])
def test_a_schedule_is_in_the_local_time_zone_or_is_refused(monkeypatch, rule, zone):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", rule)
        time.tzset()
        patch.setattr("flows.schedule.get_localzone_name", tzlocal.unix._get_localzone_name)  # without its cache
        with contextlib.nullcontext() if zone else pytest.raises(CutlineError, match="TZ=Asia/Tokyo"):
            assert read_cron("0 2 * * *").timezone == zone
    time.tzset()
