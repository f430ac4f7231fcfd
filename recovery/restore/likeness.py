"""Restore a known person from their other photos."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import cv2
import numpy as np

from recovery.face import Face, Region
from recovery.faces import shape
from recovery.images import Photo
from recovery.restore.patch import SIDE, Patch, framing, spread, weigh

MOST_PHOTOS = 8
SHARED = 0.35  # the share of what is particular to a face that two photos of the person have in common
SLACK = (1.0, 4.0)  # pixels of the patch: how far a visible and a hidden landmark may stay from their counterparts
BEND, BEND_REACH = 3.0, 20.0  # pixels: how far one photo of a face bends to fit another, and over what distance
GRID = 20


def close_up(photo: Photo, face: Face) -> tuple[Photo, Face]:
    """Only the part of a photo that restoring needs, so that many can be held at once."""
    x0, y0, x1, y1 = box = shape.footprint(framing(face.landmarks), (SIDE, SIDE), photo.pixels.shape)
    lost = None if photo.lost is None else photo.lost[y0:y1, x0:x1].copy()
    part = replace(photo, pixels=photo.pixels[y0:y1, x0:x1].copy(), lost=lost)
    return part, replace(face, landmarks=face.landmarks - box[:2], mask=Region(face.mask.window(box)))


def add_likeness(
    drawn: np.ndarray, patch: Patch, known: Sequence[Patch], draw: Callable[[Patch], np.ndarray]
) -> np.ndarray:
    """`drawn`, the restored patch, with what sets the person apart from a typical face.

    Their photos are laid over the face and averaged. That portrait gets the same hole and is restored by `draw`.
    What the restoration misses there, such as a beard or the shape of the lips, it has missed in `drawn` too.
    """
    face = shape.hull(patch.landmarks, (SIDE, SIDE))
    laid = [_lay_over(patch, other, face) for other in known]
    weights = np.array([weight for _, weight in laid], np.float32)
    weights /= weights.sum()
    portrait = Patch(sum(weight * each for weight, (each, _) in zip(weights, laid, strict=True)), patch.landmarks)
    pixels, shown = spread(portrait.weighted), np.minimum(2 * portrait.weighted[..., 3], 1)
    missed = pixels - draw(Patch(weigh(pixels, patch.weighted[..., 3] * shown), patch.landmarks))
    photos = 1 / (weights**2).sum()
    trust = photos * SHARED / (1 + (photos - 1) * SHARED)
    return drawn + missed * (trust * shown * cv2.GaussianBlur(face.astype(np.float32), (0, 0), 3))[..., None]


def _lay_over(patch: Patch, other: Patch, face: np.ndarray) -> tuple[np.ndarray, float]:
    """`other` in the pose and the colours of `patch`, in the form of `Patch.weighted`, and how well its pose suits."""
    mirrored = Patch(cv2.flip(other.weighted, 1), other.landmarks[shape.MIRROR] * [-1, 1] + [SIDE - 1, 0])
    gap, other = min(
        ((handicap * _shape_gap(patch, each), each) for handicap, each in ((1, other), (1.5, mirrored))),
        key=lambda pair: pair[0],
    )
    laid = cv2.remap(other.weighted, _positions(patch, other), None, cv2.INTER_LINEAR)
    both = (face & patch.visible & (laid[..., 3] > 0.99)).view(np.uint8)
    ours, theirs = (np.add(cv2.mean(each, both)[:3], 0.02) for each in (patch.pixels, laid))
    return cv2.multiply(laid, (*ours / theirs, 1)), 1 / (gap + 8)


def _slack(patch: Patch) -> np.ndarray:
    return np.interp(patch.landmark_visibility, (0, 1), SLACK[::-1])


def _shape_gap(patch: Patch, other: Patch) -> float:
    return float(np.average(((patch.landmarks - other.landmarks) ** 2).sum(1), weights=1 / _slack(patch)))


def _positions(patch: Patch, other: Patch) -> np.ndarray:
    """Where each pixel of `patch` lies in `other`, by Gaussian-process regression on the landmarks.

    Hidden landmarks are guesses, so they hold loosely, and the person keeps their own chin or brow.
    """

    def covariance(points: np.ndarray) -> np.ndarray:
        squared = np.abs((points @ [1, 1j])[:, None] - patch.landmarks @ [1, 1j]) ** 2
        affine = 50 + 0.003 * (points - SIDE / 2) @ (patch.landmarks - SIDE / 2).T
        return affine + BEND**2 * np.exp(-squared / (2 * BEND_REACH**2))

    pulls = np.linalg.solve(
        covariance(patch.landmarks) + np.diag(_slack(patch) ** 2), other.landmarks - patch.landmarks
    )
    nodes = (np.mgrid[:GRID, :GRID].T.reshape(-1, 2) + 0.5) * SIDE / GRID - 0.5
    moves = (covariance(nodes) @ pulls).reshape(GRID, GRID, 2)
    return (cv2.resize(moves, (SIDE, SIDE)) + np.mgrid[:SIDE, :SIDE].T).astype(np.float32, order="C")
