"""Learning a metric from an archive, and storing it."""

import logging
from pkgutil import resolve_name

from storage import metrics
from storage.archive import Archive
from tasks.choices import METRICS
from tasks.learning.kinds.plain import euclidean
from tasks.learning.lesson import Lesson, TooLittle


def learn_metric(archive: Archive, kind: str, features: str) -> str:
    """Gives its id."""
    lesson, note = Lesson(archive, features), None
    try:
        metric = resolve_name(METRICS[kind])(lesson)
    except TooLittle as shortage:
        note = f"Too little to learn {kind} from ({shortage}): using the Euclidean distance."
        logging.getLogger("cutline").warning(note)
        metric = euclidean(lesson)
    facts = metrics.Facts(kind, features, lesson.pairs_used.count(1) if lesson.pairs_used else 0, note)
    return metrics.add(archive, facts, metric.arrays(), sorted(lesson.faces_used))
