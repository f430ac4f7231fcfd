"""Find a photo's faces, each with its landmarks and its mask."""

from collections.abc import Sequence

import numpy as np

from recovery.face import Face
from recovery.faces import detector, network
from recovery.faces.landmarks import place_landmarks
from recovery.faces.network import Look
from recovery.faces.pose import Pose
from recovery.images import Photo, PhotoError
from recovery.occlusion.segmentation import find_mask

MOST_FACES = 500
LEAST_CONFIDENCE = 0.6
SETTLED = 0.09  # a look that moves the pose by less than this share of the face needs no second one
HOPELESS = 0.03  # the face network's belief below which a second look is not worth its time
COVERED = 0.02  # the share of a view that is hidden before it is also looked at in the mirror


def find_faces(photo: Photo, *, boxes: Sequence[Sequence[float]] | None = None) -> list[Face]:
    """The faces of a photo, the largest first.

    With `boxes` (x0, y0, x1, y1), someone has said where the faces are, and each box gives exactly one, in order.
    """
    pixels = photo.pixels
    if photo.lost is not None:
        pixels = pixels.copy()
        pixels[photo.lost] = network.LOST_GREY
    if boxes is not None:
        looks = [_look_in(pixels, box) for box in boxes]
        return [_face(photo, look, look.confidence) for look in looks]
    faces = [_face(photo, look, confidence) for look, confidence in _detect(pixels)]
    return sorted(faces, key=lambda face: -face.width)


def subject(faces: Sequence[Face], photo: Photo) -> Face:
    """Whom a photo is of: the face over its centre, or else the largest."""
    x, y = photo.width / 2, photo.height / 2
    return max(
        faces, key=lambda face: (face.box[0] <= x <= face.box[2] and face.box[1] <= y <= face.box[3], face.width)
    )


def _detect(pixels: np.ndarray) -> list[tuple[Look, float]]:
    """The detector's proposals that the face network confirms, each face once."""
    found: list[tuple[Look, float]] = []
    taken: list[Pose] = []
    for score, proposal in detector.propose(pixels):
        if any(pose.holds(proposal.centre) for pose in taken):
            continue
        look = _settle(pixels, proposal)
        pose, confidence = Pose.of(look.landmarks), score**0.5 * look.confidence
        if confidence > LEAST_CONFIDENCE and not any(other.holds(pose.centre) for other in taken):
            found.append((look, confidence))
            taken.append(pose)
        if len(found) > MOST_FACES:
            raise PhotoError(f"This photo has more than {MOST_FACES} faces. Cut it into parts.")
    return found


def _settle(pixels: np.ndarray, pose: Pose) -> Look:
    """Look, and look again from where the landmarks fell, until they stay put."""
    for _ in range(3):
        look = network.look(pixels, pose)
        before, pose = pose, Pose.of(look.landmarks)
        if look.confidence < HOPELESS or before.distance(pose) < SETTLED:
            break
    return look


def _look_in(pixels: np.ndarray, box: Sequence[float]) -> Look:
    """The best look at a drawn box, which may be round the features or round the whole head."""
    x0, y0, x1, y1 = box
    centre, side = complex(x0 + x1, y0 + y1) / 2, max((abs(x1 - x0) + abs(y1 - y0)) / 2, 4)
    return max((_settle(pixels, Pose(centre, side * share)) for share in (1, 0.7)), key=lambda look: look.confidence)


def _face(photo: Photo, look: Look, confidence: float) -> Face:
    if (look.hidden > 0).mean() > COVERED:
        look = network.with_mirror(look)
    landmarks = place_landmarks(look)
    mask, lost_data = find_mask(look, landmarks, photo.lost, photo.pixels.shape)
    return Face(landmarks, mask, confidence, lost_data)
