"""Commits, snapshots, locks and views."""

import errno
import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import duckdb
import pyarrow.parquet as pq
import pytest
from conftest import Cutline

from benchmarks import generated
from storage import views
from storage.archive import Archive, commit, database, maintenance
from storage.archive.check import faults
from storage.disk import atomic, schema
from storage.errors import CutlineError

PHOTOS = list(generated.photos(400))
WHOLE = "SELECT (SELECT count(*) FROM photos) AS photos, (SELECT count(DISTINCT photo_id) FROM faces) AS with_faces"


@pytest.fixture
def archive(tmp_path):
    generated.add(archive := Archive(tmp_path / "it's [an], archive=1"), PHOTOS[:10])
    return archive


def stock_client(folder, *, from_inside):
    db = duckdb.connect()
    os.chdir(folder) if from_inside else db.execute("SET VARIABLE cutline_archive = ?", [str(folder)])
    return db.execute((folder / "views.sql").read_text())


@pytest.mark.parametrize("from_inside", [pytest.param(True, marks=pytest.mark.slow), False])
def test_a_stock_client_has_the_same_views_of_a_moved_archive(demo, from_inside):
    db = stock_client(demo.archive.folder, from_inside=from_inside)
    for view in views.public():
        assert db.sql(f"SELECT count(*) FROM {view}").fetchall()[0][0] == len(demo.rows(f"FROM {view}"))
    assert len(demo.rows("FROM named_faces")) > 100


def test_a_stock_client_may_still_set_the_search_path(generated_original):
    db, folder = duckdb.connect(), generated_original.archive.folder
    db.execute("SET file_search_path = ?", [str(folder)]).execute((folder / "views.sql").read_text())
    assert db.sql("SELECT count(*) FROM faces").fetchall() == [(len(generated_original.truth),)]


