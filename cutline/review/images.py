"""Photos and faces as JPEG, cut on demand. Nothing is kept on disk."""

import io

from fastapi import APIRouter, HTTPException, Response
from PIL import Image

from cutline.review.rendering import Store
from storage.archive import Archive
from storage.subjects import faces, photos
from storage.subjects.faces import Box
from storage.subjects.photos import Photo
from tasks.desk.pixels import pixels_of

FACE_SIDE, SMALL_SIDE, PHOTO_SIDE = 192, 400, 1200
_PLACEHOLDER = """<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {0} {1}" width="{0}" height="{1}">
<rect width="100%" height="100%" fill="#8884"/>
<text x="50%" y="50%" text-anchor="middle" font-family="sans-serif" font-size="{2}" fill="#888">File missing</text>
</svg>"""

router = APIRouter(prefix="/images")


@router.get("/photos/{photo_id}")
def photo_image(store: Store, photo_id: str, small: bool = False) -> Response:
    photo = _photo(store, photo_id)
    pixels = pixels_of(store, photo, SMALL_SIDE if small else PHOTO_SIDE)
    return _jpeg(Image.fromarray(pixels.rgb)) if pixels else _placeholder(photo.width, photo.height)


@router.get("/faces/{face_id}")
def face_image(store: Store, face_id: str) -> Response:
    for face in faces.by_ids(store, [face_id]):
        crop = face_crop(store, _photo(store, face.photo_id), face)
        return _jpeg(crop) if crop else _placeholder(FACE_SIDE, FACE_SIDE)
    raise HTTPException(404)


def face_crop(archive: Archive, photo: Photo, face: Box) -> Image.Image | None:
    side = 1.5 * max(face.w, face.h)
    pixels = pixels_of(archive, photo, int(max(photo.width, photo.height) * FACE_SIDE / side) + 1)
    if pixels is None:
        return None
    left, top = face.x + (face.w - side) / 2, face.y + (face.h - side) / 2
    x0, y0, x1, y1 = (round(edge * pixels.scale) for edge in (left, top, left + side, top + side))
    return Image.fromarray(pixels.rgb).crop((x0, y0, x1, y1)).resize((FACE_SIDE, FACE_SIDE))


def _photo(archive: Archive, photo_id: str) -> Photo:
    if photo := photos.by_id(archive, photo_id):
        return photo
    raise HTTPException(404)


def _jpeg(image: Image.Image) -> Response:
    image.save(buffer := io.BytesIO(), "JPEG", quality=85)
    return Response(buffer.getvalue(), media_type="image/jpeg")


def _placeholder(width: int, height: int) -> Response:
    return Response(_PLACEHOLDER.format(width, height, max(width // 20, 24)), media_type="image/svg+xml")
