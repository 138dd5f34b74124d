"""One person has one identity, whatever the spelling, and whatever earlier runs there were."""

import random

import pytest
from test_naming import CROWD

from benchmarks import generated as drawn
from benchmarks.generated import Photo
from cutline.review.actions import apply
from cutline.review.protocol import Action, Question
from storage.archive.commit import commit
from storage.archive.snapshot import ReviewArchive
from storage.errors import CutlineError
from storage.ids import name_id
from storage.subjects import decisions
from tasks.desk.directory import Directory
from tasks.naming.job import make_nightly_run
from tasks.runner import Runner

ANN, TOM = "Ann Weller", "Tom Reyes"


def face(photo, n=0):
    return f"{photo:014}{n:02}"


def archive_of(cutline, *portraits, crowd=CROWD[:60]):
    """Each is how many photos, the drawn person in them (None for no face), and their captions' name."""
    each = [([] if person is None else [person], [name]) for count, person, name in portraits for _ in range(count)]
    drawn.add(cutline.archive, crowd + [Photo(n, *photo) for n, photo in enumerate(each)])
    run(cutline)


def run(cutline):
    make_nightly_run(cutline.archive, Runner(), full=True)


def act(cutline, kind, **fields):
    return apply(Action(kind=kind, **fields), ReviewArchive(cutline.archive), "desk").action_id


def faces_by_person(cutline):
    query = f"SELECT person, count(*) AS faces FROM named_faces WHERE face_id < '{face(1000)}' GROUP BY person_id, 1"
    return sorted(tuple(row.values()) for row in cutline.rows(query))


@pytest.mark.parametrize(
    ("usual", "other"),
    [
        ("Lionel Marsh", "Leo Marsh"),
        ("Mahendra Singh Dorai", "MS Dorai"),
        ("Mohammad Amir", "Mohammad Aamer"),
        ("Cancan Ren", "Ren Cancan"),
        ("Mary Kom", "Chungneijang Mery Kom Hmangte"),
        ("Søren Łukasz", "Soren Lukasz"),
    ],
)
def test_spellings_are_joined_where_the_faces_agree_also_in_photos_without_faces(cutline, usual, other):
    archive_of(cutline, (6, 1, usual), (2, 1, other), (1, None, other))
    assert faces_by_person(cutline) == [(usual, 8)]
    assert cutline.values(f"SELECT DISTINCT person FROM mentions WHERE mention = '{other}'") == [usual]


@pytest.mark.parametrize(("one", "other", "face_of_other"), [("Leo Marsh", "Lena Marsh", 2), (TOM, f"{TOM} Jr", 1)])
def test_different_people_are_neither_joined_nor_listed(cutline, one, other, face_of_other):
    archive_of(cutline, (6, 1, one), (4, face_of_other, other))
    assert cutline.values(f"SELECT count(DISTINCT person_id) FROM mentions WHERE mention IN ('{one}', '{other}')") == [
        2
    ]
    assert cutline.rows(f"FROM possible_duplicates WHERE person = '{one}'") == []


@pytest.mark.slow
@pytest.mark.parametrize(("answer", "people"), [("merge", 1), ("keep_apart", 2)])
def test_a_possible_duplicate_is_asked_about_once(cutline, answer, people):
    archive_of(cutline, (4, 1, "Steve Smith"), (1, None, "Steven Smith"))
    listed = "SELECT person || ', ' || other FROM possible_duplicates WHERE person LIKE 'Stev%'"
    assert cutline.values(listed) == ["Steve Smith, Steven Smith"]
    cutline.decide("action from name", (answer, "Steven Smith", "Steve Smith"))
    assert cutline.values(listed) == []
    drawn.add(cutline.archive, [Photo(50, [1], ["Steven Smith"])])
    run(cutline)
    assert cutline.values(listed) == [] and len(cutline.rows("FROM people WHERE person LIKE 'Stev%'")) == people


