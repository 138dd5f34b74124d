"""How many captions give a date, and how often that is the metadata's."""

import re

from benchmarks import report
from benchmarks.labelled import Wire
from tasks.captions.dates import date_of

# Looser than the reader, and independent of it: a day, a month and a year in any order.
_MONTH = r"(?:jan|feb|m[aä]r|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
_HAS_DATE = re.compile(
    rf"{_MONTH} ?\d\d?\w{{0,2}},? ?\d{{4}}|\d\d?\w{{0,2}}\.? {_MONTH},? \d{{4}}"
    r"|\d\d?[./]\d\d?[./]\d{4}|\d{4}[-/]\d\d[-/]\d\d",
    re.IGNORECASE,
)


def main() -> None:
    data = report.data_folder(__doc__)
    files = [file for file in Wire(data).batch.deliveries if file.caption]
    others = (data / "captions" / "wire_unlabelled.txt").read_text(encoding="utf-8").splitlines()
    sets = {"The wire and NASA photos": [file.caption for file in files], "Other agency captions": others}
    dated = {label: [text for text in texts if _HAS_DATE.search(text)] for label, texts in sets.items()}
    rows = ([label, len(texts), sum(bool(date_of(t)) for t in texts) / len(texts)] for label, texts in dated.items())
    report.table(["Captions", "With a whole date", "That give one"], rows)
    gaps = [abs(file.date - file.caption_date).days for file in files if file.date and file.caption_date]
    shares = [sum(gap <= most for gap in gaps) / len(gaps) for most in (0, 1)]
    report.table(["Photos with both dates", "The same day", "Within a day"], [[len(gaps), *shares]])


if __name__ == "__main__":
    main()
