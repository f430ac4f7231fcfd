"""A face's mask: what the face network marks as covered, joined with the data that the file has lost."""

import cv2
import numpy as np

from recovery.face import Region
from recovery.faces import shape
from recovery.faces.network import SIDE, Look

SMALLEST_COVER = 0.025  # of the face; anything less is a speck, an earring or a strand of hair
LARGEST_GAP = 0.02  # a hole this small in a cover is a glint or a print
LEAST_LOSS = 0.01  # of the inner face; a transparent background takes less, even where the jaw is misplaced


def find_mask(look: Look, landmarks: np.ndarray, lost: np.ndarray | None, size: tuple[int, ...]) -> tuple[Region, bool]:
    """The hidden region of one face in a photo of shape `size`, and whether lost data is part of it."""
    face = shape.hull(shape.transform(landmarks, look.frame), (SIDE, SIDE))
    x0, y0, x1, y1 = shape.footprint(look.frame, (SIDE, SIDE), size)
    to_view = np.c_[look.frame[:, :2], shape.transform(np.array([x0, y0]), look.frame)]
    logits, missing = look.hidden, None
    if lost is not None:
        missing = _lost_in_face(lost[y0:y1, x0:x1], landmarks - [x0, y0])
        # The file says exactly what is lost, so the network's own outline of it is not needed.
        seen = cv2.warpAffine(lost[y0:y1, x0:x1].astype(np.uint8), to_view, (SIDE, SIDE))
        logits = np.where(cv2.dilate(seen, np.ones((5, 5), np.uint8)), np.float32(-4), logits)

    covered = _covers(logits > 0, face)
    if not covered.any() and missing is None:
        return Region(np.zeros((1, 1), bool), (x0, y0)), False
    strength = np.clip(np.abs(logits), 0.05, 6)
    mask = (
        cv2.warpAffine(
            np.where(covered, strength, -strength),
            to_view,
            (x1 - x0, y1 - y0),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderValue=(-6,),
        )
        > 0
    )
    return Region(mask if missing is None else mask | missing, (x0, y0)), missing is not None


def _covers(marked: np.ndarray, face: np.ndarray) -> np.ndarray:
    """The marked patches that lie on enough of the face, with their small holes closed."""
    if not marked.any():
        return marked
    count, labels = cv2.connectedComponents(marked.view(np.uint8))
    keep = np.bincount(labels[face], minlength=count) > SMALLEST_COVER * face.sum()
    keep[0] = False
    covered = keep[labels]
    gaps = cv2.connectedComponents((~covered).view(np.uint8), connectivity=4)[1]
    return covered | (np.bincount(gaps.ravel()) < LARGEST_GAP * face.sum())[gaps]


def _lost_in_face(lost: np.ndarray, landmarks: np.ndarray) -> np.ndarray | None:
    """The lost pixels that belong to this face, or None. A transparent background belongs to no face."""
    centre = landmarks.mean(0)
    inner = shape.hull(centre + 0.8 * (landmarks - centre), lost.shape)
    count, labels = cv2.connectedComponents(lost.astype(np.uint8))
    border = np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]])
    enclosed = np.bincount(border, minlength=count) == 0
    on_face = np.bincount(labels[shape.hull(landmarks, lost.shape)], minlength=count) > 0
    cuts_in = np.bincount(labels[inner], minlength=count) > LEAST_LOSS * inner.sum()
    holes, cuts = enclosed & on_face, ~enclosed & cuts_in
    holes[0] = cuts[0] = False
    if not (holes | cuts).any():
        return None
    return holes[labels] | (cuts[labels] & shape.hull(centre + 1.25 * (landmarks - centre), lost.shape))