def test_a_commit_flushes_the_drive_where_fsync_does_not(archive, monkeypatch):
    calls = []
    monkeypatch.setattr(atomic.fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(atomic.fcntl, "fcntl", lambda descriptor, command: calls.append(command))
    generated.add(archive, PHOTOS[10:11])
    assert set(calls) == {51}


@pytest.mark.slow
def test_an_empty_archive_has_typed_empty_views(demo, tmp_path):
    empty = commit.create(Archive(tmp_path / "empty"))
    db, full = (stock_client(archive.folder, from_inside=False) for archive in (empty, demo.archive))
    for view in views.public():
        assert db.sql(f"FROM {view}").fetchall() == Cutline(tmp_path / "absent").rows(f"FROM {view}") == []
        assert db.sql(f"DESCRIBE {view}").fetchall() == full.sql(f"DESCRIBE {view}").fetchall()


def test_no_file_holds_the_archives_own_path(demo_original):
    folder = demo_original.archive.folder
    texts = [(folder / name).read_text() for name in ("catalogue.json", "views.sql")]
    texts += [str(pq.read_table(path).to_pylist()) for path in folder.rglob("*.parquet")]
    assert len(texts) > 8 and not any(str(folder) in text for text in texts)


def test_a_column_can_be_added_without_a_migration(archive, monkeypatch):
    monkeypatch.setitem(schema.TABLES["faces"], "blur", "FLOAT")
    assert set(archive.values("SELECT blur FROM _stored_faces")) == {None}


def test_a_failure_at_each_step_of_a_commit_leaves_a_whole_snapshot(archive, monkeypatch):
    steps = [(os, "fsync"), (pq.ParquetWriter, "write_table"), (Path, "write_text"), (Path, "replace")]
    seen = set()
    for failing in count():
        copy, calls = Cutline(archive.folder).copy_to(Path(f"copy {failing}")).archive, count()

        def guarded(real, failing=failing, calls=calls):
            def step(*arguments, **options):
                if next(calls) == failing:
                    raise OSError(errno.ENOSPC, "No space left on device")
                return real(*arguments, **options)

            return step

        with monkeypatch.context() as patch:
            for owner, name in steps:
                patch.setattr(owner, name, guarded(getattr(owner, name)))
            try:
                generated.add(copy, PHOTOS[10:20])
                break
            except CutlineError as error:
                assert "No space left" in str(error) and "make room" in str(error)
        assert faults(copy) == []
        assert len(set(stock_client(copy.folder, from_inside=False).sql(WHOLE).fetchall()[0])) == 1
        assert len(list(copy.folder.rglob("*.parquet"))) == len(copy.catalogue().files)
        seen.add(tuple(copy.table(WHOLE).to_pylist()[0].values()))
    assert failing > 15 and seen == {(10, 10), (20, 20)}


def test_queries_during_commits_and_compaction_see_whole_snapshots(archive):
    done, counts = threading.Event(), []

    def query():
        while not done.is_set():
            counts.append(tuple(archive.table(WHOLE).to_pylist()[0].values()))

    with ThreadPoolExecutor(1) as pool:
        reader = pool.submit(query)
        for start in range(10, 200, 5):
            generated.add(archive, PHOTOS[start : start + 5])
            maintenance.compact(archive, fan_in=3)
            maintenance.delete_unused_files(archive)
        done.set()
        reader.result()
    assert len(set(counts)) > 3 and all(photos == with_faces for photos, with_faces in counts)
    assert len(archive.catalogue().files_of("faces")) < 8 and faults(archive) == []


def test_compaction_does_not_give_a_damaged_file_a_new_checksum(archive):
    generated.add(archive, PHOTOS[10:20])
    name = archive.catalogue().files_of("deep")[0].name
    data = (archive.folder / name).read_bytes()
    (archive.folder / name).write_bytes(data[:500] + b"rot" + data[503:])  # among the features, which still read
    with pytest.raises(CutlineError, match=f"{name} is damaged"):
        maintenance.compact(archive, fan_in=2)
    assert name in faults(archive)[0]


def test_retired_files_get_a_day_and_a_killed_writers_files_none(archive, monkeypatch):
    generated.add(archive, PHOTOS[10:20])
    maintenance.compact(archive, fan_in=2)
    (archive.folder / "data/pictures/0123456789abcdef.parquet").write_bytes(b"half")
    maintenance.delete_unused_files(archive)
    assert len(list(archive.folder.glob("data/pictures/*"))) == 3
    monkeypatch.setattr(maintenance, "GRACE_SECONDS", 0)
    maintenance.delete_unused_files(archive)
    assert len(list(archive.folder.glob("data/pictures/*"))) == 1


def test_a_reader_tries_again_when_its_files_are_deleted(archive):
    attempts = count()

    def attempt():
        db = archive.connect()
        if next(attempts) == 0:
            with commit.commit(archive) as change:
                change.edit("faces", "photo_id <> '00000000000000000000'")
                change.urgent = True
            maintenance.delete_unused_files(archive)
        return db.sql("SELECT count(DISTINCT photo_id) FROM faces").fetchall()[0]

    assert archive.read(attempt) == (1,) and next(attempts) == 2


def test_a_second_job_is_told_who_holds_the_lock(archive):
    with archive.job("nightly"):
        command = [sys.executable, "-m", "cutline", "reparse", "--archive", archive.folder]
        second = subprocess.run(command, capture_output=True, text=True)
    assert second.returncode == 1 and f"held by `nightly` (process {os.getpid()}" in second.stderr


def test_a_newer_format_is_refused_by_name(archive):
    (archive.folder / "catalogue.json").write_text(json.dumps({"format": 99}))
    for command in (["sql", "FROM photos"], ["run", "."], ["check"]):
        assert "format 99" in Cutline(archive.folder).error(*command)


def test_a_lost_catalogue_is_never_taken_for_an_empty_archive(archive):
    (archive.folder / "catalogue.json").unlink()
    assert "Restore it" in Cutline(archive.folder).error("run", ".")


def test_check_says_what_is_damaged(archive):
    cutline = Cutline(archive.folder)
    assert "sound" in cutline("check").out
    with commit.commit(archive) as change:
        change.retire(lambda file: file.table == "pictures")
    assert "photo_id that is not in pictures" in cutline("check", code=1).out
    faces, deep = (archive.catalogue().files_of(table)[0].name for table in ("faces", "deep"))
    (archive.folder / faces).write_bytes(b"rot")
    (archive.folder / deep).unlink()
    report = cutline("check", code=1).out
    assert f"{faces} is damaged" in report and f"{deep} is missing" in report
    assert "cutline check" in cutline.error("sql", "FROM faces")


def test_of_two_writers_who_replace_the_same_file_the_second_is_refused(archive):
    first, second = archive.values("SELECT face_id FROM faces ORDER BY 1 LIMIT 2")
    before = set(archive.values("SELECT face_id FROM faces"))
    with pytest.raises(CutlineError, match="Another writer"), commit.commit(archive) as slower:
        slower.edit("faces", f"face_id = '{second}'")
        with commit.commit(archive) as quicker:
            quicker.edit("faces", f"face_id = '{first}'")
    assert sorted(archive.values("SELECT face_id FROM faces")) == sorted(before - {first})
    assert not any(path.exists() for path in slower.written)


def test_a_limit_does_not_multiply_the_plan_of_views_that_are_not_cached(archive):
    cutline = Cutline(archive.folder)
    cutline("name")
    cutline.decide("face_id name", (archive.values("SELECT face_id FROM faces")[0], "Ann Weller"))

    def joins(query):
        with database() as db:
            return db.sql(f"EXPLAIN (FORMAT json) {archive.views().compiled(query)}").fetchall()[0][1].count("_JOIN")

    assert 10 < joins("FROM named_faces ORDER BY x LIMIT 5") < 1.5 * joins("FROM named_faces")
