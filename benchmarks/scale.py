"""Learning and naming on generated archives of 100,000 and 1,000,000 faces, and GMSL on 100,000 pairs."""

import tempfile
from collections.abc import Iterator

import numpy as np

import gmsl
from benchmarks import generated, report
from storage.archive import Archive
from tasks.learning.learn import learn_metric
from tasks.learning.register import recipe
from tasks.naming.name import name_archive


def learn(archive: Archive, kind: str) -> float:
    return report.seconds(lambda: learn_metric(archive, kind, "deep"))


def name(archive: Archive, method: str, kind: str) -> float:
    [metric_id] = archive.values("SELECT metric_id FROM metrics WHERE kind = ?", kind)
    return report.seconds(lambda: name_archive(archive, recipe(archive, method), metric_id, nightly=False))


def jobs(faces: int) -> Iterator[tuple[str, tuple[float, float]]]:
    with tempfile.TemporaryDirectory() as scratch:
        generated.fill(archive := Archive(scratch), faces)
        for kind in ("euclidean", "ldml", "gmsl"):
            yield f"Learning {kind}", report.alone(learn, archive, kind)
        for method, kind in (("em", "euclidean"), ("hungarian", "gmsl")):
            yield f"Naming by {method} and {kind}", report.alone(name, archive, method, kind)


def many_pairs() -> float:
    rng, people = np.random.default_rng(0), 10_000
    x = (rng.normal(size=(people, 1, 300)) + 2 * rng.normal(size=(people, 4, 300))).reshape(-1, 300)
    x = (x / np.linalg.norm(x, axis=1, keepdims=True)).astype(np.float32)
    first, y = rng.integers(len(x), size=100_000), np.tile([1, -1], 50_000)
    second = np.where(y > 0, first ^ rng.integers(1, 4, len(y)), rng.integers(len(x), size=len(y)))
    return report.seconds(lambda: gmsl.GMSL(svm=False).fit(x[np.column_stack([first, second])], y))


def main() -> None:
    small, large = dict(jobs(100_000)), dict(jobs(1_000_000))
    report.table(
        ["Job", "100,000 faces, s", "1,000,000 faces, s", "Ratio", "Peak, GB"],
        ((job, small[job][0], seconds, seconds / small[job][0], peak) for job, (seconds, peak) in large.items()),
    )
    report.table(["GMSL on 100,000 pairs of 300 dimensions, s", "Peak, GB"], [report.alone(many_pairs)])


if __name__ == "__main__":
    main()
