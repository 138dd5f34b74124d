"""Reading captions. Every name here is invented."""

import json

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st

from tasks import models
from tasks.captions.boilerplate import split_caption
from tasks.captions.capitals import recase
from tasks.captions.entities import mark_entities
from tasks.captions.people import Named, gather
from tasks.captions.pictured import estimate_pictured
from tasks.captions.reader import Caption, read_captions
from tasks.spelling import name_id, resembles, shortens, untitled

BODY = "Ann Weller speaks at a rally in Oslo."


def read(text, known=(), **facts):
    return read_captions([Caption(text, **facts)], frozenset(known))[0].people


def names(text, **facts):
    return [person.name for person in read(text, **facts)]


@pytest.mark.parametrize(
    "caption",
    [
        f"{BODY} (AP Photo/Jo Lund)",
        f"FILE - {BODY} (Jo Lund/Pool Photo via AP, File)",
        f"{BODY} REUTERS/Jo Lund",
        f"{BODY} (Photo by Jo LUND / AFP) (Photo by JO LUND/AFP via Getty Images)",
        f"OSLO, NORWAY - MARCH 04: {BODY} (Photo by Jo Lund/Getty Images)",
        f"{BODY} PA Photo. Picture date: Monday March 4, 2024. See PA story. Photo credit should read: Jo Lund/PA Wire",
        f"04 March 2024, Norway, Oslo: {BODY} Photo: Jo Lund/dpa",
        f"240304-N-AB123-001 OSLO (March 4, 2024) {BODY} (U.S. Navy photo by Petty Officer Jo Lund)",
        f"{BODY} Photo Credit: (NASA/Jo Lund) NOTE TO EDITORS: ask Tom Reyes before use.",
        f"{BODY} Jo Lund for The Harbour Times",
    ],
)
def test_credits_datelines_and_notes_are_left_out(caption):
    body, credit = split_caption(caption)
    assert body == BODY
    assert "jo lund" in credit.lower()


@pytest.mark.parametrize(
    ("caption", "expected"),
    [
        ("Former Finance Minister Ann Weller speaks.", ["Ann Weller"]),
        ("Sen. Tom Reyes, R-Ariz., reads Ann Weller's letter.", ["Tom Reyes", "Ann Weller"]),
        ("Denver Broncos quarterback Tom Reyes (18) throws a pass.", ["Tom Reyes"]),
        ("Norway's Ann van der Weller greets José Núñez-Oré.", ["Ann van der Weller", "José Núñez-Oré"]),
        ("TOM REYES SPEAKS AT A RALLY WITH ANN WELLER.", ["TOM REYES", "ANN WELLER"]),
        ("Premier Zhou Lanping meets Kim Dae-won in Seoul.", ["Zhou Lanping", "Kim Dae-won"]),
        ("Oil Minister Khalid bin Saif al-Harbani arrives.", ["Khalid bin Saif al-Harbani"]),
        ("Ann and Tom Weller arrive at the gala.", ["Ann Weller", "Tom Weller"]),
        ("Tom Reyes Jr. waves. Reyes won the race.", ["Tom Reyes Jr."]),
        ("Ann Weller speaks at the Tom Reyes Center aboard the USS Jo Lund.", ["Ann Weller"]),
        ("Ann Weller holds the Tom Reyes Prize.", ["Ann Weller"]),
        ("Artemis II astronaut Ann Weller leaves a Navy MH-60 Seahawk.", ["Ann Weller"]),
        ("A view of the harbour on Monday.", []),
    ],
)
def test_whole_names_are_found(caption, expected):
    assert names(caption) == expected


def test_known_people_and_metadata_help():
    caption = "The stand of Summer Rain at the fair."
    assert names(caption) == []
    assert names(caption, known={"summer rain"}) == names(caption, shown=["Summer Rain"]) == ["Summer Rain"]


def test_the_photographer_is_a_candidate_only_in_the_body():
    assert names(f"{BODY} Tom Reyes", photographer="Tom Reyes") == ["Ann Weller"]
    assert names("Tom Reyes poses with his camera.", photographer="Tom Reyes") == ["Tom Reyes"]


@pytest.mark.parametrize(
    ("caption", "places"),
    [
        ("Ann Weller, left, greets Tom Reyes.", [1, None]),
        ("Ann Weller (C) and Tom Reyes (2nd L) watch.", [0, 2]),
        ("Ann Weller, second from right, and Tom Reyes, right, watch.", [-2, -1]),
        ("From left, Ann Weller, Tom Reyes and Maria Lund pose.", [1, 2, 3]),
        ("(L-R) Ann Weller and Tom Reyes pose.", [1, 2]),
        ("(R-L) Ann Weller and Tom Reyes pose.", [-1, -2]),
        ("Ann Weller (R) greets Tom Reyes.", [-1, None]),
        ("Gov. Ann Weller (R) debates Tom Reyes (D).", [None, None]),
        ("Ann Weller left the court with Tom Reyes.", [None, None]),
        ("Clockwise from left: Ann Weller, Tom Reyes and Maria Lund.", [None, None, None]),
    ],
)
def test_places(caption, places):
    assert [person.place for person in read(caption)] == places


