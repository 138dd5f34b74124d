"""What editors decided of an older reader's spellings outlasts the newer reader."""

from dataclasses import replace

import pytest
import studio

from benchmarks import generated as drawn
from storage.archive.commit import create
from storage.subjects import photo_batches

pytestmark = pytest.mark.usefixtures("encoder")
CAPTION = "Will Brenner of France waves to the crowd."
PEOPLE = "SELECT mention || ' = ' || person FROM mentions"


@pytest.fixture(params=["Brenner", pytest.param("Will Brenner of France", marks=pytest.mark.slow)])
def old(request, cutline):
    """The spelling, cut too narrow or too wide, that a reader without an id stored."""
    batch, _ = drawn.batch([drawn.Photo(0, [1], [request.param])])
    batch.deliveries[:] = [replace(batch.deliveries[0], caption=CAPTION, names=[])]
    photo_batches.add(create(cutline.archive), batch, drawn.models())
    cutline("name")
    return request.param


def night(cutline):
    return cutline("run", studio.blank("wire/a.jpg").parent)


def test_a_night_reads_again_once(cutline, old):
    assert "Reading captions again" in night(cutline).err
    assert cutline.values("SELECT person FROM named_faces") == ["Will Brenner"]
    assert "Reading captions again" not in night(cutline).err


@pytest.mark.slow
@pytest.mark.parametrize("action", ["alias", "rename"])
def test_an_alias_or_a_rename_holds_until_it_is_undone(cutline, old, action):
    decided = cutline.decide("action from name", (action, old, "William Brenner"))
    night(cutline)
    assert cutline.values("SELECT person FROM named_faces") == ["William Brenner"]
    cutline("decide", "--undo", decided)
    cutline("reparse")
    assert cutline.values(PEOPLE) == ["Will Brenner = Will Brenner"]


def test_a_rejection_holds(cutline, old):
    cutline.decide("action face_id name", ("reject", "0" * 16, old))
    night(cutline)
    assert cutline.values("SELECT mention FROM mentions") == ["Will Brenner"] and cutline.rows("FROM named_faces") == []


@pytest.mark.slow
def test_not_a_person_holds_until_it_is_undone(cutline, old):
    decided = cutline.decide("action name", ("not a person", old))
    assert cutline.rows("FROM mentions") == cutline.rows("FROM named_faces") == []
    night(cutline)
    assert cutline.rows("FROM mentions") == cutline.rows("FROM named_faces") == []
    cutline("decide", "--undo", decided)
    assert cutline.values(PEOPLE) == ["Will Brenner = Will Brenner"]


def test_an_erased_name_stays_erased(cutline, old):
    cutline("forget", old, "--yes")
    night(cutline)
    assert cutline.rows("FROM mentions") == []
