"""Which features and which stored metric serve a request, and when a new metric is due."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, get_args

from storage import metrics, runs
from storage.archive import Archive
from storage.errors import CutlineError
from storage.features import DEEP
from storage.runs import Recipe, Run
from tasks.choices import AUTO, FEATURES, METHOD, METRICS, MIN_CONFIDENCE, Method
from tasks.learning.settings import read_settings

# A metric is learned again once the archive has grown by this factor, or has so many new decisions: that number, and
# one for so many faces. Less adds too few pairs to change it, and a new metric costs a full run.
GROWTH, NEW_DECISIONS, FACES_A_DECISION = 1.25, 50, 200
FORMER_MIN_CONFIDENCE = 0.55  # the default of formats 1 and 2


DEFAULTS = Recipe(METHOD, AUTO, DEEP, True, MIN_CONFIDENCE, {})


def recipe(
    archive: Archive,
    method: str | None = None,
    metric: str | None = None,
    features: str | None = None,
    priors: bool | None = None,
    min_confidence: float | None = None,
    settings: Sequence[str] | Mapping[str, Any] | None = None,
    *,
    defaults: bool = False,
) -> Recipe:
    """What a user asks for, checked. What they leave out is the current run's, or with `defaults` Cutline's own."""
    if min_confidence is not None and not 0 <= min_confidence <= 1:
        raise CutlineError("min_confidence is a probability: give a number from 0 to 1.")
    if method is not None and method not in get_args(Method):
        raise CutlineError(f"There is no method {method}. Choose from {', '.join(get_args(Method))}.")
    current = None if defaults else runs.current(archive)
    stated: dict[str, Any] = {"method": method, "priors": priors, "min_confidence": min_confidence}
    kept = replace(inherited(current) if current else DEFAULTS, **{k: v for k, v in stated.items() if v is not None})
    return _with_metric(archive, kept, metric, features, read_settings(settings))


def _with_metric(
    archive: Archive, kept: Recipe, metric: str | None, features: str | None, settings: dict[str, str]
) -> Recipe:
    if metric and not is_kind(metric):
        stored = by_id(archive, metric, features)
        kept = replace(kept, metric=metric, features=stored.features, settings=stored.settings)
    elif metric and metric != kept.metric:
        kept = replace(kept, metric=metric, settings=kept.settings if metric == kind_of(kept.metric) else {})
    if features and features != kept.features:
        # A stored metric fits only its own features, and a default was never the user's choice.
        if not metric and (not is_kind(kept.metric) or kept.metric == default_kind(kept.features)):
            kept = replace(kept, metric=default_kind(features), settings={})
        kept = replace(kept, features=check_features(archive, features))
    if settings and kept.metric == AUTO:
        raise CutlineError("--set takes the settings of one kind of metric. Name that kind with --metric.")
    if settings and not is_kind(kept.metric):
        raise CutlineError(f"{kept.metric} is learned already, so it takes no settings. Give a kind with --metric.")
    return replace(kept, settings=kept.settings | settings)


def differences(before: Recipe, after: Recipe) -> str:
    changed = [
        f"{name} from {vars(before)[name]} to {value}"
        for name, value in vars(after).items()
        if value != vars(before)[name]
    ]
    return f"Settings changed: {'; '.join(changed)}." if changed else "No setting has changed."


def inherited(run: Run) -> Recipe:
    """The run's recipe, for a night. Where it had an earlier release's default, it now has today's."""
    recipe = run.recipe
    if run.format is None and recipe.min_confidence == FORMER_MIN_CONFIDENCE:
        recipe = replace(recipe, min_confidence=MIN_CONFIDENCE)
    if run.format is None and (recipe.metric, recipe.features) == ("euclidean", DEEP):
        recipe = replace(recipe, metric=AUTO)
    return recipe


def is_own(metric: str) -> bool:
    return ":" in metric


def is_kind(metric: str) -> bool:
    return metric in (AUTO, *METRICS) or is_own(metric)


def default_kind(features: str) -> str:
    return FEATURES.get(features, "euclidean")


def check_features(archive: Archive, features: str) -> str:
    known = dict.fromkeys([*FEATURES, *archive.catalogue().features()])
    if features not in known:
        raise CutlineError(
            f"There are no features {features}. Choose from {', '.join(known)}, or use `cutline features import`."
        )
    return features


def check_kind(kind: str) -> str:
    if not is_kind(kind):
        raise CutlineError(f"There is no kind of metric {kind}. Choose from {', '.join(METRICS)}, or module:Class.")
    return kind


def by_id(archive: Archive, metric_id: str, features: str | None) -> metrics.Stored:
    """The metric, if it can be applied to the archive's features."""
    metric = next((metric for metric in metrics.listing(archive) if metric.metric_id == metric_id), None)
    if not metric:
        raise CutlineError(
            f"There is no metric {metric_id}. Give a kind to learn ({', '.join(METRICS)}, or module:Class), "
            'or an id from `cutline sql "FROM metrics"`.'
        )
    remedy = f"Learn a new one with --metric {metric.kind}."
    if features and features != metric.features:
        raise CutlineError(
            f"{metric_id} was learned on {metric.features} features, and cannot compare {features} features. {remedy}"
        )
    if not applies(archive, metric):
        raise CutlineError(
            f"{metric_id} was learned on the features of another embedder than the archive now has. {remedy}"
        )
    return metric


def applies(archive: Archive, metric: metrics.Stored) -> bool:
    return metric.space == metrics.space(archive, metric.features)


def latest(archive: Archive, recipe: Recipe) -> metrics.Stored | None:
    """An id's metric, or a kind's newest. An id whose metric has gone, as to `forget`, stands for its kind."""
    fitting = [m for m in metrics.listing(archive) if m.features == recipe.features and applies(archive, m)]
    if recipe.metric == AUTO:
        return next((m for m in fitting if m.automatic), None)
    alike = [m for m in fitting if (m.kind, m.settings) == (kind_of(recipe.metric), recipe.settings)]
    return next(iter([m for m in fitting if m.metric_id == recipe.metric] or alike), None)


def kind_of(metric: str) -> str:
    return metric if is_kind(metric) else metric.partition("-")[0]


def is_due(archive: Archive, metric: metrics.Stored) -> bool:
    growth, (decisions, undone) = metrics.growth(archive, metric), metrics.decisions_since(archive, metric)
    # What is not linear is stored as vectors, so it knows only the faces that it has seen.
    enough = max(NEW_DECISIONS, metric.archive_faces / FACES_A_DECISION)
    return growth > (1 if metric.transforms else GROWTH) or decisions >= enough or undone > 0
