"""Arithmetic on (x0, y0, x1, y1) boxes."""

from collections.abc import Sequence

Box = Sequence[float]

SAME_FACE = 0.3
FRAME_SCALE = 1.75
FRAME_SHIFT = 0.12


def area(box: Box) -> float:
    return max(box[2] - box[0], 0) * max(box[3] - box[1], 0)


def intersection(a: Box, b: Box) -> list[float]:
    return [max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])]


def overlap(a: Box, b: Box) -> float:
    """Intersection over union."""
    shared = area(intersection(a, b))
    return shared / (area(a) + area(b) - shared) if shared else 0


def share_inside(box: Box, outer: Box) -> float:
    return area(intersection(box, outer)) / max(area(box), 1e-9)


def rectangle(box: Box) -> dict[str, float]:
    """The attributes of an SVG rectangle."""
    return {"x": box[0], "y": box[1], "width": round(box[2] - box[0], 2), "height": round(box[3] - box[1], 2)}


def place(box: Box, width: int, height: int, rotation: int = 0) -> list[float]:
    """A box of a photo that was turned clockwise by `rotation`, as fractions of the unturned photo."""
    x0, y0, x1, y1 = box[0] / width, box[1] / height, box[2] / width, box[3] / height
    for _ in range(rotation // 90):
        x0, y0, x1, y1 = y0, 1 - x1, y1, 1 - x0
    return [x0, y0, x1, y1]


def frame(box: Box, width: int, height: int) -> tuple[int, int, int, int]:
    """The square that shows the head round a face's box, cut to lie inside the photo."""
    side = max(round(FRAME_SCALE * max(box[2] - box[0], box[3] - box[1])), 1)
    left, right = _span((box[0] + box[2] - side) / 2, side, width)
    top, bottom = _span((box[1] + box[3]) / 2 - 0.55 * side, side, height)
    return left, top, right, bottom


def _span(start: float, side: int, limit: int) -> tuple[int, int]:
    """At an edge it moves in a little, but not so far that a neighbour would seem to be its subject."""
    inside = max(min(start, limit - side), 0)
    low = round(min(max(inside, start - FRAME_SHIFT * side), start + FRAME_SHIFT * side))
    return min(max(low, 0), limit - 1), max(min(low + side, limit), 1)
