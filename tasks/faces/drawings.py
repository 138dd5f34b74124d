"""Synthetic faces, with which an embedder can be checked before it has seen a photo."""

import random

from PIL import Image, ImageDraw, ImageFilter


def drawn_face(number: int, shot: int) -> Image.Image:
    """A grey face of 92 x 112 px. Each `number` is another person, and each `shot` has its own smile and tilt."""
    person, moment = random.Random(number), random.Random(100 * number + shot)
    skin = person.randint(105, 225)
    hair = person.choice([15, 50, 90, 200])
    brow = person.randint(3, 14)
    cheek = person.randint(112, 160)
    fringe = person.randint(55, 135)
    apart = person.randint(48, 72)
    eye = person.randint(7, 17)
    nose = person.randint(18, 42)
    tip = person.randint(258, 300)
    lips = person.randint(32, 68)
    mouth = tip + person.randint(36, 56)
    smile = moment.randint(16, 24)
    bearded = person.random() < 0.35
    bespectacled = person.random() < 0.35
    image = Image.new("L", (368, 448), 45)
    pen = ImageDraw.Draw(image)

    def oval(x: int, y: int, half_width: int, half_height: int, shade: int | None, line: int | None = None) -> None:
        pen.ellipse((184 + x - half_width, y - half_height, 184 + x + half_width, y + half_height), shade, line, 6)

    oval(0, 170, cheek + 16, 160, hair)
    oval(0, 440, 78, 90, skin - 45)
    oval(0, (fringe + 420) // 2, cheek, (420 - fringe) // 2, skin)
    if bearded:
        oval(0, mouth + 22, 76, 58, hair)
    for side in (-1, 1):
        oval(side * apart, 200, 40, 24, skin - 22)
        oval(side * apart, 166, 38, brow, min(hair, 90))
        oval(side * apart, 205, 24, eye, skin + 20)
        oval(side * apart, 204, 13, eye, 25)
        oval(side * 17, tip - 34, 7, 36, skin - 22)
        if bespectacled:
            oval(side * apart, 205, 44, 34, None, 20)
    oval(0, tip, nose, 11, skin - 70)
    oval(0, tip - 12, nose // 2, 13, skin + 15)
    pen.chord((184 - lips, mouth - smile, 184 + lips, mouth + smile), 0, 180, 235, skin - 90, 6)
    tilted = image.rotate(moment.uniform(-5, 5), Image.Resampling.BICUBIC, fillcolor=45)
    return tilted.filter(ImageFilter.GaussianBlur(3)).reduce(4)
