"""What releases promise: ids that never change, old archives that open, and SQL that stays in storage/."""

import ast
import json
import re
import shutil
from pathlib import Path

import pytest
from conftest import Cutline

from storage import ids, views
from storage.disk.catalogue import Catalogue
from storage.disk.schema import FORMAT
from tasks.choices import MIN_CONFIDENCE

ROOT = Path(__file__).parents[1]


def test_ids_are_those_that_archives_hold():
    assert ids.name_id("Ann Weller") == ids.name_id("ANN  WELLER.") == "16bba6c4093cca"
    assert ids.name_id("José O’Núñez-Weiß Jr.") == ids.name_id("jose onunez weiss jr") == "4771a2813a662e"
    assert ids.name_id("Ann Weller", "Q1") == "875e45db0a7e45"
    assert ids.name_id("李") == "80ab200de6ed72"
    assert ids.face_id("108cdc709e3183e0e77e", "yunet", 1, 2, 30, 40) == "f48831613dc47152"
    assert ids.photo_id(48, 32, 1, [b"a", b"b"]) == "586fa43d87c1b0386019"


@pytest.fixture(params=["format-1", "format-2"])
def written(request):
    """A folder with an archive that an earlier release wrote, as its `write.sh` does, and that release's views."""
    return ROOT / "tests" / request.param


@pytest.fixture
def released(written, tmp_path):
    return Cutline(shutil.copytree(written / "archive", tmp_path / "archive"))


def test_an_earlier_archive_has_the_same_views(released, written):
    expected = json.loads((written / "views.json").read_text(encoding="utf-8"))
    assert len(expected) >= 13 and len({row["kind"] for row in expected["decisions"]}) == 8
    for view, rows in expected.items():
        columns = ", ".join(f'"{column}"' for column in rows[0]) if rows else "*"
        found = released.rows(f"SET TimeZone = 'UTC'; SELECT {columns} FROM {view}")
        assert sorted(found, key=json.dumps) == sorted(rows, key=json.dumps), view
    released("check")


def test_a_night_on_an_earlier_archive_loses_nothing(released, encoder):
    kept = ["FROM named_faces WHERE origin = 'editor'", "FROM decisions", "SELECT face_id, x FROM faces", "FROM people"]
    before = [released.rows(f"{query} ORDER BY ALL") for query in kept]
    Path("wire").mkdir()
    assert "(run-3)" in released("run", "wire").out
    assert [released.rows(f"{query} ORDER BY ALL") for query in kept] == before
    assert released.archive.catalogue().format == FORMAT
    assert released.values("SELECT min_confidence FROM runs WHERE is_current") == [MIN_CONFIDENCE]
    released("check")


@pytest.mark.parametrize("package", ["cutline", "flows", "tasks", "gmsl", "benchmarks"])
def test_only_storage_names_a_private_view(package):
    private = [name for name in views.stored(Catalogue(), None) | views.derived() if name.startswith("_")]
    naming = re.compile(rf"\b(?:FROM|JOIN) (?:{'|'.join(private)})\b|\b_stored_", re.IGNORECASE)
    texts = [
        (path.name, node.value)
        for path in (ROOT / package).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    ]
    assert naming.search("FROM _photos") and [(name, text) for name, text in texts if naming.search(text)] == []


def test_an_earlier_archive_keeps_the_folder_that_it_exports_to_before_any_other_write(released):
    released("export", "changes", "outbox")
    released.decide("name", ("Ida Brandt",))
    assert "No name has changed" in released("export", "changes", "outbox").out
