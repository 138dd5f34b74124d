"""Naming on the Yahoo News photos: both halves, the paper's method, small archives, lookalikes and groups."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from benchmarks import report
from benchmarks.labelled import Labelled, Named, Yahoo
from storage.disk.features import DEEP
from tasks.choices import AUTO, MIN_CONFIDENCE
from tasks.naming.job import learn_kind
from tasks.runner import Runner

FIGURES = ["Precision", "Recall", "F1", "Recall at a precision of 0.98", "Calibration error"]


def figures(labelled: Labelled, named: Named, among: list[str]) -> list[float]:
    """The first three are of the names given by default. The others are over all thresholds."""
    given, curve = (labelled.figures(named.names(least), among) for least in (MIN_CONFIDENCE, 0))
    return [given["precision"], given["recall"], given["f1"], curve["recall_at_98"], curve["calibration_error"]]


def whole(yahoo: Yahoo) -> None:
    metric_id = learn_kind(yahoo.archive, AUTO, DEEP, {}, Runner())
    named = Named(yahoo.archive, metric_id)
    parts = {"First half": yahoo.halves[0], "Second half": yahoo.halves[1]}
    report.table(["Photos", *FIGURES], ([label, *figures(yahoo, named, among)] for label, among in parts.items()))
    levels = (0.5, 0.8, 0.9, MIN_CONFIDENCE, 0.95)
    rows = ([str(least), *yahoo.figures(named.names(least), yahoo.halves[1]).values()][:4] for least in levels)
    report.table(["Least confidence, second half", *FIGURES[:3]], rows)
    in_paper = Named(yahoo.archive, metric_id, priors=False)
    report.table(
        ["Second half", *FIGURES], [["Without priors, as in the paper", *figures(yahoo, in_paper, yahoo.halves[1])]]
    )


def without_names(yahoo: Yahoo) -> Iterator[tuple[str, object]]:
    """A tenth of all photos lose their names, five times over. They are of the second half."""
    identities, count = yahoo.identities(), Counter[str]()
    for seed in range(5):
        unnamed = yahoo.draw(1, len(yahoo.truth) // 10, seed)
        with yahoo.part(unnamed=unnamed) as archive:
            named = Named(archive)
            given = named.given()
            rows = [row for row in named.lookalikes()[1].to_pylist() if row["photo_id"] in unnamed]
            right = yahoo.lookalikes_judged([row for row in rows if row["confidence"] >= 0.9], identities)
            known = set(given["person_id"].to_pylist())
            true = [face.name for photo_id in unnamed for face in yahoo.truth[photo_id] if face.name]
            count.update(
                right=int(np.nansum(right)), wrong=int(np.sum(right == 0)), unjudged=int(np.isnan(right).sum())
            )
            count.update(findable=sum(bool(identities.get(name, set()) & known) for name in true))
            members = defaultdict(list)
            for row in named.groups().to_pylist():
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
    yahoo = Yahoo(report.data_folder(__doc__))
    whole(yahoo)
    report.table(["Without their names", ""], without_names(yahoo))
    report.table(
        ["Photos in the archive", *FIGURES[:2]], ([size, *yahoo.in_small_archives(size)] for size in (50, 300))
    )


if __name__ == "__main__":
    main()
