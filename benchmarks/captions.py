"""The caption reader on labelled captions, against spaCy's own PERSON entities."""

import json

import numpy as np
import spacy

from benchmarks import report
from tasks import models
from tasks.captions.reader import Caption, read_captions

People = dict[str, tuple[float | None, int | None]]  # each name's chance of being pictured, and its place


def key(name: str) -> str:
    return name.casefold().replace(".", "").replace("’", "'")


def f1(true: set[object], found: set[object]) -> float:
    return 2 * len(true & found) / (len(true) + len(found))


def figures(labels: list[People], readings: list[People]) -> list[float]:
    true, found = (
        {(n, name): facts for n, people in enumerate(side) for name, facts in people.items()}
        for side in (labels, readings)
    )
    places = ({(who, place) for who, (_, place) in side.items() if place is not None} for side in (true, found))
    recalls = [
        np.mean([((found[who][0] or 0) >= 0.5) == shown for who in found if who in true and true[who][0] is shown])
        for shown in (True, False)
    ]
    return [f1(set(true), set(found)), f1(*places), float(np.mean(recalls))]


def main() -> None:
    lines = (report.data_folder(__doc__) / "labelled.jsonl").read_text(encoding="utf-8").splitlines()
    records = list(map(json.loads, lines))
    texts = [record["caption"] for record in records]
    labels = [{key(p["name"]): (p["pictured"], p["place"]) for p in record["people"]} for record in records]
    ours = [{key(p.name): (p.pictured, p.place) for p in r.people} for r in read_captions(map(Caption, texts))]
    plain = [
        {key(entity.text): (1, None) for entity in doc.ents if entity.label_ == "PERSON"}
        for doc in spacy.load(models.english_model()).pipe(texts)
    ]
    report.table(
        ["Reader", "Name F1", "Place F1", "Pictured, balanced accuracy"],
        [
            ("Plain spaCy", *figures(labels, plain)),
            ("Cutline", *figures(labels, ours)),
            ("Cutline, on the half that its rules were written from", *figures(labels[::2], ours[::2])),
            ("Cutline, on the other half", *figures(labels[1::2], ours[1::2])),
        ],
    )


if __name__ == "__main__":
    main()
