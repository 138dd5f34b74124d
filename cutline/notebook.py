"""An archive from Python, with no Prefect and no server. It calls the same steps as the flows."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from storage.archive import Archive
from storage.disk.features import DEEP
from storage.subjects import faces
from tasks.faces.compute import describe_faces
from tasks.learning import registry
from tasks.learning.settings import read_settings
from tasks.naming.compare import compare
from tasks.naming.job import learn_kind, make_run, training_data_of
from tasks.naming.settings import resolve_settings
from tasks.runner import Runner


class OpenArchive:
    def __init__(self, path: str | Path | None) -> None:
        self._archive = Archive(path).require()

    def sql(self, query: str, *parameters: Any) -> duckdb.DuckDBPyRelation:
        """Run a DuckDB query on the archive's views, as they are now."""
        return self._archive.connect(memory=None).sql(query, params=parameters)

    def features(self, features: str = DEEP) -> tuple[list[str], np.ndarray]:
        """Return the face ids, and a (faces, d) matrix of their vectors."""
        face_ids = faces.sample(self._archive, self._described(features), None)
        return face_ids, faces.vectors(self._archive, features, face_ids)[0]

    def pairs(self, features: str = DEEP) -> tuple[np.ndarray, np.ndarray]:
        """Return the training data: (n, 2, d) pairs of features, and y, which is +1 for one person and -1 for two."""
        with self._archive.job("pairs"):
            pairs = training_data_of(self._archive, self._described(features)).pairs(minimum=0)
        return pairs.x[pairs.index], pairs.y

    def learn(self, metric: Any = "ldml", features: str = DEEP, **settings: Any) -> str:
        """Learn and store a metric, and return its id.

        `metric` is a built-in kind, or an estimator, which is copied.
        """
        if isinstance(metric, str):
            registry.check_kind(metric)
        elif settings:
            raise TypeError("An estimator takes its settings in its own constructor.")
        with self._archive.job("learn"):
            return learn_kind(self._archive, metric, self._described(features), read_settings(settings), Runner())

    def name(
        self,
        metric: Any = None,
        features: str | None = None,
        *,
        method: str | None = None,
        priors: bool | None = None,
        min_confidence: float | None = None,
        defaults: bool = False,
        trial: bool = True,
        **settings: Any,
    ) -> str:
        """Name the faces in a new run, and return its id. `metric` is a stored metric's id, a kind or an estimator.

        An argument that is left out keeps the current run's value, or with `defaults` takes Cutline's own.
        """
        with self._archive.job("name"):
            if metric is not None and not isinstance(metric, str):
                metric = self.learn(metric, features or resolve_settings(self._archive, defaults=defaults).features)
            naming = resolve_settings(
                self._archive, method, metric, features, priors, min_confidence, settings, defaults=defaults
            )
            return make_run(self._archive, naming, Runner(), relearn=registry.is_kind(metric or ""), trial=trial)

    def compare(self, *runs: str) -> list[dict[str, Any]]:
        """Rank these runs, or all runs, the best first. The rows are those of `cutline compare --json`."""
        return list(map(asdict, compare(self._archive, list(runs))))

    def _described(self, features: str) -> str:
        with self._archive.job("features"):
            describe_faces(self._archive, registry.check_features(self._archive, features), Runner())
        return features
