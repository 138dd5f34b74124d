"""Naming on the Yahoo News photos: both halves, what each part adds, small archives, lookalikes and groups."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks import report, yahoo_editor
from benchmarks.yahoo_parts import Named, Yahoo
from gmsl.naming.sweeps import Parts
from tasks.choices import MIN_CONFIDENCE

FIGURES = ["Precision", "Recall", "F1", "Recall at 95%", "Recall at 98%", "Calibration error", "Unjudged"]
DRAWS = 20


def whole(yahoo: Yahoo) -> None:
    named = Named(yahoo.archive)
    names, parts = named.names(), {"First half": yahoo.halves[0], "Second half": yahoo.halves[1], "All": None}
    report.table(
        ["Photos", *FIGURES], ([label, *yahoo.figures(names, among).values()] for label, among in parts.items())
    )
    levels = (0.3, MIN_CONFIDENCE, 0.8, 0.9, 0.95)
    rows = ([str(least), *yahoo.figures(named.names(least), yahoo.halves[1]).values()][:4] for least in levels)
    report.table(["Least confidence, second half", *FIGURES[:3]], rows)
    without = {part: Named(yahoo.archive, parts=replace(Parts(), **{part: False})) for part in vars(Parts())}
    rows = ([part, *yahoo.figures(named.names(), yahoo.halves[1]).values()] for part, named in without.items())
    report.table(["Without, second half", *FIGURES], rows)


def small(yahoo: Yahoo, size: int) -> list[float]:
    figures = []
    for photo_ids in (yahoo.draw(1, size, seed) for seed in range(DRAWS)):
        figures += [list(yahoo.figures(Named(part).names(), photo_ids).values()) for part in yahoo.part(photo_ids)]
    return np.mean(figures, axis=0)[:3].tolist()


def without_names(yahoo: Yahoo) -> Iterator[tuple[str, object]]:
    """A tenth of all photos lose their names, five times over. They are of the second half."""
    identities, count = yahoo.identities(), Counter[str]()
    for seed in range(5):
        unnamed = yahoo.draw(1, len(yahoo.truth) // 10, seed)
        for archive in yahoo.part(unnamed=unnamed):
            named = Named(archive)
            given = named.given()
            rows = [row for row in named.survey.lookalike_rows(given).to_pylist() if row["photo_id"] in unnamed]
            right = yahoo.lookalikes_judged([row for row in rows if row["confidence"] >= 0.9], identities)
            known = set(given["person_id"].to_pylist())
            true = [face.name for photo_id in unnamed for face in yahoo.truth[photo_id] if face.name]
            count.update(
                right=int(np.nansum(right)), wrong=int(np.sum(right == 0)), unjudged=int(np.isnan(right).sum())
            )
            count.update(findable=sum(bool(identities.get(name, set()) & known) for name in true))
            members = defaultdict(list)
            for row in named.survey.group_rows(given, named.index).to_pylist():
                if row["photo_id"] in unnamed and (name := yahoo.true_name.get(row["face_id"])):
                    members[row["number"]].append(identities[name])
            for people in (people for people in members.values() if len(people) > 1):
                count.update(grouped=len(people), theirs=max(Counter(p for ids in people for p in ids).values()))
    yield "Lookalikes from 0.9: precision", count["right"] / (count["right"] + count["wrong"])
    yield "Their recall, of faces whose person is named elsewhere", count["right"] / count["findable"]
    yield (
        "Their share that the truth cannot judge",
        count["unjudged"] / (count["right"] + count["wrong"] + count["unjudged"]),
    )
    yield "Groups: faces that are their group's person", count["theirs"] / count["grouped"]
    yield "Faces in groups, for each draw", count["grouped"] // 5


def main() -> None:
    yahoo = Yahoo.ingested(report.data_folder(__doc__), report.CACHE / "yahoo")
    whole(yahoo)
    report.table(["Without their names", ""], without_names(yahoo))
    report.table(["Photos in the archive", *FIGURES[:3]], ([size, *small(yahoo, size)] for size in (50, 300)))
    yahoo_editor.measure(yahoo)


if __name__ == "__main__":
    main()
