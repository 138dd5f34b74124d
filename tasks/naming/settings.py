"""Working out a run's settings from what a user asks for and from what the current run used."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, get_args

from storage.archive import Archive
from storage.disk.features import DEEP
from storage.errors import CutlineError
from storage.subjects import runs
from storage.subjects.runs import NamingSettings, Run
from tasks.choices import AUTO, METHOD, MIN_CONFIDENCE, Method
from tasks.learning import registry
from tasks.learning.settings import read_settings

FORMER_MIN_CONFIDENCE = 0.55  # the default of formats 1 and 2


DEFAULTS = NamingSettings(METHOD, AUTO, DEEP, True, MIN_CONFIDENCE, {})


def resolve_settings(
    archive: Archive,
    method: str | None = None,
    metric: str | None = None,
    features: str | None = None,
    priors: bool | None = None,
    min_confidence: float | None = None,
    settings: Sequence[str] | Mapping[str, Any] | None = None,
    *,
    defaults: bool = False,
) -> NamingSettings:
    """Check what a user asks for.

    A setting that is left out keeps the current run's value or, with `defaults`, takes Cutline's default.
    """
    if min_confidence is not None and not 0 <= min_confidence <= 1:
        raise CutlineError("min_confidence is a probability: give a number from 0 to 1.")
    if method is not None and method not in get_args(Method):
        raise CutlineError(f"There is no method {method}. Choose from {', '.join(get_args(Method))}.")
    current = None if defaults else runs.current(archive)
    stated: dict[str, Any] = {"method": method, "priors": priors, "min_confidence": min_confidence}
    kept = replace(inherited(current) if current else DEFAULTS, **{k: v for k, v in stated.items() if v is not None})
    return _with_metric(archive, kept, metric, features, read_settings(settings))


def _with_metric(
    archive: Archive, kept: NamingSettings, metric: str | None, features: str | None, settings: dict[str, str]
) -> NamingSettings:
    if metric and not registry.is_kind(metric):
        stored = registry.by_id(archive, metric, features)
        kept = replace(kept, metric=metric, features=stored.features, settings=stored.settings)
    elif metric and metric != kept.metric:
        kept = replace(kept, metric=metric, settings=kept.settings if metric == registry.kind_of(kept.metric) else {})
    if features and features != kept.features:
        # A stored metric fits only its own features. The metric is also chosen afresh if it was only a default.
        if not metric and (not registry.is_kind(kept.metric) or kept.metric == registry.default_kind(kept.features)):
            kept = replace(kept, metric=registry.default_kind(features), settings={})
        kept = replace(kept, features=registry.check_features(archive, features))
    if settings and kept.metric == AUTO:
        raise CutlineError("--set takes the settings of one kind of metric. Name that kind with --metric.")
    if settings and not registry.is_kind(kept.metric):
        raise CutlineError(f"{kept.metric} is learned already, so it takes no settings. Give a kind with --metric.")
    return replace(kept, settings=kept.settings | settings)


def differences(before: NamingSettings, after: NamingSettings) -> str:
    changed = [
        f"{name} from {vars(before)[name]} to {value}"
        for name, value in vars(after).items()
        if value != vars(before)[name]
    ]
    return f"Settings changed: {'; '.join(changed)}." if changed else "No setting has changed."


def inherited(run: Run) -> NamingSettings:
    """Return a run's settings for the next night.

    An earlier release's default threshold is replaced by today's default.
    """
    naming = run.naming
    if run.format is None and naming.min_confidence == FORMER_MIN_CONFIDENCE:
        naming = replace(naming, min_confidence=MIN_CONFIDENCE)
    if run.format is None and (naming.metric, naming.features) == ("euclidean", DEEP):
        naming = replace(naming, metric=AUTO)
    return naming