@pytest.mark.parametrize(
    ("caption", "pictured"),
    [
        ("Ann Weller talks with Tom Reyes.", [True, True]),
        ("Ann Weller listens to Tom Reyes, not pictured, in Oslo.", [True, False]),
        ("Supporters of Ann Weller cheer for Tom Reyes.", [False, False]),
        ("Ann Weller speaks. The plan is opposed by Tom Reyes.", [True, False]),
        ("A capsule is lifted after Ann Weller and Tom Reyes landed.", [False, False]),
        ("After the landing of the capsule with Tom Reyes aboard, Ann Weller is seen on deck.", [True, False]),
        ("A van carrying former mayor Ann Weller and Tom Reyes leaves the court.", [False, False]),
        ("Staff cheer a jet with pilots Ann Weller, captain; and her deputy Tom Reyes on board.", [False, False]),
        ("Ann Weller talks with Tom Reyes aboard the ship.", [True, True]),
        ("Ann Weller leaves in a car with Tom Reyes.", [True, True]),
    ],
)
def test_who_is_pictured(caption, pictured):
    people = [
        Named(name, [(caption.index(name), caption.index(name) + len(name))]) for name in ("Ann Weller", "Tom Reyes")
    ]
    estimate_pictured(caption, people)
    assert [person.pictured >= 0.5 for person in people] == pictured


def test_a_later_surname_folds_into_the_first_full_name():
    people = gather("Ann Weller met Tom Weller. Weller won.", [(0, 10), (15, 25), (27, 33)])
    assert [(person.name, len(person.extents)) for person in people] == [("Ann Weller", 2), ("Tom Weller", 1)]


def test_capitals_are_recased_but_abbreviations_stay():
    assert recase("Ann WELLER visits NASA.", {"visit"}) == "Ann Weller visits NASA."


@given(st.text(st.sampled_from([*"Ann WELLER,.()/-'\"\n ßİ李(R)"]), max_size=80) | st.text(max_size=40))
def test_any_text_gives_only_names_made_of_its_own_words(text):
    for person in read(text):
        assert all(word in text for word in person.name.split())
        assert 0 <= person.pictured <= 1


def test_parse_prints_a_line_for_each_line(cutline):
    text = "José Núñez, left, waves. (AP Photo/Jo Lund)\r\n\r\nA view.\r\n"
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252"):
        first, *rest = map(json.loads, cutline("parse", stdin=text.encode(encoding)).out.splitlines())
        assert first["people"] == [{"name": "José Núñez", "pictured": 0.99, "place": 1}]
        assert [line["people"] for line in rest] == [[], []]
    assert "Line 1 is over the limit" in cutline.error("parse", stdin=b"a" * 20_001)


@pytest.mark.parametrize(
    ("short", "full", "expected"),
    [
        ("President Weller", "Tom W. Weller", True),
        ("Tom Weller", "Tom W. Weller", True),
        ("Ann Weller", "Tom W. Weller", False),
        ("Tom W. Weller", "Tom H. W. Weller", False),
        ("Tom Weller", "Tom Weller Jr.", False),
    ],
)
def test_short_forms(short, full, expected):
    assert shortens(untitled(short), untitled(full)) == expected


def test_spellings():
    assert name_id("JOSÉ  Núñez") == name_id("Jose Nunez") != name_id("Jose Nunes")
    assert name_id("Ann Weller") == "16bba6c4093cca"  # archives hold these ids
    assert resembles(untitled("Mohamed Harbani"), untitled("Mohammed Harbani"))
    assert not resembles(untitled("Ann Weller"), untitled("Tom Weller"))


@pytest.mark.parametrize("texts", [["Ann Weller of Kenya greets Tom Reyes in Oslo on Monday.", "", "NASA"], [""]])
def test_entities_are_those_that_spacy_finds(texts):
    nlp = spacy.load(models.english_model(), enable=["ner"])
    docs = list(map(nlp.make_doc, texts))
    mark_entities(nlp.get_pipe("ner"), docs)
    assert [doc.to_json()["ents"] for doc in docs] == [doc.to_json()["ents"] for doc in nlp.pipe(texts)]
