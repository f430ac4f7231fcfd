"""Put faces under a mask that comes from somewhere other than the segmentation network."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from recovery.face import Face, Region
from recovery.faces import shape
from recovery.images import Photo, PhotoError, PhotoSource, load_photo
from recovery.occlusion.triangles import triangle_mask

REACH = 1.3  # a painted area belongs to a face if it touches the landmarks' hull, enlarged this much


def load_mask(source: PhotoSource) -> np.ndarray:
    """A picture as a bool mask: True where it is white or brightly coloured, False where black or transparent."""
    mask = load_photo(source).pixels.max(2) > 127
    if not mask.any():
        raise PhotoError("This mask marks nothing. Paint what is hidden in white, on black.")
    return mask


def under_mask(photo: Photo, faces: Sequence[Face], mask: np.ndarray) -> list[Face]:
    """Each face under the connected areas of a full-size mask that touch it, and under its own lost data."""
    if mask.shape != photo.pixels.shape[:2]:
        sizes = [f"{each.shape[1]}x{each.shape[0]}" for each in (mask, photo.pixels)]
        raise PhotoError(f"The mask is {sizes[0]} pixels, and this photo is {sizes[1]}.")
    _, areas, boxes, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    masked = []
    for face in faces:
        centre = face.landmarks.mean(0)
        points = centre + REACH * (face.landmarks - centre)
        (x0, y0), (x1, y1) = np.clip([points.min(0), points.max(0) + 1], 0, mask.shape[::-1]).astype(int)
        near = areas[y0:y1, x0:x1]
        touching = np.setdiff1d(near[shape.hull(points - [x0, y0], near.shape)], [0]) if near.size else np.empty(0, int)
        region = Region(np.zeros((1, 1), bool), (int(x0), int(y0)))
        if touching.size:
            (x0, y0), (x1, y1) = boxes[touching, :2].min(0), (boxes[touching, :2] + boxes[touching, 2:4]).max(0)
            region = Region(np.isin(areas[y0:y1, x0:x1], touching), (int(x0), int(y0)))
        masked.append(_with_lost_data(photo, face, region))
    return masked


def under_triangles(photo: Photo, faces: Sequence[Face]) -> list[Face]:
    """Each face under the paper's mask of occluded triangles, and under its own lost data."""
    return [_with_lost_data(photo, face, triangle_mask(face)) for face in faces]


def _with_lost_data(photo: Photo, face: Face, region: Region) -> Face:
    if photo.lost is None or not face.lost_data:
        return replace(face, mask=region)
    corners = np.array([np.add(r.origin, end) for r in (face.mask, region) for end in (0, r.pixels.shape[::-1])])
    box = (*corners.min(0).tolist(), *corners.max(0).tolist())
    joined = region.window(box) | face.mask.window(box) & Region(photo.lost).window(box)
    return replace(face, mask=Region(joined, box[:2]))
