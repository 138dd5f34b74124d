"""Who is in a photo by its caption, and who is only spoken of. None of these captions is among those fitted on."""

from datetime import UTC, datetime

import pytest
import studio

from storage.desk.search import Search, search
from storage.ids import name_id
from tasks.captions import reader


@pytest.fixture(scope="module")
def read(encoder):
    return reader.load(datetime.now(UTC))


@pytest.mark.parametrize(
    "caption",
    [
        "Tom Keppler's wife smiles as she leaves the hospital.",
        "Tom Keppler's spokesman talks to journalists in Washington.",
        "Olympic champion Tom Keppler's coach reacts at the finish.",
        "A wax figure of Tom Keppler goes on display in London.",
        "A billboard with an image of Prime Minister Tom Keppler is surrounded by flags.",
        "Tom Kepplers Ehefrau verlässt das Krankenhaus.",
        "La femme de Tom Keppler quitte l'hôpital.",
        "La madre de Tom Keppler habla con la prensa.",
        "O advogado de Tom Keppler chega à delegacia.",
    ],
)
def test_someone_whose_relative_or_likeness_is_shown_is_not(read, caption):
    assert [(person.name, person.pictured < 0.2) for person in read(caption)] == [("Tom Keppler", True)]


@pytest.mark.parametrize(
    ("caption", "names"),
    [
        ("Argentina's Tom Reyes kicks the ball.", ["Tom Reyes"]),
        ("Tom Reyes and his wife leave the hospital.", ["Tom Reyes"]),
        ("Ann Weller (in red) is hit by Ida Brandt (in blue) in the final.", ["Ann Weller", "Ida Brandt"]),
        ("Tom Reyes #8 of the Lakers drives past Jo Berg #23 of the Bulls.", ["Tom Reyes", "Jo Berg"]),
        ("Tom Reyes shakes hands with Jo Berg of Chile after their match.", ["Tom Reyes", "Jo Berg"]),
        ("Samina Tariq Saeed and Tariq Saeed attend the red carpet.", ["Samina Tariq Saeed", "Tariq Saeed"]),
        ('Lt. Gen. Howard B. "Hank" Webb speaks at a ceremony.', ['Howard B. "Hank" Webb']),
        ("Ivan BARISIC CRO, Einzelbild,angeschnittenes Einzelmotiv,Portraet", ["Ivan BARISIC"]),
        ("Skipper of Sunrisers Hyderabad Aiden Marwood before the start of the match.", ["Aiden Marwood"]),
    ],
)
def test_people_who_are_shown_are_read_whole_and_as_pictured(read, caption, names):
    assert [(person.name, person.pictured >= 0.5) for person in read(caption)] == [(name, True) for name in names]


@pytest.mark.parametrize(
    ("caption", "places"),
    [
        ("From left, Ann Weller, her interpreter, Tom Reyes and Ida Brandt meet.", [1, 3, 4]),
        ("From left, Ann Weller, her interpreter Tom Reyes and Ida Brandt meet.", [1, 2, 3]),
        ("From left, Ann Weller, a nurse, Tom Reyes and Ida Brandt meet.", [1, 2, 3]),
        ("From left, Ann Weller (not pictured), Tom Reyes and Ida Brandt meet.", [None, 1, 2]),
    ],
)
def test_a_list_counts_the_people_who_stand_in_it(read, caption, places):
    assert [person.place for person in read(caption)] == places


def test_a_relatives_first_name_is_one_person_only_within_a_family(cutline, encoder):
    captions = ["Tom Reyes with his brother Tristan."] * 2 + ["Jo Berg and her son Tristan arrive."]
    rows = [(studio.blank(f"{n}.jpg", n), caption) for n, caption in enumerate(captions)]
    cutline("run", studio.sheet("photos.csv", "image caption", *rows))
    ids = cutline.values(
        "SELECT person_id FROM mentions JOIN photos USING (photo_id) WHERE person = 'Tristan' ORDER BY path"
    )
    assert ids[0] == ids[1] != ids[2]


def test_a_name_is_shown_with_its_apostrophe(cutline):
    spellings = ["Elyas MBarek", "Elyas MBarek", "Elyas M'Barek"]
    rows = [(studio.blank(f"{n}.jpg", n), name) for n, name in enumerate(spellings)]
    cutline("ingest", studio.sheet("photos.csv", "image names", *rows))
    assert cutline.values("SELECT person FROM people") == ["Elyas M'Barek"]


def test_someone_without_a_face_is_in_the_photo_and_someone_absent_is_not(cutline, encoder):
    studio.photo("wire/face.jpg", 1, caption="Ann Weller waves.")
    studio.blank("wire/back.jpg", xmp=studio.described("Ann Weller walks off the court."))
    studio.photo("wire/wife.jpg", 4, caption="Tom Reyes's wife leaves the hospital.")
    cutline("run", "wire")
    rows = cutline.rows("SELECT person, face_id IS NOT NULL AS has_face FROM photo_people ORDER BY path")
    assert [tuple(row.values()) for row in rows] == [("Ann Weller", False), ("Ann Weller", True)]
    searches = (Search(people=[[name_id(who)]]) for who in ("Ann Weller", "Tom Reyes"))
    assert [search(cutline.archive, asked, 0, 10).total for asked in searches] == [2, 0]
    assert cutline.rows("FROM named_faces WHERE person = 'Tom Reyes'") == []