@pytest.mark.slow
def test_a_known_spelling_means_the_known_person(cutline):
    archive_of(cutline, (6, 1, ANN), (1, 1, "Ann Marie Weller"), (4, 2, TOM), (1, 1, "Jo Berg"))
    cutline.decide("face_id name", (face(11), "Ann Marie Weller"))
    run(cutline)
    assert faces_by_person(cutline) == [(ANN, 8), (TOM, 4)]
    with pytest.raises(Question, match=f"means {ANN} already"):
        act(cutline, "rename", person_id=name_id(TOM), name="Ann Marie Weller")


@pytest.mark.slow
def test_a_new_spelling_does_not_take_over_a_well_known_person(cutline):
    archive_of(cutline, (6, 1, ANN), (1, 1, "Jo Berg"))
    cutline.decide("face_id name", (face(6), "Ann M. Weller"))
    run(cutline)
    assert faces_by_person(cutline) == [("Ann M. Weller", 1), (ANN, 6)]
    assert cutline.values(f"SELECT other FROM possible_duplicates WHERE person = '{ANN}'") == ["Ann M. Weller"]


def test_typed_text_finds_people_without_their_accents_and_despite_a_slip(cutline):
    names = ["Jürgen Weiß", "Søren Łukasz", "Elyas M’Barek", "Lionel Marsh", "李明"]
    drawn.add(cutline.archive, [Photo(n, [n], [name]) for n, name in enumerate(names)])
    directory = Directory(cutline.archive)
    assert [directory.require(typed).person for typed in ("Jurgen Weiss", "soren lukasz", "Elyas MʼBarek")] == names[:3]
    assert directory.search("Lionel Marh") == directory.search("marsh lio") == [name_id("Lionel Marsh")]
    assert directory.find("黎明") is None
    assert "Did you mean Lionel Marsh?" in cutline.error("forget", "Lionel Marh")


def test_a_namesake_is_made_only_by_asking_for_one(cutline):
    archive_of(cutline, (3, 1, ANN))
    for photo, namesake in enumerate([False, False, True]):
        act(cutline, "name", faces=[face(photo)], name="Ida Brandt", namesake=namesake)
    assert faces_by_person(cutline) == [("Ida Brandt", 1), ("Ida Brandt", 2)]
    assert "(id " in cutline.error("forget", "Ida Brandt")


def test_an_undo_that_cannot_take_effect_says_why(cutline):
    archive_of(cutline, (4, 1, ANN), (3, 2, TOM))
    merge = act(cutline, "merge", person_id=name_id(TOM), chosen_id=name_id(ANN))
    rename = act(cutline, "rename", person_id=name_id(ANN), name=TOM)
    with pytest.raises(CutlineError, match=rf"action {rename}\)"):
        decisions.undo(cutline.archive, merge, "desk")
    for action in (rename, merge):
        decisions.undo(cutline.archive, action, "desk")
    assert faces_by_person(cutline) == [(ANN, 4), (TOM, 3)]


def split_off(cutline, *photos):
    action = act(cutline, "split", faces=list(map(face, photos)), person_id=name_id(ANN), name=ANN, namesake=True)
    return action, cutline.values(f"SELECT person_id FROM named_faces WHERE face_id = '{face(photos[0])}'")[0]


@pytest.mark.slow
def test_undoing_a_split_returns_every_face_although_the_namesake_has_an_id(cutline):
    archive_of(cutline, (6, 1, ANN))
    split, namesake = split_off(cutline, 0, 1)
    act(cutline, "identify", person_id=namesake, name="Q7")
    decisions.undo(cutline.archive, split, "desk")
    run(cutline)
    assert faces_by_person(cutline) == [(ANN, 6)]


@pytest.mark.slow
def test_not_a_person_takes_one_namesake_with_their_confirmed_faces_and_leaves_the_other(cutline):
    archive_of(cutline, (6, 1, ANN))
    act(cutline, "not_a_person", person_id=split_off(cutline, 0, 1)[1], sure=True)
    run(cutline)
    assert faces_by_person(cutline) == [(ANN, 4)] and len(cutline.rows(f"FROM mentions WHERE person = '{ANN}'")) == 4


