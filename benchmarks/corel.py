"""Keywords on Corel 5k, five for each test image: equal-weight kNN against each variant of TagProp."""

import csv
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from PIL import Image
from sklearn.metrics import average_precision_score, precision_recall_fscore_support
from sklearn.preprocessing import MultiLabelBinarizer

import gmsl
from benchmarks import report
from gmsl.tagprop import Weights
from tasks.keywords import descriptors, scenes


def read_split(path: Path) -> tuple[list[np.ndarray], list[list[str]]]:
    with path.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    pictures = [np.asarray(Image.open(path.parent / row["image"]).convert("RGB")) for row in rows]
    return pictures, [row["keywords"].replace(";", " ").split() for row in rows]


def figures(model: gmsl.TagProp, x: np.ndarray, truth: np.ndarray) -> tuple[float, float, float, int, float]:
    """Means over the words of precision and recall, their F1, the words ever recalled, and mean average precision."""
    precision, recall, _, _ = precision_recall_fscore_support(truth, model.predict(x), zero_division=0)
    p, r, seen = precision.mean(), recall.mean(), truth.any(0)
    ranking = average_precision_score(truth[:, seen], model.predict_proba(x)[:, seen])
    return p, r, 2 * p * r / (p + r), int(np.sum(recall > 0)), ranking


def main() -> None:
    folder = report.data_folder(__doc__)
    (train, train_words), (test, test_words) = read_split(folder / "train.csv"), read_split(folder / "test.csv")
    sample = train[:: len(train) // scenes.SAMPLE]
    vocabulary = descriptors.learn_vocabulary([descriptors.sample_patches(rgb) for rgb in sample])
    described = Parallel(-1)(delayed(descriptors.describe)(rgb, vocabulary) for rgb in train + test)
    x, x_test = np.split(np.array([np.concatenate(fifteen) for fifteen in described]), [len(train)])
    words = MultiLabelBinarizer().fit(train_words)
    y, truth, sizes = words.transform(train_words), words.transform(test_words), descriptors.sizes(vocabulary)

    def tagprop(weights: Weights, k: int, sigmoids: bool) -> gmsl.TagProp:
        return gmsl.TagProp(weights, n_neighbors=k, sigmoids=sigmoids, descriptor_sizes=sizes)

    # The baseline gets the k that suits it best on a held-out tenth of the training images.
    held = np.arange(len(x)) % 10 == 0
    k = max(
        (2, 3, 5, 10, 20),
        key=lambda k: figures(tagprop("equal", k, False).fit(x[~held], y[~held]), x[held], y[held])[2],
    )
    models = {f"Equal-weight kNN, k = {k}": tagprop("equal", k, False)}
    for weights in ("rank", "distance", "learned"):
        models |= {weights + ", sigmoids" * sigmoids: tagprop(weights, 200, sigmoids) for sigmoids in (False, True)}
    rows = ((name, *figures(model.fit(x, y), x_test, truth)) for name, model in models.items())
    report.table(["Weights", "Precision", "Recall", "F1", f"Words recalled, of {y.shape[1]}", "mAP"], rows)


if __name__ == "__main__":
    main()
