"""Real processes, killed in the middle of their work."""

import contextlib
import re
import threading

import pytest
import studio
from conftest import Cutline
from processes import eventually, free_port, has_ended, listening, running
from test_models import tiny_embedder

from tasks import workers
from tasks.naming.solve import solve

PHOTOS = 40
CONTENT = """SELECT path, caption, face_id, x, y, w, h, vector FROM files
LEFT JOIN faces USING (photo_id) LEFT JOIN _stored_vectors USING (face_id) ORDER BY ALL"""


@pytest.fixture(scope="module")
def undisturbed(server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    for n in range(PHOTOS):
        studio.photo(folder / f"wire/{n}.jpg", n % 32, shot=1 + n // 32)
    cutline = Cutline(folder / "archive")
    cutline.wire = folder / "wire"
    cutline("ingest", cutline.wire)
    return cutline


def stored(cutline):
    return cutline.archive.catalogue().rows("pictures") if cutline.archive.exists() else 0


@pytest.mark.parametrize("kills", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_a_killed_ingest_resumes_to_the_same_archive(cutline, undisturbed, kills):
    for _ in range(kills):
        before = stored(cutline)
        with running("cutline", "run", undisturbed.wire) as process:
            eventually(lambda before=before: stored(cutline) > before, pause=0.005)
            process.kill()
        assert stored(cutline) < PHOTOS
        cutline("check")
    done = stored(cutline)
    assert f"{PHOTOS - done} added + {done} known" in cutline("ingest", undisturbed.wire).out
    assert cutline.rows(CONTENT) == undisturbed.rows(CONTENT)


@pytest.mark.slow
def test_a_redetection_resumes_and_shows_the_old_faces_till_it_ends(undisturbed, tmp_path):
    cutline, redetect = undisturbed.copy_to(tmp_path / "archive"), ("ingest", "--redetect", "--embedder", "tiny.onnx")
    tiny_embedder("tiny.onnx")
    with running("cutline", *redetect) as process:
        eventually(lambda: any(file.tag for file in cutline.archive.catalogue().files), pause=0.005)
        process.kill()
    assert cutline.rows(CONTENT) == undisturbed.rows(CONTENT)
    assert int(re.findall(r"\d+/(\d+)", cutline(*redetect).err)[-1]) < PHOTOS
    assert cutline.rows("FROM faces ORDER BY ALL") == undisturbed.rows("FROM faces ORDER BY ALL")
    assert cutline.rows(CONTENT) != undisturbed.rows(CONTENT)
    cutline("check")


@contextlib.contextmanager
def dask_cluster():
    """Gives the scheduler's address, and the process of one of its two workers."""
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    worker = "dask", "worker", address, "--nthreads", 1, "--no-nanny", *local
    with running("dask", "scheduler", "--port", port, *local) as scheduler, running(*worker) as one, running(*worker):
        eventually(lambda: listening(port) and scheduler.log.read_text().count("Register worker") == 2)
        yield address, one


@pytest.mark.slow
def test_an_ingest_on_dask_loses_nothing_with_a_worker(cutline, undisturbed):
    with (
        dask_cluster() as (address, worker),
        running("cutline", "ingest", undisturbed.wire, "--dask", address) as ingest,
    ):
        eventually(lambda: stored(cutline) or has_ended(ingest), pause=0.005)
        worker.kill()
        assert 0 < stored(cutline) < PHOTOS
        assert ingest.wait(180) == 0
    assert cutline.rows(CONTENT) == undisturbed.rows(CONTENT)


def test_naming_on_dask_gives_a_local_runs_names_though_a_worker_dies(generated, monkeypatch):
    monkeypatch.setattr(workers, "SHARD_SIZE", 2000)
    monkeypatch.setattr(workers, "SMALL", 1000)
    with dask_cluster() as (address, worker):

        def kill_then_solve(*arguments):
            threading.Timer(0.3, worker.kill).start()
            return solve(*arguments)

        monkeypatch.setattr("tasks.naming.name.solve", kill_then_solve)
        generated("name", "--dask", address)
        assert has_ended(worker)
    local, on_dask = (
        generated.rows(f"SELECT * EXCLUDE (run_id) FROM assignments WHERE run_id = '{run}' ORDER BY face_id")
        for run in ("run-1", "run-2")
    )
    assert local == on_dask and len(local) > 500


@pytest.mark.slow
@pytest.mark.parametrize("killed", [False, True])
def test_the_temporary_server_ends_with_its_command(killed, tmp_path_factory):
    home = tmp_path_factory.getbasetemp() / "temporary-prefect"
    with running("cutline", "ingest", studio.blank("a.jpg"), PREFECT_API_URL=None, PREFECT_HOME=home) as process:
        [server] = eventually(lambda: [p for p in process.children() if "flows.serving" in p.cmdline()])
        if killed:
            process.kill()
        process.wait(180)
        eventually(lambda: has_ended(server), seconds=30)
    assert killed or process.log.read_text().splitlines()[-1].startswith("1 photos seen")
