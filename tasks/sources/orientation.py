"""Converting between MWG's areas (a centre, as shares of the stored picture) and boxes in displayed pixels."""

Quad = tuple[float, float, float, float]

# To display a stored picture of each EXIF orientation: swap the axes, then mirror x, then mirror y.
_STEPS = {o: (o > 4, o in (2, 3, 6, 7), o in (3, 4, 7, 8)) for o in range(1, 9)}


def area_to_box(area: Quad, orientation: int, width: int, height: int) -> Quad:
    swap, mirror_x, mirror_y = _STEPS[orientation]
    x, y, w, h = _swapped(area) if swap else area
    x = 1 - x if mirror_x else x
    y = 1 - y if mirror_y else y
    return (x - w / 2) * width, (y - h / 2) * height, w * width, h * height


def box_to_area(box: Quad, orientation: int, width: int, height: int) -> Quad:
    swap, mirror_x, mirror_y = _STEPS[orientation]
    x, y = (box[0] + box[2] / 2) / width, (box[1] + box[3] / 2) / height
    area = (1 - x if mirror_x else x), (1 - y if mirror_y else y), box[2] / width, box[3] / height
    return _swapped(area) if swap else area


def _swapped(area: Quad) -> Quad:
    return area[1], area[0], area[3], area[2]
