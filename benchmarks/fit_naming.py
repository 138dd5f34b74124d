"""Fits the confidence of names and of lookalikes, as gmsl/naming/fitted.npz. Only the first halves' truth is used."""

from collections.abc import Iterable, Iterator

import numpy as np
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

from benchmarks import report
from benchmarks.labelled import Labelled, Named, Wire, Yahoo
from gmsl.naming import confidence, fitted
from gmsl.naming.shards import Shard
from tasks.naming.problem import Problem
from tasks.naming.solve import Solution

# The networks must suit archives of any size. These are numbers of photos, and how many such archives are drawn.
YAHOO_SIZES, WIRE_SIZES = {50: 20, 300: 5, 1000: 1}, {50: 8, 170: 1}
NETWORKS = 5  # that are averaged, since one alone depends on its seed
Examples = tuple[dict[str, np.ndarray], np.ndarray, np.ndarray]  # inputs, answers and weights


def inputs_of(shard: Shard, solution: Solution, problem: Problem, edges: np.ndarray) -> dict[str, np.ndarray]:
    """These archives are one shard each."""
    chances, context = confidence.local(shard, solution.chances, solution.other_photos, problem.neighbourhood)
    return confidence.inputs(shard, chances, context, edges)


def examples_of(labelled: Labelled, photo_ids: set[str] | None, weight: float) -> Examples:
    with labelled.part(photo_ids) as archive:
        named = Named(archive)
    problem, solution, first = named.problem, named.solution, set(labelled.halves[0])
    edges = np.flatnonzero(solution.chances.doubted[:] > confidence.LEAST)
    faces = problem.faces.take(problem.graph.face[edges]).to_pylist()
    mentions = problem.slots["mention"].take(problem.graph.slot[edges]).to_pylist()
    verdicts = [
        labelled.is_right(face["photo_id"], face["face_id"], mention) if face["photo_id"] in first else None
        for face, mention in zip(faces, mentions, strict=True)
    ]
    [inputs] = solution.photos.each(inputs_of, solution.naming, solution, problem, edges)
    return inputs, np.array([v is True for v in verdicts]), weight * np.array([v is not None for v in verdicts])


def name_examples(labelled: Labelled, sizes: dict[int, int], weight: float) -> Iterator[Examples]:
    yield examples_of(labelled, None, 3 * weight)
    for size, count in sizes.items():
        for seed in range(count):
            yield examples_of(labelled, labelled.draw(0, size, seed), weight)


def lookalike_examples(yahoo: Yahoo) -> Iterator[Examples]:
    identities = yahoo.identities()
    for seed, size in enumerate([None] * 3 + [300, 900]):
        kept = size and yahoo.draw(0, size, seed)
        unnamed = set(sorted(kept)[::5]) if kept else yahoo.draw(0, 360, seed)
        with yahoo.part(kept, unnamed) as archive:
            named = Named(archive)
        found, rows = named.lookalikes()
        right = yahoo.lookalikes_judged(rows.to_pylist(), identities)
        yield found.inputs, right == 1, np.isin(rows["photo_id"].to_pylist(), list(unnamed)) & ~np.isnan(right)


def fit(name: str, examples: Iterable[Examples], units: int, pull: float) -> dict[str, np.ndarray]:
    """The mean of several networks' log-odds is one network, whose hidden layer has the units of them all."""
    inputs, answers, weights = zip(*examples, strict=True)
    x = np.vstack([np.column_stack(list(some.values())) for some in inputs])
    y, weight = np.concatenate(answers), np.concatenate(weights).astype(float)
    x, y, weight = x[weight > 0], y[weight > 0], weight[weight > 0]
    scaler = StandardScaler().fit(x)
    networks = [MLPClassifier((units,), alpha=pull, max_iter=400, random_state=seed) for seed in range(NETWORKS)]
    for network in networks:
        network.fit(scaler.transform(x), y, sample_weight=weight / weight.mean())
    inner = np.hstack([network.coefs_[0] for network in networks]) / scaler.scale_[:, None]
    arrays = {
        "inner": inner,
        "inner bias": np.hstack([network.intercepts_[0] for network in networks]) - scaler.mean_ @ inner,
        "outer": np.hstack([network.coefs_[1][:, 0] for network in networks]) / NETWORKS,
        "outer bias": np.mean([network.intercepts_[1][0] for network in networks]),
    }
    return {f"{name} signs": np.array(list(inputs[0]))} | {f"{name} {k}": np.float32(a) for k, a in arrays.items()}


def main() -> None:
    data = report.data_folder(__doc__)
    yahoo, examples = [Yahoo(data, setup) for setup in ("default", "dlib")], []
    for labelled, weight in zip(yahoo, (1, 0.4), strict=True):
        examples += name_examples(labelled, YAHOO_SIZES, weight)
    for setup, weight in {"default": 2.7, "dlib": 0.7, "hog-dlib": 0.7}.items():
        examples += name_examples(Wire(data, setup), WIRE_SIZES, weight)
    arrays = fit("confidence", examples, units=16, pull=0.4)
    np.savez(fitted.FILE, **arrays)  # lookalikes rest on it
    lookalikes = (examples for labelled in yahoo for examples in lookalike_examples(labelled))
    np.savez(fitted.FILE, **arrays, **fit("lookalike", lookalikes, units=8, pull=0.5))


if __name__ == "__main__":
    main()
