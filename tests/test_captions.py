"""Reading captions. Every name here is invented."""

import json
from datetime import UTC, datetime
from itertools import compress
from pathlib import Path

import pytest
import studio
from hypothesis import given
from hypothesis import strategies as st

from tasks import limits, models
from tasks.captions import reader, reader_version
from tasks.captions.credit import credit_of
from tasks.captions.cues import Cues
from tasks.captions.people import Extent, gather
from tasks.captions.words import split, text_of
from tasks.spelling import are_plainly_unrelated, related, resembles, shortens, two_word_table, untitled

pytestmark = pytest.mark.usefixtures("encoder")
JOB = datetime.now(UTC)
BODY = "Ann Weller speaks at a rally in Oslo."


def read(text, known=()):
    return reader.load(JOB)(text, frozenset(known))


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
    assert names(caption) == ["Ann Weller"]
    assert "jo lund" in credit_of(caption).lower()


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


@pytest.mark.parametrize(
    ("caption", "expected"),
    [
        (
            "Will Brenner of France and May Tolland #0 of the Harbour Gulls shake hands.",
            ["Will Brenner", "May Tolland"],
        ),
        ("(EDITORS NOTE: Retransmission) Ann Weller attends the Eliminator Final: day two.", ["Ann Weller"]),
        (f"{BODY} Tom Reyes", ["Ann Weller"]),
        ("Tom Reyes poses with his camera.", ["Tom Reyes"]),
        ("Министр Елена Сорокина выступает в Самаре.", ["Елена Сорокина"]),
    ],
)
def test_agency_forms(caption, expected):
    assert names(caption) == expected


def test_a_known_name_is_found_but_not_in_a_credit():
    caption = "The stand of Summer Rain at the fair. (AP Photo/Jo Lund)"
    assert names(caption) == []
    assert names(caption, known={("summer", "rain"), ("jo", "lund")}) == ["Summer Rain"]


def test_a_caption_longer_than_the_window_is_read_whole():
    filler = "The harbour was closed for repairs during the whole of the winter. " * 100
    assert names(f"{BODY} {filler}Tom Reyes, left, opened it again.") == ["Ann Weller", "Tom Reyes"]


@pytest.mark.parametrize("text", ["(" * 20_000, '"' * 20_000, "a" * 20_000, "A-" * 10_000])
def test_a_run_of_one_mark_is_a_few_words(text):
    assert len(split(text)) <= 2 and read(text) == [] and credit_of(text) is None


@pytest.mark.parametrize(
    ("words", "kind", "place", "row"),
    [
        ("(v.l.n.r.)", "list", 1, None),
        ("(2.v.r.)", "one", -2, None),
        ("(g)", "one", 1, None),
        ("de gauche à droite", "list", 1, None),
        ("(izq.)", "one", 1, None),
        ("à direita", "one", -1, None),
        ("(2ndR)", "one", -2, None),
        ("back row, from left", "list", 1, -1),
        ("(top left)", "one", None, None),
        ("(C-L)", "one", None, None),
        ("hors champ", "absent", None, None),
    ],
)
def test_the_table_of_places(words, kind, place, row):
    [cue] = Cues(reader_version.places())(split(f"Weller {words} ..."))
    assert (cue.kind, cue.place, cue.row) == (kind, place, row)


def test_rows_give_places_within_them():
    people = read("Front row, from left: Ann Weller and Tom Reyes. Back row, from left: Maria Lund and Jo Berg.")
    assert [(p.place, p.row, p.place_in_row) for p in people] == [
        (None, 1, 1),
        (None, 1, 2),
        (None, -1, 1),
        (None, -1, 2),
    ]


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
        ("Bürgermeisterin Ann Weller (r.) begrüßt Tom Reyes.", [-1, None]),
        ("De izquierda a derecha, Ann Weller y Tom Reyes, en Madrid.", [1, 2]),
        ("Ann Weller (g) et Tom Reyes (d) à Paris.", [1, -1]),
        ("Ann Weller, from left, Tom Reyes and Maria Lund pose.", [1, 2, 3]),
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
    people = sorted(read(caption), key=lambda person: person.name)
    assert [person.pictured >= 0.5 for person in people] == pictured


@pytest.mark.parametrize(
    ("text", "extents", "expected"),
    [
        ("Ann Weller met Tom Weller. Weller won.", [(0, 2), (3, 5), (6, 7)], [("Ann Weller", 2), ("Tom Weller", 1)]),
        ("President Weller and Ann Weller", [(1, 2), (3, 5)], [("Weller", 1), ("Ann Weller", 1)]),
    ],
)
def test_a_later_surname_folds_into_the_first_full_name(text, extents, expected):
    doc = split(text)
    people = gather(doc, [Extent(*extent) for extent in extents], [text_of(doc, *extent) for extent in extents])
    assert [(person.name, len(person.extents)) for person in people] == expected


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
    assert untitled("Martin Luther King Jr.") == ("martin", "luther", "king", "jr")
    assert untitled("Actors Ann Weller") == ("ann", "weller")
    assert resembles(untitled("Mohamed Harbani"), untitled("Mohammed Harbani"))
    assert not resembles(untitled("Ann Weller"), untitled("Tom Weller"))


