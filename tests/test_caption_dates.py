"""The date that a caption states, and when it stands in for the metadata's."""

from datetime import date

import pytest
import studio

from storage.archive.commit import commit
from tasks.captions.dates import date_of

DAY = date(2019, 6, 5)


@pytest.mark.parametrize(
    "caption",
    [
        "Ann Weller waves on Wednesday, June 5, 2019, in Ohio.",
        "Ann Weller waves in London, 5th June 2019.",
        "Jun 5, 2019; Houston, TX, USA; Ann Weller waves.",
        "MUMBAI, INDIA - 2019/06/05: Ann Weller waves.",
        "Ann Weller winkt am 5. Juni 2019 in Berlin.",
        "05.06.2019, Berlin: Ann Weller winkt.",
        "Ann Weller salue la foule, le 5 juin 2019 à Paris.",
        "Ann Weller saluda el 5 de junio de 2019 en Madrid.",
        "Ann Weller acena em 5 de junho de 2019.",
        "Ann Weller, born March 3, 1961, waves on June 5, 2019.",
        "Ann Weller (geb. 3. März 1961) winkt am 5. Juni 2019.",
        "In this photo taken on June 5, 2019 and released on June 7, 2019, Ann Weller waves.",
        "FILE - In this June 5, 2019, file photo, Ann Weller waves. She resigned on May 1, 2021.",
        "Ann Weller waves to the crowd in Ohio on June 5, 2019. Voters chose her on May 1, 2019.",
        "LONDON, ENGLAND - JUNE 05: Ann Weller marks the landings of June 6, 1944 on June 5, 2019.",
    ],
)
def test_the_day_of_the_event_is_read(caption):
    assert date_of(caption) == DAY


@pytest.mark.parametrize(
    "caption",
    [
        "Ann Weller waves in June 2019.",
        "05/06/2019 - Ann Weller waves.",
        "Ann Weller, who died on June 5, 2019, in an undated photo.",
        "An undated photo released by the ministry on June 5, 2019 shows Ann Weller.",
        "Ann Weller is seen on June 5, 2019 (left) and on May 1, 2021 (right).",
        "Ann Weller at the festival of 3 to 5 June 2019.",
        "Ann Weller wins the Cup 5, 2019 edition, on February 30, 2019.",
    ],
)
def test_no_date_is_read_where_the_caption_is_ambiguous(caption):
    assert date_of(caption) is None


def dated(cutline):
    return [tuple(row.values()) for row in cutline.rows("SELECT date, date_source FROM photos ORDER BY path")]


def test_the_metadata_wins_unless_it_is_a_placeholder(cutline):
    stated = ["", "2019-06-06", "0001-01-01", "1902-01-01", "1970-01-01"]
    rows = [(studio.blank(f"{n}.jpg", n), "A crowd on June 5, 2019.", day) for n, day in enumerate(stated)]
    rows += [(studio.blank("8.jpg", 8), "A crowd.", "1902-01-01"), (studio.blank("9.jpg", 9), "A crowd.", "0001-01-01")]
    cutline("ingest", studio.sheet("photos.csv", "image caption date", *rows))
    captions = ("2019-06-05", "caption")
    kept = [("1902-01-01", "metadata"), (None, None)]
    assert dated(cutline) == [captions, ("2019-06-06", "metadata"), captions, captions, captions, *kept]


def test_an_earlier_archive_gains_its_dates_without_its_files(cutline):
    sheet = studio.sheet("photos.csv", "image caption", (studio.blank("a.jpg"), "A crowd on June 5, 2019."))
    cutline("ingest", sheet)
    with commit(cutline.archive) as change:
        change.edit("deliveries", "true", "SELECT * REPLACE (NULL AS caption_date, NULL AS date_read) FROM old")
    assert dated(cutline) == [(None, None)]
    cutline("ingest", studio.blank("b.jpg", 1))
    assert dated(cutline)[0] == ("2019-06-05", "caption")
