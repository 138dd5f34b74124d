"""Before and after the demo's run: its collection, its score and its contact sheet."""

import shlex
import tempfile
from collections import defaultdict
from pathlib import Path

from filelock import FileLock
from PIL import Image, ImageDraw, ImageFont

from cutline import output
from cutline.demo.collection import write_collection
from cutline.review.images import face_crop
from storage.archive import Archive
from storage.disk.access import private_write
from storage.errors import CutlineError
from storage.subjects import names, photos
from storage.subjects.erasure import CONTACT_SHEET
from tasks.models import cache_folder
from tasks.naming import evaluate

TILE, PER_PERSON, COLUMNS = 72, 10, 2


def prepare(archive: Archive) -> Path:
    """Compose the demo's photos once, and return their folder. It is in the user's cache, not in the archive."""
    folder = (cache_folder() / "demo-photos-1").resolve()
    if photos.any_from(archive, folder, elsewhere=True):
        raise CutlineError(
            f"{archive.folder} holds other photos, and the demo keeps out of it. Name an empty one with --archive."
        )
    with FileLock(folder.with_suffix(".lock")), tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        if not folder.exists():
            (partial := Path(scratch, "photos")).mkdir()
            write_collection(partial)
            partial.rename(folder)
    output.say(
        "These photos are composed from the ORL faces (AT&T Laboratories Cambridge). Names and captions are invented."
    )
    return folder


def show(archive: Archive, folder: Path) -> None:
    truth = evaluate.read_truth(archive, folder / "truth.csv")
    figures = evaluate.against_truth(archive, str(archive.settings().current_run), truth).figures()
    with private_write(sheet := archive.folder / CONTACT_SHEET) as temporary:
        _contact_sheet(archive).save(temporary, "JPEG", quality=88)
    query = "SELECT person, count(*) AS faces FROM named_faces GROUP BY 1 ORDER BY 2 DESC LIMIT 5"
    where = f"--archive {shlex.quote(str(archive.folder))}"
    output.say(
        f"\nPrecision {figures['precision']:.3f}, recall {figures['recall']:.3f}, "
        f"against the faces as they were composed.\n"
        f'Contact sheet: {sheet}\n\nTry:\n  cutline sql {where} "{query}"\n  cutline review {where}'
    )


def _contact_sheet(archive: Archive) -> Image.Image:
    """A row for each person, the surest face first."""
    photo_of = {photo.photo_id: photo for photo in photos.first(archive)}
    of_person = defaultdict(list)
    for face in sorted(names.current(archive, 0), key=lambda face: -face.confidence):
        of_person[face.person].append(face)
    people = sorted(of_person.values(), key=lambda faces: (-len(faces), faces[0].person))
    width = TILE * PER_PERSON + 24
    height = TILE + 26
    rows = -(-len(people) // COLUMNS)
    sheet = Image.new("RGB", (width * COLUMNS, height * rows + 12), "white")
    draw = ImageDraw.Draw(sheet)
    font = ImageFont.load_default(14)
    for n, faces in enumerate(people):
        left, top = 12 + n // rows * width, 6 + n % rows * height
        draw.text((left, top + 3), faces[0].person, "black", font)
        for k, face in enumerate(faces[:PER_PERSON]):
            if crop := face_crop(archive, photo_of[face.photo_id], face):
                sheet.paste(crop.resize((TILE - 2, TILE - 2)), (left + k * TILE, top + 22))
                draw.text(
                    (left + k * TILE + 2, top + TILE + 6),
                    f"{face.confidence:.2f}",
                    "white",
                    stroke_width=1,
                    stroke_fill="black",
                )
    return sheet
