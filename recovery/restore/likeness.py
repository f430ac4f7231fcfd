"""Restore a known person from their other photos."""

from dataclasses import replace

from recovery.face import Face, Region
from recovery.faces import shape
from recovery.images import Photo
from recovery.restore.patch import SIDE, framing

MOST_PHOTOS = 8


def close_up(photo: Photo, face: Face) -> tuple[Photo, Face]:
    """Only the part of a photo that restoring needs, so that many can be held at once."""
    x0, y0, x1, y1 = box = shape.footprint(framing(face.landmarks), (SIDE, SIDE), photo.pixels.shape)
    lost = None if photo.lost is None else photo.lost[y0:y1, x0:x1].copy()
    part = replace(photo, pixels=photo.pixels[y0:y1, x0:x1].copy(), lost=lost)
    return part, replace(face, landmarks=face.landmarks - box[:2], mask=Region(face.mask.window(box)))
