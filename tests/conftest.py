"""Real parts, set up once: a Prefect server, the demo's archive and a generated one."""

import contextlib
import gc
import io
import json
import os
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

SHARED = Path(__file__).parents[2] / "shared"
FLOW_COMMANDS = ("run", "ingest", "learn", "name", "keywords", "demo", "export")

# Before Prefect is imported, so that a developer's own server and archive are never touched.
for variable in [name for name in os.environ if name.startswith("PREFECT_") or name == "CUTLINE_ARCHIVE"]:
    del os.environ[variable]
PREFECT_HOME = tempfile.TemporaryDirectory(prefix="cutline-prefect-", ignore_cleanup_errors=True)
os.environ.update(PREFECT_HOME=PREFECT_HOME.name, PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL="CRITICAL")
os.environ.update(XDG_STATE_HOME=PREFECT_HOME.name, OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
if (SHARED / "models").exists():
    os.environ.setdefault("CUTLINE_MODELS", str(SHARED / "models"))

gc.set_threshold(50_000)  # with all these libraries loaded, each full collection is slow
settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def last_line(self):
        return self.out.splitlines()[-1]


def _without_prefect(patch):
    from prefect import Flow

    from flows.runner import PrefectRunner
    from tasks.runner import Runner

    for module in ("jobs", "export"):
        patch.setattr(f"cutline.{module}.flows_ready", lambda *_: contextlib.nullcontext())
    patch.setattr(Flow, "__call__", lambda flow, *arguments, **options: flow.fn(*arguments, **options))
    patch.setattr(PrefectRunner, "step", Runner.step)
    patch.setattr(PrefectRunner, "in_batches", Runner.in_batches)
    patch.setattr("flows.report.create_markdown_artifact", lambda *_, **__: None)


class Cutline:
    """The command, run in this process on one archive. A flow's steps are plain calls, unless `prefect` is set."""

    def __init__(self, folder, *, prefect=False):
        from storage.archive import Archive

        self.archive, self.prefect = Archive(folder), prefect

    def __call__(self, *arguments, code=0, stdin=b""):
        from cutline.__main__ import main

        out, err = io.StringIO(), io.StringIO()
        with pytest.MonkeyPatch.context() as patch, contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            if not self.prefect and arguments[0] in FLOW_COMMANDS:
                _without_prefect(patch)
            patch.setenv("CUTLINE_ARCHIVE", str(self.archive.folder))
            patch.setattr(sys, "argv", ["cutline", *map(str, arguments)])
            patch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
            with pytest.raises(SystemExit) as ended:
                main()
        result = Result(ended.value.code or 0, out.getvalue(), err.getvalue())
        assert result.code == code, result
        return result

    def error(self, *arguments, **options):
        return self(*arguments, code=1, **options).err

    def rows(self, query):
        return json.loads(self("sql", "--json", query).out)

    def values(self, query):
        return [next(iter(row.values())) for row in self.rows(query)]

    def decide(self, header, *rows):
        """Gives the action's id."""
        import studio

        return self("decide", studio.sheet("decisions.csv", header, *rows), "--editor", "desk").out.split()[-1]

    def copy_to(self, folder):
        return Cutline(shutil.copytree(self.archive.folder, folder))


@pytest.fixture(scope="session")
def server():
    from flows.server import credentials, prefect_server

    with prefect_server() as url, pytest.MonkeyPatch.context() as patch:
        patch.setenv("PREFECT_API_URL", url)
        patch.setenv("PREFECT_API_AUTH_STRING", credentials())
        yield url


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cutline(tmp_path):
    return Cutline(tmp_path / "archive")


@pytest.fixture
def flows(server, tmp_path):
    return Cutline(tmp_path / "archive", prefect=True)


@pytest.fixture(scope="session")
def demo_original(tmp_path_factory):
    """Made once, by whichever of pytest's workers asks first."""
    own = tmp_path_factory.getbasetemp()
    folder = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "demo"
    cutline, printed = Cutline(folder / "archive"), folder / "printed.json"
    with FileLock(folder.with_suffix(".lock")):
        if not printed.exists():
            printed.write_text(json.dumps(vars(cutline("demo"))))
    cutline.printed = Result(**json.loads(printed.read_text()))
    return cutline


@pytest.fixture
def demo(demo_original, tmp_path):
    return demo_original.copy_to(tmp_path / "demo")


@pytest.fixture(scope="session")
def generated_original(tmp_path_factory):
    from benchmarks import generated

    cutline = Cutline(tmp_path_factory.mktemp("generated") / "archive")
    cutline.truth = generated.add(cutline.archive, list(generated.photos(1500)))
    cutline("name", "--metric", "euclidean")
    return cutline


@pytest.fixture
def generated(generated_original, tmp_path):
    cutline = generated_original.copy_to(tmp_path / "generated")
    cutline.truth = generated_original.truth
    return cutline


@pytest.fixture(scope="session")
def shared():
    if not SHARED.exists():
        pytest.skip("the benchmark data is not beside this checkout")
    return SHARED / "data"


@pytest.fixture(scope="session")
def yunet():
    from tasks import models
    from tasks.faces.detectors import YuNet

    try:
        return YuNet()
    except models.ModelUnavailable as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def sface():
    from tasks import models

    try:
        return models.sface_model()
    except models.ModelUnavailable as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def encoder():
    from tasks import models

    try:
        models.encoder_file(models.ENCODER_WORDS)
    except models.ModelUnavailable as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def exiftool():
    return shutil.which("exiftool") or pytest.skip("ExifTool is not installed")


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        yield browser


@pytest.fixture
def page(browser, generated):
    from browsing import opened

    with opened(browser, generated) as page:
        yield page
