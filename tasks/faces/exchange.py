"""Exchanging features with other programs: exporting the aligned faces, and importing the vectors that were made from
them.
"""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from PIL import Image

from storage.archive import Archive
from storage.disk.schema import TABLES
from storage.errors import CutlineError
from storage.subjects import faces
from tasks import limits
from tasks.choices import FEATURES
from tasks.faces import geometry
from tasks.sources.picture import stored_pixels


@dataclass(frozen=True)
class Imported:
    vectors: int
    length: int
    unknown: int  # ids in the file that are no face of the archive
    lacking: int  # faces that still have no vector

    def __str__(self) -> str:
        return (
            f"{self.vectors:,} vectors of length {self.length} imported; {self.unknown:,} unknown ids skipped; "
            f"{self.lacking:,} faces have none, and get names from captions alone"
        )


def write_crops(photos: list[faces.FacesOfPhoto], folder: Path) -> int:
    """Write each face as FACE_ID.png, and return how many were written.

    Faces whose photo file has gone are left out.
    """
    written = 0
    for photo in photos:
        pixels = stored_pixels(photo.path, photo.photo_id)
        for face in photo.faces if pixels else ():
            points = np.reshape(face.points, (5, 2)) * pixels.scale  # type: ignore[union-attr]
            chip = geometry.aligned(pixels.rgb, points, "arcface")  # type: ignore[union-attr]
            Image.fromarray(chip).save(folder / f"{face.face_id}.png", compress_level=1)
            written += 1
    return written


def import_features(archive: Archive, name: str, path: Path) -> Imported:
    """Store the vectors, replacing any that their faces have. If the file has any error, nothing is stored."""
    is_taken = name in (*FEATURES, *TABLES) or name.startswith(("own-", "former-"))
    if is_taken or not re.fullmatch(r"[a-z][a-z0-9_-]{0,39}", name):
        raise CutlineError(f"{name} cannot name your features. Take a new name in lower case, such as arcface.")
    ids, x = _read(path)
    with archive.job("features import"):
        known = pc.is_in(ids, faces.ids(archive)).to_numpy(zero_copy_only=False)
        if not known.any():
            raise CutlineError(f"No face_id of {path} is in this archive. Take them from `cutline features crops`.")
        held = faces.vectors(archive, name, faces.sample(archive, name, 1))[0]
        if held.size and held.shape[1] != x.shape[1]:
            raise CutlineError(
                f"The vectors of {name} have length {held.shape[1]}, and these {x.shape[1]}. Give them another name."
            )
        faces.replace_vectors(archive, name, ids.filter(known), x[known])
        return Imported(
            int(known.sum()), x.shape[1], int((~known).sum()), faces.count(archive) - faces.count(archive, name)
        )


def _read(path: Path) -> tuple[pa.Array, np.ndarray]:
    try:
        with path.open("rb") as file:
            parquet = pq.ParquetFile(file)
            if missing := {"face_id", "vector"} - set(parquet.schema_arrow.names):
                found = ", ".join(parquet.schema_arrow.names[:20])
                raise CutlineError(f"{path} has no {min(missing)} column (found: {found}). Add it, or rename one.")
            table = parquet.read(["face_id", "vector"])
        ids = table["face_id"].cast(pa.string()).combine_chunks()
        vectors = table["vector"].cast(pa.large_list(pa.float32())).combine_chunks()
    except pa.ArrowException as error:
        raise CutlineError(f"{path} is not Parquet with face_id as text and vector as numbers ({error}).") from None
    lengths = vectors.value_lengths().fill_null(0).to_numpy()
    if not len(ids) or not 0 < lengths.min() == lengths.max() <= limits.VECTOR_LENGTH:
        span = f"of lengths {lengths.min()} to {lengths.max()}" if len(ids) else "none"
        raise CutlineError(
            f"The vectors of {path} are {span}. Give all one length, from 1 to {limits.VECTOR_LENGTH:,}."
        )
    x = vectors.flatten().to_numpy(zero_copy_only=False).reshape(len(ids), -1)
    if len(bad := np.flatnonzero(~np.isfinite(x).all(1))):
        raise CutlineError(
            f"{len(bad):,} vectors of {path} hold NaN or infinity, the first for {ids[bad[0]]}. Leave them out."
        )
    if repeats := len(ids) - pc.count_distinct(ids, mode="all").as_py():
        raise CutlineError(f"{repeats:,} rows of {path} repeat a face_id. Give each face one vector.")
    return ids, x
