"""Methods, metrics and features on the Yahoo News photos, and whether `compare` ranks them as the truth does.

The runs give every name that is more likely right than wrong, at which F1 is about highest.
"""

from itertools import permutations

from scipy.stats import spearmanr

import cutline
from benchmarks import report
from benchmarks.labelled import Yahoo
from storage.subjects import runs

# Features, metric, method, and whether with priors.
RUNS = [
    *(("deep", kind, "em", True) for kind in ("euclidean", "ldml", "gmsl", "lda", "lmnn")),
    ("deep", "euclidean", "hungarian", True),
    *(("deep", "euclidean", method, False) for method in ("em", "hungarian")),
    *(
        (features, kind, "hungarian", False)
        for features in ("sift", "lbp")
        for kind in ("pca", "ldml", "mildml", "gmsl")
    ),
    *(("sift", kind, "em", True) for kind in ("pca", "gmsl")),
]


def main() -> None:
    yahoo = Yahoo(report.data_folder(__doc__))
    archive, learned, made = cutline.open_archive(yahoo.archive.folder), {}, {}
    for features, kind, method, priors in RUNS:
        metric_id = learned[features, kind] = learned.get((features, kind)) or archive.learn(kind, features)
        made[archive.name(metric_id, method=method, priors=priors, min_confidence=0.5)] = (
            features,
            kind,
            method,
            "yes" if priors else "no",
        )
    true = {run_id: yahoo.figures(runs.names(yahoo.archive, run_id)) for run_id in made}
    score = {row["run_id"]: row["score"] for row in archive.compare(*made)}
    rows = ([*made[run], *list(true[run].values())[:3], score[run]] for run in made)
    report.table(["Features", "Metric", "Method", "Priors", "Precision", "Recall", "F1", "`compare`"], rows)
    f1 = {run_id: figures["f1"] for run_id, figures in true.items()}
    worst = max(f1[b] - f1[a] for a, b in permutations(made, 2) if score[a] > score[b])
    agreement = spearmanr([f1[run] for run in made], [score[run] for run in made]).statistic
    trial = report.seconds(lambda: archive.name(learned["deep", "euclidean"]), repeats=3)
    report.table(
        ["Spearman", "Most F1 lost by a preference", "A trial from Python, s"], [(float(agreement), worst, trial)]
    )


if __name__ == "__main__":
    main()