def test_moving_a_face_to_a_son_leaves_the_caption_meaning_the_father(cutline):
    archive_of(cutline, (4, 1, TOM), (3, 2, f"{TOM} Jr"))
    act(cutline, "split", faces=[face(0)], person_id=name_id(TOM), chosen_id=name_id(f"{TOM} Jr"))
    assert cutline.values(f"SELECT person FROM mentions WHERE photo_id = '{0:020}'") == [TOM]


def test_a_rename_keeps_a_persons_other_spellings(cutline):
    archive_of(cutline, (5, 1, ANN), (2, 1, "AM Ann Weller"))
    act(cutline, "rename", person_id=name_id(ANN), name="The Mayor")
    run(cutline)
    assert faces_by_person(cutline) == [("The Mayor", 7)]


def test_two_faces_under_one_name_reach_the_inbox_until_they_are_split(cutline):
    archive_of(cutline, (7, 1, ANN), (4, 2, ANN), (9, 3, TOM), crowd=CROWD)
    assert cutline.values("SELECT key FROM inbox WHERE kind = 'namesake'") == [f"namesake {name_id(ANN)}"]
    assert cutline.values("SELECT face_id FROM _namesake_faces ORDER BY 1") == [face(n) for n in range(7, 11)]
    split_off(cutline, *range(7, 11))
    run(cutline)
    assert cutline.rows("FROM inbox WHERE kind = 'namesake'") == []
    assert faces_by_person(cutline) == [(ANN, 4), (ANN, 7), (TOM, 9)]


def test_an_earlier_releases_person_keeps_their_id_when_another_spelling_overtakes(cutline):
    archive_of(cutline, (4, 1, ANN), (2, 1, "Ann Marie Weller"))
    with commit(cutline.archive) as change:
        change.edit("runs", "true", "SELECT * REPLACE (NULL AS format) FROM old")
    drawn.add(cutline.archive, [Photo(n, [1], ["Ann Marie Weller"]) for n in range(50, 56)])
    run(cutline)
    run(cutline)
    assert faces_by_person(cutline) == [(ANN, 12)]


def actions(rng):
    """One of each kind, on faces and people drawn at random."""
    one, other = map(name_id, rng.sample([ANN, TOM, "Lionel Marsh", "Jo Berg"], 2))
    faces = [face(n) for n in rng.sample(range(16), 2)]
    return [
        ("name", {"faces": faces, "name": rng.choice(["Ann Marie Weller", "Ida Brandt", "Ann M. Weller"])}),
        ("reject", {"faces": faces, "person_id": one}),
        ("nobody", {"faces": faces}),
        ("not_a_face", {"faces": faces}),
        ("split", {"faces": [face(0), face(1)], "person_id": name_id(ANN), "name": ANN, "namesake": True}),
        ("rename", {"person_id": one, "name": rng.choice(["The Mayor", "Leo Marsh"])}),
        ("merge", {"person_id": one, "chosen_id": other}),
        ("keep_apart", {"person_id": one, "chosen_id": other}),
        ("identify", {"person_id": one, "name": "Q7"}),
        ("not_a_person", {"person_id": one}),
    ]


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1, 2])
def test_any_action_with_its_undo_leaves_no_trace_after_a_full_run(cutline, seed):
    spelled = (4, 1, ANN), (2, 1, "Ann Marie Weller"), (4, 2, TOM), (4, 3, "Lionel Marsh"), (1, 3, "Leo Marsh")
    archive_of(cutline, *spelled, (1, 4, "Jo Berg"), crowd=CROWD[:20])
    state = [f"FROM {view} ORDER BY ALL" for view in ("named_faces", "suggested_names", "mentions", "people")]
    untouched = [cutline.archive.table(query) for query in state]
    for kind, fields in actions(random.Random(seed)):
        action = act(cutline, kind, sure=True, **fields)
        run(cutline)
        decisions.undo(cutline.archive, action, "desk")
        run(cutline)
        assert [cutline.archive.table(query) for query in state] == untouched, kind
