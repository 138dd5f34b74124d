"""Computing features for the stored faces that lack them."""

from storage.archive import Archive
from storage.archive.vectors import add_vectors
from storage.errors import CutlineError
from storage.subjects import faces
from tasks.choices import FEATURES
from tasks.faces.feature_sets import DESCRIPTORS
from tasks.runner import Runner


def describe_faces(archive: Archive, features: str, runner: Runner) -> None:
    """Compute these features for the faces that lack them.

    Imported features cannot be computed, and are left as they are.
    """
    if features not in FEATURES or faces.count(archive, features) == faces.count(archive):
        return
    from tasks.faces.describe import describe_batch

    if features in DESCRIPTORS:
        faces.declare(archive, DESCRIPTORS[features])
    lacking = faces.lacking(archive, features)
    models = archive.settings().models
    for vectors in runner.in_batches(describe_batch, lacking, features, models, label=f"Computing {features} features"):
        add_vectors(archive, features, vectors)
    if features in DESCRIPTORS and not faces.count(archive, features):
        raise CutlineError(
            f"{features} features are computed from the photos, and none of their files was found. Mount their share."
        )
