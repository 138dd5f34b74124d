"""What the whole archive says of a face: the index, corrections that spread, lookalikes and groups."""

from dataclasses import replace

import faiss
import numpy as np
import pytest
from sklearn.neighbors import NearestNeighbors
from test_naming import CROWD, LIKELY, named, names_now

from benchmarks import generated as drawn
from benchmarks.generated import Photo
from gmsl.naming.groups import groups
from gmsl.naming.neighbours import Neighbours, add_reverse_neighbours
from gmsl.naming.strangers import Strangers
from storage.archive import Archive, index
from storage.archive.commit import create
from storage.desk import queue
from storage.subjects import photo_batches

ANN, TOM = "Ann Weller", "Tom Reyes"
PORTRAITS = [([1], [ANN])] * 5


def face(photo, n=0):
    return f"{photo:014}{n:02}"


def test_a_face_that_is_surely_someone_else_does_not_take_the_captions_name(cutline):
    names = named(cutline, ([1], [TOM]), ([1, 2], ["Jo Berg"]), *PORTRAITS, options=LIKELY)
    assert names[:3] == [[None], [None, "Jo Berg"], [ANN]]
    doubted = cutline.rows(f"SELECT face_id, mention, person FROM doubted_captions WHERE face_id < '{face(9)}'")
    assert doubted == [{"face_id": face(0), "mention": TOM, "person": ANN}]


def test_a_guard_who_recurs_under_other_captions_is_passed_over(cutline):
    people = [ANN, TOM, "Jo Berg", "Ida Brandt"]
    guarded = (([9, n + 1], [name]) for n, name in enumerate(people))
    assert named(cutline, *guarded, options=LIKELY) == [[None, name] for name in people]


@pytest.mark.parametrize("action", [("name", TOM), ("reject", ANN)])
def test_one_correction_swaps_a_couple_however_many_photos_agree(cutline, action):
    batch, _ = drawn.batch([Photo(n, [1, 2], [ANN, TOM]) for n in range(40)])
    for delivery in batch.deliveries:
        first, second = delivery.mentions
        delivery.mentions[:] = replace(first, pictured=0.99, place=1), replace(second, pictured=0.99)
    photo_batches.add(create(cutline.archive), batch, drawn.models())
    cutline("name")
    assert names_now(cutline) == [[ANN, TOM]] * 40
    cutline.decide("face_id action name", (face(3), *action))
    cutline("name")
    assert names_now(cutline) == [[TOM, ANN]] * 40


def test_a_couple_is_no_surer_than_one_photo_of_them(cutline):
    sure = "SELECT confidence FROM named_faces WHERE photo_id = repeat('0', 20) ORDER BY x"
    drawn.add(cutline.archive, [Photo(0, [1, 2], [ANN, TOM])])
    cutline("name", "--min-confidence", 0)
    alone = np.array(cutline.values(sure))
    drawn.add(cutline.archive, [Photo(n, [1, 2], [ANN, TOM]) for n in range(1, 30)])
    cutline("name", "--min-confidence", 0)
    assert len(alone) == 2 and (cutline.values(sure) <= alone + 1e-3).all()


def test_a_lookalike_is_a_question_until_an_editor_answers(cutline):
    assert named(cutline, ([1], []), ([1], []), *PORTRAITS)[:2] == [[None], [None]]
    asked = f"SELECT face_id FROM lookalikes WHERE person = '{ANN}' AND confidence > 0.9 ORDER BY 1"
    assert cutline.values(asked) == [face(0), face(1)]
    cutline.decide("action face_id name", ("reject", face(0), ANN), ("name", face(1), ANN))
    assert cutline.values(asked) == []
    cutline("name")
    assert cutline.values(asked) == [] and names_now(cutline)[:2] == [[None], [ANN]]


def test_groups_hold_one_person_and_one_face_of_a_photo(cutline):
    drawn.add(cutline.archive, [*CROWD, Photo(0, [1, 1], []), *(Photo(n, [1, 2], []) for n in range(1, 4))])
    cutline("name")
    found = [set(group.faces) for group in queue.groups(cutline.archive, 99)]
    assert {face(n, 1) for n in (1, 2, 3)} in found and {face(n) for n in (1, 2, 3)} <= set().union(*found)
    assert not any({face(0), face(0, 1)} <= group for group in found)


@pytest.mark.parametrize(("crowd", "count"), [(0.5, 1), (0.4, 2)])
def test_a_group_is_tighter_where_faces_are_crowded(crowd, count):
    vectors = np.array([[1, 0], [np.cos(0.3), np.sin(0.3)]])
    strangers = Strangers(centre=np.log(0.6), spread=0.1)
    neighbours = Neighbours(np.array([[1], [0]]), strangers.closeness(np.full((2, 1), 0.3), crowd))
    assert len(set(groups(neighbours, vectors, strangers, np.full(2, crowd), np.arange(2)))) == count


