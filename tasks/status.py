"""An archive's state, for its operator and for a monitor."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from storage.archive import Archive, nights
from storage.subjects import names, photos, runs
from tasks.captions import reader_version
from tasks.faces.feature_sets import DLIB


@dataclass(frozen=True)
class Status:
    trouble: str | None
    last_night: nights.Night | None
    job: str | None  # the job that is running now
    run_id: str | None
    counts: dict[str, int]
    waiting: dict[str, int]  # how many items of each kind wait for an editor
    models: dict[str, str | None]
    fallbacks: list[str]  # the weaker models that are used in place of missing ones

    @classmethod
    def of(cls, archive: Archive, within: float | None) -> "Status":
        night = nights.last(archive)
        run = runs.current(archive)
        counts = names.totals(archive)
        used = archive.settings().models
        readers = sorted(reader or "rules" for reader in photos.readers(archive))
        models = {
            "detector": used.detector if used else None,
            "embedder": used.embedder_file or used.embedder.name if used else None,
            "reader": ", ".join(readers) or None,
            "metric": run.metric_id if run else None,
        }
        waiting = {name: counts.pop(name) for name in ("inbox", "queue")}
        return cls(
            trouble=_trouble(night, within),
            last_night=night,
            job=archive.busy_with(),
            run_id=archive.settings().current_run,
            counts=counts,
            waiting=waiting,
            models=models,
            fallbacks=list(fallbacks(archive)),
        )

    def __str__(self) -> str:
        night = self.last_night
        models = (
            f"{name} {model}{' (a fallback)' * (name in self.fallbacks)}"
            for name, model in self.models.items()
            if model
        )
        lines = {
            "Last night": f"{night.result}, begun {night.began}. {night.message or ''}" if night else "none yet",
            "Running": self.job,
            "Archive": ", ".join(f"{count:,} {name}" for name, count in self.counts.items())
            + f" ({self.run_id or 'no run'})",
            "For editors": ", ".join(f"{count:,} in the {name}" for name, count in self.waiting.items()),
            "Models": ", ".join(models),
            "Trouble": self.trouble,
        }
        return "\n".join(f"{label + ':':13}{text.strip()}" for label, text in lines.items() if text)


def fallbacks(archive: Archive) -> dict[str, str]:
    """Return the weaker models that are used in place of missing ones, each with its description."""
    used, found = archive.settings().models, {}
    if used and used.detector == "hog":
        found["detector"] = "the HOG detector instead of YuNet"
    if used and used.embedder.name == DLIB.name and not used.chosen:
        found["embedder"] = "dlib's face features instead of SFace"
    if reader_version.PLAIN in photos.readers(archive):
        found["reader"] = "spaCy's plain entities instead of the learned caption reader"
    return found


def fallback_notice(archive: Archive) -> str:
    """Return the notice for a run's summary. It is empty if the default models are in use."""
    weaker = "; ".join(fallbacks(archive).values())
    return weaker and f"Fewer faces are named, because weaker models are in use: {weaker}."


def _trouble(night: nights.Night | None, within: float | None) -> str | None:
    if night and night.result in ("failed", "killed"):
        return f"The last night {'failed' if night.result == 'failed' else 'was killed'}."
    if within is None:
        return None
    age = night and datetime.now(UTC) - datetime.fromisoformat(night.ended or night.began)
    return None if age and age / timedelta(hours=1) <= within else f"No night has ended within {within:g} hours."
