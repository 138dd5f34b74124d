"""Learning a metric from an archive, and storing it."""

import logging
import warnings
from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

from sklearn.exceptions import ConvergenceWarning

from storage.archive import Archive
from storage.errors import CutlineError
from storage.subjects import faces, metrics
from tasks.choices import AUTO, METRICS
from tasks.learning import own
from tasks.learning.kinds.plain import euclidean
from tasks.learning.metric import Metric
from tasks.learning.selection import CANDIDATES, select_kind
from tasks.learning.settings import arguments
from tasks.learning.training_data import NotEnoughData, TrainingData

log = logging.getLogger("cutline")


def learn_metric(archive: Archive, data: TrainingData, kind: Any, settings: Mapping[str, str] | None = None) -> str:
    """Learn a metric, store it and return its id. `kind` is a built-in kind, `module:Class`, or an estimator."""
    features, settings = data.features, dict(settings or {})
    name = kind if isinstance(kind, str) else f"{type(kind).__module__}:{type(kind).__qualname__}"
    note, transform, automatic = None, None, name == AUTO
    if automatic:
        selection = select_kind(data, _built_in)
        name, note, settings = selection.kind, selection.note, CANDIDATES[selection.kind]
        log.warning("%s", note)
    try:
        if name in METRICS:
            metric = _built_in(data, name, settings)
        else:
            metric, transform = own.learn_own(data, _made(name, settings) if isinstance(kind, str) else kind)
    except NotEnoughData as shortage:
        if name not in METRICS:
            raise CutlineError(f"There is too little to learn {name} from ({shortage}). Ingest more photos.") from None
        note = f"Too little to learn {name} from ({shortage}): using the Euclidean distance."
        log.warning("%s", note)
        metric = euclidean(data)
    pairs = data.pairs_used
    facts = metrics.MetricInfo(name, features, pairs.count(1) if pairs else 0, note, settings, automatic)
    transformed = transform and ((ids, transform(x)) for ids, x in faces.blocks(archive, features))
    return metrics.add(archive, facts, metric.arrays(), sorted(data.faces_used), pairs and pairs.rows(), transformed)


def _built_in(data: TrainingData, kind: str, settings: Mapping[str, str]) -> Metric:
    learn = resolve_name(METRICS[kind])
    # The kinds stop their optimisers early on purpose, since some pairs from captions are wrong.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        try:
            return learn(data, **arguments(kind, learn, settings))
        except ValueError as error:
            if not settings:
                raise
            raise CutlineError(f"{kind} cannot be learned with these settings ({error}). Change them.") from None


def _made(name: str, settings: Mapping[str, str]) -> Any:
    make = own.imported(name)
    with own.blamed_on(name):
        return make(**arguments(name, make, settings))
