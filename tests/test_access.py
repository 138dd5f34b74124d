"""Only the owner gets in."""

import os
import stat
from pathlib import Path

import httpx
import pytest
import studio
from fastapi.testclient import TestClient

from benchmarks import generated
from cutline.review.app import create_app
from cutline.review.guard import Proxy
from storage.archive.commit import commit

HOME = "http://127.0.0.1"


def modes(folder):
    return {stat.S_IMODE(path.stat().st_mode) for path in [folder, *folder.rglob("*")]}


def test_a_new_archive_is_its_owners_alone_and_is_announced(cutline):
    assert "Created a new archive" in cutline("run", studio.photo("a.jpg", 1), "--export-changes", "out").err
    assert modes(cutline.archive.folder) == {0o700, 0o600}
    assert "Created" not in cutline("ingest", "a.jpg").err


def test_an_open_archive_is_closed_once_and_can_then_be_shared(cutline, caplog):
    generated.add(cutline.archive, [generated.Photo(0, [1], ["Ann Weller"])])
    folder = cutline.archive.folder
    os.system(f"chmod -R go+rX {folder}")
    with commit(cutline.archive) as change:
        change.set(archive_id=None)  # as an earlier release left it
    assert modes(folder) == {0o700, 0o600}
    os.system(f"chmod -R g+rwX {folder}")
    cutline.decide("name", ("Tom Reyes",))
    assert modes(folder) == {0o770, 0o660}


@pytest.mark.parametrize("command", [["decide", "fix.csv"], ["export", "changes", "out"], ["name"], ["status"]])
def test_no_other_command_creates_an_archive(cutline, command):
    studio.sheet("fix.csv", "name", ("Ann Weller",))
    assert "There is no archive" in cutline.error(*command)
    assert not cutline.archive.folder.exists()


def test_the_review_page_needs_its_secret(generated_original):
    client = TestClient(create_app(generated_original.archive, "secret", "desk"), base_url=HOME)
    assert client.post("/decisions", json={"kind": "unskip"}, headers={"Origin": HOME}).status_code == 401
    assert [client.get(address).status_code for address in ("/history", "/history?token=wrong")] == [401, 401]
    assert client.get("/history?q=ann&token=secret").url == f"{HOME}/history?q=ann"
    assert client.post("/decisions", json={"kind": "unskip"}, headers={"Origin": HOME}).status_code == 200


def test_only_the_proxy_can_name_an_editor(generated_original):
    app = create_app(generated_original.archive, "secret", proxy=Proxy(HOME, "X-Editor"))
    client = TestClient(app, base_url=HOME, headers={"X-Editor": "ann"})
    assert client.get("/history?token=secret").status_code == 401
    assert client.get("/history", headers={"Authorization": "Bearer secret"}).status_code == 200


def test_the_prefect_server_needs_its_password_and_answers_no_other_site(server):
    def asked(auth=tuple(os.environ["PREFECT_API_AUTH_STRING"].split(":")), **headers):  # noqa: B008
        return httpx.post(
            f"{server}/flows/filter", headers=headers, auth=auth, trust_env=False, timeout=120
        ).status_code

    assert (asked(), asked(Origin=server.removesuffix("/api")), asked(auth=None)) == (200, 200, 401)
    assert (asked(Origin="http://news.example"), asked(Host="news.example")) == (403, 403)
    assert not Path(os.environ["PREFECT_HOME"], "prefect.db").stat().st_mode & 0o077
