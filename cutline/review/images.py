"""Photos and faces as JPEG, cut on demand. Nothing is kept on disk."""

import io

from fastapi import Response
from PIL import Image

from storage.faces import Box
from storage.photos import Photo
from tasks.sources.picture import stored_pixels

FACE_SIDE, PHOTO_SIDE = 192, 1200
_PLACEHOLDER = """<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {0} {1}" width="{0}" height="{1}">
<rect width="100%" height="100%" fill="#8884"/>
<text x="50%" y="50%" text-anchor="middle" font-family="sans-serif" font-size="{2}" fill="#888">File missing</text>
</svg>"""


def photo_image(photo: Photo) -> Response:
    pixels = stored_pixels(photo.path, photo.photo_id, PHOTO_SIDE)
    return _jpeg(Image.fromarray(pixels.rgb)) if pixels else _placeholder(photo.width, photo.height)


def face_crop(photo: Photo, face: Box) -> Image.Image | None:
    side = 1.5 * max(face.w, face.h)
    pixels = stored_pixels(photo.path, photo.photo_id, int(max(photo.width, photo.height) * FACE_SIDE / side) + 1)
    if pixels is None:
        return None
    left, top = face.x + (face.w - side) / 2, face.y + (face.h - side) / 2
    x0, y0, x1, y1 = (round(edge * pixels.scale) for edge in (left, top, left + side, top + side))
    return Image.fromarray(pixels.rgb).crop((x0, y0, x1, y1)).resize((FACE_SIDE, FACE_SIDE))


def face_image(photo: Photo, face: Box) -> Response:
    return _jpeg(crop) if (crop := face_crop(photo, face)) else _placeholder(FACE_SIDE, FACE_SIDE)


def _jpeg(image: Image.Image) -> Response:
    image.save(buffer := io.BytesIO(), "JPEG", quality=85)
    return Response(buffer.getvalue(), media_type="image/jpeg")


def _placeholder(width: int, height: int) -> Response:
    return Response(_PLACEHOLDER.format(width, height, max(width // 20, 24)), media_type="image/svg+xml")
