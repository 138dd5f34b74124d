"""Fits the confidence of names and of lookalikes to the first half of the Yahoo photos, as gmsl/naming/fitted.npz."""

from collections.abc import Iterator

import numpy as np
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

from benchmarks import report
from benchmarks.yahoo_parts import Named, Yahoo
from gmsl.naming import confidence, fitted
from gmsl.naming.sweeps import Parts

SMALL = {50: 24, 300: 8, 900: 3, 1700: 1}  # photos in an archive, and how many such archives
Examples = Iterator[tuple[dict[str, np.ndarray], np.ndarray, np.ndarray]]  # signs, answers and weights


def name_examples(yahoo: Yahoo) -> Examples:
    first = set(yahoo.halves[0])
    for photo_ids in [None, *(yahoo.draw(0, size, seed) for size, count in SMALL.items() for seed in range(count))]:
        for archive in yahoo.part(photo_ids):
            named = Named(archive, parts=Parts(confidence=False))
            problem, solution = named.problem, named.solution
            edges = np.flatnonzero(solution.doubted > confidence.LEAST)
            faces = problem.faces.take(problem.graph.face[edges]).to_pylist()
            right, weight = [], []
            for face, mention in zip(
                faces, problem.slots["mention"].take(problem.graph.slot[edges]).to_pylist(), strict=True
            ):
                true = yahoo.true_name.get(face["face_id"])
                judged = true is not None or any(f.name == mention for f in yahoo.truth.get(face["photo_id"], []))
                right.append(true == mention)
                weight.append((face["photo_id"] in first) * judged * (1 if photo_ids else 3))
            yield (
                confidence.signs(solution.naming, solution.swept, solution.doubted)(edges),
                np.array(right),
                np.array(weight),
            )


def lookalike_examples(yahoo: Yahoo) -> Examples:
    identities = yahoo.identities()
    for seed, size in enumerate([None] * 6 + [300, 300, 900, 900]):
        kept = size and yahoo.draw(0, size, seed)
        unnamed = set(sorted(kept)[::5]) if kept else yahoo.draw(0, 360, seed)
        for archive in yahoo.part(kept, unnamed):
            named = Named(archive)
            found, rows = named.survey.lookalikes(named.given())
            right = yahoo.lookalikes_judged(rows.to_pylist(), identities)
            yield found.signs, right == 1, np.isin(rows["photo_id"].to_pylist(), list(unnamed)) & ~np.isnan(right)


def fit(name: str, examples: Examples, units: int, pull: float) -> dict[str, np.ndarray]:
    signs, answers, weights = zip(*examples, strict=True)
    x = np.vstack([np.column_stack(list(some.values())) for some in signs])
    y, weight = np.concatenate(answers), np.concatenate(weights).astype(float)
    x, y, weight = x[weight > 0], y[weight > 0], weight[weight > 0]
    scaler = StandardScaler().fit(x)
    network = MLPClassifier((units,), alpha=pull, max_iter=400, random_state=0)
    network.fit(scaler.transform(x), y, sample_weight=weight / weight.mean())
    inner = network.coefs_[0] / scaler.scale_[:, None]
    arrays = {"inner": inner, "inner bias": network.intercepts_[0] - scaler.mean_ @ inner}
    arrays |= {"outer": network.coefs_[1][:, 0], "outer bias": network.intercepts_[1][0]}
    return {f"{name} signs": np.array(list(signs[0]))} | {f"{name} {k}": np.float32(a) for k, a in arrays.items()}


def main() -> None:
    yahoo = Yahoo.ingested(report.data_folder(__doc__), report.CACHE / "yahoo")
    arrays = fit("confidence", name_examples(yahoo), units=32, pull=0.4)
    np.savez(fitted.FILE, **arrays)  # lookalikes rest on it
    np.savez(fitted.FILE, **arrays, **fit("lookalike", lookalike_examples(yahoo), units=8, pull=0.5))


if __name__ == "__main__":
    main()