@pytest.mark.parametrize("exact_up_to", [10_000, 100])
def test_the_index_grows_and_is_built_again(tmp_path, monkeypatch, exact_up_to):
    def nearest():
        searcher = index.of_faces(archive)
        own = np.flatnonzero(searcher.keys() == 0)
        return index.face_ids_of(searcher.keys()[searcher.nearest(searcher.vectors(own), 2)[0][0]]).to_pylist()

    monkeypatch.setattr(index, "EXACT_UP_TO", exact_up_to)
    drawn.add(archive := Archive(tmp_path), [Photo(0, [1], []), *CROWD])
    assert nearest()[0] == face(0)
    [file] = (tmp_path / "index").iterdir()
    written = file.read_bytes()
    drawn.add(archive, [Photo(1, [1], [])])
    assert nearest() == [face(0), face(1)]
    assert (file.read_bytes() == written) == (exact_up_to == 100)  # a large index is not written again for a few faces
    file.write_bytes(written[:100])
    assert nearest() == [face(0), face(1)]


def test_forget_reaches_the_index_and_the_lookalikes(cutline):
    named(cutline, ([1], []), *PORTRAITS)
    assert (cutline.archive.folder / "index").exists()
    cutline("forget", ANN, "--yes")
    assert not (cutline.archive.folder / "index").exists()
    assert cutline.rows(f"FROM _stored_lookalikes WHERE face_id = '{face(0)}'") == []


def test_an_answer_on_a_blurred_face_does_not_name_other_blurs(cutline):
    """The drawn person 9 stands for what an embedder makes of any blur."""
    batch, _ = drawn.batch([*CROWD, *(Photo(n, [9, 1], [ANN]) for n in range(1, 6)), Photo(0, [9], [ANN])])
    blurs = {face(n) for n in range(6)}
    batch.faces = [replace(f, score=0.66) if f.face_id in blurs else f for f in batch.faces]
    photo_batches.add(create(cutline.archive), batch, drawn.models())
    cutline.decide("face_id name", (face(0), ANN))
    cutline("name")
    assert names_now(cutline)[:6] == [[ANN], *[[None, ANN]] * 5]


@pytest.mark.slow
def test_an_answer_under_one_spelling_does_not_count_against_another(cutline):
    named(cutline, ([1], ["The Boss", ANN]), *PORTRAITS)
    cutline.decide("face_id name", (face(0), "The Boss"))
    cutline("name")
    assert names_now(cutline)[1:6] == [[ANN]] * 5


def test_the_only_face_is_not_a_well_known_person_whom_it_does_not_resemble(cutline):
    named(cutline, ([2], [ANN]), *PORTRAITS * 8)
    assert cutline.values(f"SELECT confidence < 0.5 FROM suggested_names WHERE face_id = '{face(0)}'") == [True]


def test_a_likeness_that_the_caption_describes_is_only_suggested(cutline):
    batch, _ = drawn.batch(CROWD + [drawn.Photo(n, [1], [ANN]) for n in range(20)])
    for n, delivery in enumerate(batch.deliveries[len(CROWD) :]):
        delivery.mentions[0] = replace(delivery.mentions[0], pictured=0.99 if n else 0.3)
    photo_batches.add(create(cutline.archive), batch, drawn.models())
    cutline("name")
    assert cutline.values(f"SELECT path FROM suggested_names WHERE person = '{ANN}'") == ["/generated/0.jpg"]


def test_one_correction_turns_a_real_couple_around(cutline, shared, yunet):
    cutline("run", shared / "troubles" / "always_together")
    cutline("name", "--min-confidence", 0)
    who = "SELECT person FROM named_faces ORDER BY path, x"
    before = cutline.values(who)
    left, right = cutline.rows("SELECT face_id, person FROM named_faces WHERE path LIKE '%/3.jpg' ORDER BY x")
    cutline.decide("face_id name", (left["face_id"], right["person"]))
    cutline("name", *LIKELY)
    other = {left["person"]: right["person"], right["person"]: left["person"]}
    assert len(before) == 20 and cutline.values(who) == [other[person] for person in before]


def test_a_face_gets_the_neighbour_that_found_it():
    found = np.array([[7, 9], [9, 8], [8, -1]], np.int32)
    distance = np.array([[0.1, 0.8], [0.6, 0.7], [0.5, 2]], np.float32)
    add_reverse_neighbours(np.array([3, 7, 9]), found, distance)
    assert found.tolist() == [[7, 9], [3, 9], [8, 7]]
    assert distance == pytest.approx(np.array([[0.1, 0.8], [0.1, 0.6], [0.5, 0.6]]))


def test_reverse_neighbours_add_nothing_to_an_exact_search():
    points = np.random.default_rng(0).normal(size=(200, 8))
    distance, found = NearestNeighbors(n_neighbors=5).fit(points).kneighbors()
    completed = found.copy()
    add_reverse_neighbours(np.arange(200), completed, distance)
    assert (completed == found).all()


def test_an_index_that_searches_fewer_cells_is_built_again(tmp_path, monkeypatch):
    monkeypatch.setattr(index, "EXACT_UP_TO", 100)
    drawn.add(archive := Archive(tmp_path), CROWD)
    with monkeypatch.context() as earlier:
        earlier.setattr(index, "PROBES", 16)
        index.of_faces(archive)
    index.of_faces(archive)
    [file] = (tmp_path / "index").iterdir()
    rebuilt = faiss.read_index(str(file))
    assert faiss.extract_index_ivf(rebuilt).nprobe == index.PROBES
