"""Feature sets. Each is declared in the catalogue, and has a table of its own with one vector for each face."""

from dataclasses import dataclass

DEEP = "deep"  # the table of the archive's current embedder, whichever that is


@dataclass(frozen=True)
class FeatureSet:
    """A kind of face vector. A field is None where it does not apply, or where an earlier release did not record it."""

    name: str
    length: int | None = None
    sha256: str | None = None  # of the model's file
    alignment: str | None = None  # how a face is cut out: a key of `tasks.faces.geometry.ALIGNMENTS`
    input: str | None = None  # the channel order and the range of values that the model takes, such as "rgb:0..255"

    @property
    def space(self) -> str:
        """A key that is equal for two sets whose vectors can be compared. A user's model is identified by its hash."""
        return f"{self.name} {self.input}" if self.name == self.sha256 and self.input else self.name


@dataclass(frozen=True)
class Models:
    """The models that found an archive's faces and computed their deep features."""

    detector: str
    embedder: FeatureSet
    embedder_file: str | None = None  # set if the user supplied the model
    chosen: bool = False  # true if the user chose the embedder, so that no better default replaces it
