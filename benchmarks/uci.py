"""Classification error on the eight UCI sets of the GMSL paper, by three nearest neighbours under each metric."""

from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from scipy.stats import rankdata
from sklearn.impute import SimpleImputer
from sklearn.model_selection import StratifiedKFold, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import gmsl
from benchmarks import report

# The paper's numbers of training and test rows.
SETS = {
    "wine": (125, 53),
    "iris": (105, 45),
    "spectf_heart": (80, 187),
    "statlog_heart": (189, 81),
    "user_knowledge": (101, 44),
    "ilpd": (525, 58),
    "sonar": (188, 20),
    "seeds": (147, 63),
}
RUNS, NEIGHBOURS, PAIRS = 10, 3, 1500
LEARNERS: dict[str, tuple[Callable[[Any], Any], tuple[Any, ...]]] = {
    "Euclidean": (gmsl.Euclidean, (None,)),
    "LMNN": (lambda push: gmsl.LMNN(push=push), (0.1, 0.5, 0.9)),
    "LDML": (lambda alpha: gmsl.LDML(alpha=alpha, max_iter=50), (1, 30, 1000)),
    "GMSL": (lambda gamma: gmsl.GMSL(gamma=gamma, svm=False, tol=0.01, max_iter=100), (1e3, 3e4, 1e6)),
}


def error(learner: Any, x: np.ndarray, labels: np.ndarray, train: np.ndarray, test: np.ndarray) -> float:
    learner.set_params(preprocessor=x)
    if isinstance(learner, gmsl.LMNN):
        learner.fit(train, labels[train])
    else:
        pairs = np.random.default_rng(0).choice(train, (PAIRS, 2))
        learner.fit(pairs, np.where(labels[pairs[:, 0]] == labels[pairs[:, 1]], 1, -1))
    scores = learner.pair_score(np.array(list(product(test, train)))).reshape(len(test), -1)
    votes = labels[train][np.argsort(-scores)[:, :NEIGHBOURS]]
    predicted = np.where(votes[:, 1] == votes[:, 2], votes[:, 1], votes[:, 0])  # a tie goes to the nearest
    return float(np.mean(predicted != labels[test]))


def one_run(path: Path, run: int) -> list[float]:
    size = SETS[path.stem]
    rows = np.loadtxt(path, str, delimiter=",")[-sum(size) :]
    labels, every = rows[:, -1], np.arange(len(rows))
    if path.stem == "spectf_heart":  # it comes split
        train, test = np.split(every, [size[0]])
    else:
        train, test = train_test_split(every, train_size=size[0], stratify=labels, random_state=run)
    x = rows[:, :-1].astype(float)
    x = make_pipeline(SimpleImputer(), StandardScaler()).fit(x[train]).transform(x)
    inner = [
        (train[a], train[b]) for a, b in StratifiedKFold(3, shuffle=True, random_state=run).split(train, labels[train])
    ]
    errors = []
    for make, settings in LEARNERS.values():
        held_out = [sum(error(make(setting), x, labels, *split) for split in inner) for setting in settings]
        errors.append(error(make(settings[np.argmin(held_out)]), x, labels, train, test))
    return errors


def main() -> None:
    folder = report.data_folder(__doc__)
    runs = Parallel(-1)(delayed(one_run)(folder / f"{name}.csv", run) for name in SETS for run in range(RUNS))
    errors = 100 * np.reshape(runs, (len(SETS), RUNS, -1)).mean(1)
    rows = [*zip(SETS, errors, strict=True), ("Mean rank", rankdata(errors.round(6), axis=1).mean(0))]
    report.table(["Error, %", *LEARNERS], ([name, *(f"{value:.2f}" for value in row)] for name, row in rows))


if __name__ == "__main__":
    main()
