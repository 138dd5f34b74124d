"""An embargoed photo stays out of the exports."""

from datetime import UTC, date, datetime
from pathlib import Path

import pytest
import studio
from test_other_tools import read

from tasks.sources.embargoes import NO_END, written_end

NOON = datetime(2031, 3, 12, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    ("caption", "instructions", "end"),
    [
        ("EMBARGOED UNTIL 1200 GMT 12 MARCH 2031 - Ann Weller speaks.", None, NOON),
        ("Embargoed to 1200 Wednesday March 12. Ann Weller speaks.", None, NOON),
        (None, "Hold for release until March 12, 2031 at 7:00 AM EST", NOON),
        (None, "Sperrfrist: 12.03.2031, 12:00 Uhr", NOON),
        (None, "Sous embargo jusqu'au 12 mars 2031 12:00", NOON),
        ("** EMBARGO ** Ann Weller speaks.", "Embargo until 2031-03-12T13:00+01:00", NOON),
        (None, "Embargoed until the speech is delivered", NO_END),
        (None, "Embargo 03/04/2031", NO_END),
        (None, "Embargo until 12 March 2031 - 12:00 GMT", NOON),
        (None, "Embargo until 12 March 2031 / 1200 GMT - No sales", NOON),
        ("EMBARGOED UNTIL MARCH 12, 2031. 7 A.M. EST. Ann Weller speaks.", None, NOON),
        (None, "Sperrfrist 12.03.2031, 12 Uhr", NOON),
        (None, "Embargo until midnight 12 March 2031", NOON.replace(hour=23, minute=59, second=59)),
        (None, "Embargo until 12 March\n2031 - at 7:00\nEST", NOON),
        (None, "Embargo 04-03-2031", NO_END),
        (None, "Embargoed until 4/3 12:00 GMT", NO_END),
        (None, "Embargoed until 2031/03/12 12:00", NOON),
        (None, "Embargoed until 2031-03-12 12:00 GMT", NOON),
        ("The oil embargo to Cuba ended on 12 March 2031. Embargo talks go on.", None, None),
        ("Ana habla. Sin embargo, 12 personas salen.", "No embargo", None),
        (None, "Embargo lifted", None),
    ],
)
def test_an_embargo_in_words(caption, instructions, end):
    assert written_end(caption, instructions, date(2031, 3, 10)) == end


def test_iim_gives_a_release_time():
    assert (
        read(studio.with_iptc(studio.blank("a.jpg"), {30: b"20310312", 35: b"130000+0100"}))[0].embargoed_until == NOON
    )


def test_no_export_has_a_photo_until_its_embargo_ends_or_is_lifted(cutline):
    ends = {"future": "2999-01-01T00:00Z", "past": "2001-01-01", "unclear": "after the vote"}
    rows = [(studio.photo(f"{name}.jpg", n), "Ann Weller", end) for n, (name, end) in enumerate(ends.items(), 1)]
    cutline("ingest", studio.sheet("list.csv", "image names embargo", *rows))
    cutline.decide(
        "face_id name", *((face_id, "Ann Weller") for face_id in cutline.values("SELECT face_id FROM faces"))
    )
    assert cutline.values("SELECT year(embargoed_until + INTERVAL 1 DAY) FROM photos ORDER BY path") == [
        2999,
        2001,
        9999,
    ]
    assert cutline.values("SELECT kind || ' ' || parse_filename(path) FROM inbox") == ["embargo unclear.jpg"]
    cutline("export", "xmp", "sidecars")
    assert [path.name for path in Path("sidecars").rglob("*.xmp")] == ["past.jpg.xmp"]
    cutline.decide("action image", ("restore", "unclear.jpg"), ("restore", "future.jpg"))
    lines = Path(cutline("export", "changes", "changes").out.split(":")[0]).read_text()
    assert [name for name in ends if f"{name}.jpg" in lines] == ["past", "unclear"]
