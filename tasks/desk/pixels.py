"""Reading the pixels of a stored photo."""

from storage.archive import Archive
from storage.subjects import photos
from storage.subjects.photos import Photo
from tasks.sources.picture import WORKING_SIDE, Pixels, stored_pixels


def pixels_of(archive: Archive, photo: Photo, side: int = WORKING_SIDE) -> Pixels | None:
    """Read them from whichever of the photo's files still exists."""
    if pixels := stored_pixels(photo.path, photo.photo_id, side):
        return pixels
    others = (file.path for file in photos.files_of(archive, [photo.photo_id]) if file.path != photo.path)
    return next(filter(None, (stored_pixels(path, photo.photo_id, side) for path in others)), None)