def test_too_many_names_in_a_caption_are_refused(cutline, monkeypatch):
    monkeypatch.setattr(limits, "NAMES", 2)
    caption = "Ann Weller, Tom Reyes and Maria Lund pose."
    assert "Line 1 is refused, as it has over the limit of 2 names" in cutline.error("parse", stdin=caption.encode())
    assert "limit of 2 names" in cutline.error("ingest", studio.blank("a.jpg", xmp=studio.described(caption)))


def test_too_long_a_name_in_a_caption_is_refused(cutline):
    caption = f"Ann W{'e' * 196}r, left, greets Tom Reyes."
    assert "limit of 200 characters" in cutline.error("ingest", studio.blank("a.jpg", xmp=studio.described(caption)))


@pytest.mark.slow
def test_without_the_encoder_plain_entities_serve_and_replace_no_reading(cutline, monkeypatch):
    def unavailable():
        raise models.ModelUnavailable("Set CUTLINE_MODELS.")

    mentions = "SELECT mention, place FROM mentions JOIN photos USING (photo_id) ORDER BY path"
    cutline("ingest", studio.blank("wire/a.jpg", xmp=studio.described("Ann Weller, left, waves.")))
    Path("wire/a.jpg").rename("wire/a2.jpg")
    studio.blank("wire/b.jpg", 1, xmp=studio.described("Tom Reyes, left, waves."))
    with monkeypatch.context() as patch:
        patch.setattr(reader, "shared_encoder", unavailable)
        assert cutline("ingest", "wire").err.count("plain English entities") == 1
        cutline("reparse")
        assert cutline("parse", stdin=b"(" * 20_000).out == '{"people": [], "credit": null}\n'
    assert cutline.rows(mentions) == [{"mention": "Ann Weller", "place": 1}, {"mention": "Tom Reyes", "place": None}]
    cutline("ingest", "wire")
    assert [row["place"] for row in cutline.rows(mentions)] == [1, 1]


def test_a_desk_fits_the_reader_to_its_own_style(cutline, monkeypatch):
    def caption(name, other):
        return f"{name} waves. Desk contact is {other}, who waves too."

    pairs = [("Ida Brandt", "Jo Lund"), ("Per Holm", "Eva Dahl"), ("Una Frey", "Max Roth"), ("Leo Marsh", "Kay Stone")]
    lines = [json.dumps({"caption": caption(*pair), "people": [{"name": pair[0]}]}) for pair in pairs * 8]
    Path("labels.jsonl").write_text("\n".join(lines))
    cutline("ingest", studio.blank("a.jpg", xmp=studio.described(caption("Ann Weller", "Tom Reyes"))))
    assert len(cutline.rows("FROM mentions")) == 2
    cutline("fit-reader", "labels.jsonl", "--out", "models")
    Path("models", reader_version.PLACES).write_text('[nl]\nleft = ["linkerkant"]\nright = ["rechterkant"]')
    monkeypatch.setenv("CUTLINE_MODELS", str(Path("models").resolve()))
    cutline("ingest", "a.jpg")
    assert cutline.values("SELECT mention FROM mentions") == ["Ann Weller"]
    assert '"place": -1' in cutline("parse", stdin=b"Ann Weller (rechterkant) en Tom Reyes.").out
    Path("labels.jsonl").write_text('{"caption": "A view."}')
    assert "line 1: people Field required" in cutline.error("fit-reader", "labels.jsonl", "--out", "models")


WORDS = st.text("abeilnrsté", min_size=2, max_size=6)


@given(st.tuples(WORDS, WORDS), st.tuples(WORDS, WORDS), st.integers(1, 3))
def test_the_quick_test_of_two_names_never_rules_out_a_related_one(name, other, cut):
    first, last = name
    variants = [other, (last, first), (other[0], last), (first, last + "e"), (first + last[:cut], last[cut:] or "x")]
    ruled_out = are_plainly_unrelated(two_word_table([name] * len(variants)), two_word_table(variants))
    assert not any(related(name, variant) for variant in compress(variants, ruled_out))


def test_the_quick_test_rules_out_unlike_surnames():
    others = two_word_table([("ann", "reyes"), ("anne", "weler"), ("ann", "j", "reyes")])
    assert list(are_plainly_unrelated(two_word_table([("ann", "weller")] * 3), others)) == [True, False, False]
