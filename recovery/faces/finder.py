"""Find a photo's faces, each with its landmarks and its mask."""

from collections.abc import Iterable, Sequence

import numpy as np

from recovery.face import Face
from recovery.faces import detector, network, shape
from recovery.faces.landmarks import place_landmarks
from recovery.faces.network import Look
from recovery.faces.pose import Pose
from recovery.images import Photo, PhotoError
from recovery.occlusion.segmentation import find_mask

MOST_FACES = 500
HOPELESS, ENOUGH, SURE = -10, 5.5, 9  # evidence: not worth a second look, a face, in no doubt
DETECTOR_WEIGHT = 2
GROUP = 3  # a photo with this many faces is no portrait
UPRIGHT, CENTRAL = 3, 2  # evidence for being so
LEAST_PRIOR = -0.4  # evidence from the detector and from size, below which a proposal gets no look
SETTLED = 0.14  # a look that moves the pose by less than this share of the face needs no second one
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
        return [_face(photo, look, look.evidence) for look in looks]
    faces = [_face(photo, look, evidence) for look, evidence in _detect(pixels)]
    return sorted(faces, key=lambda face: -face.width)


def subject(faces: Sequence[Face], photo: Photo) -> Face:
    """Whom a photo is of: the face over its centre, or else the largest."""
    x, y = photo.width / 2, photo.height / 2
    return max(
        faces, key=lambda face: (face.box[0] <= x <= face.box[2] and face.box[1] <= y <= face.box[3], face.width)
    )


def _detect(pixels: np.ndarray) -> list[tuple[Look, float]]:
    """The detector's proposals that the face network confirms, each face once, with its evidence."""
    found: list[tuple[Look, float]] = []
    for logit, proposal in detector.propose(pixels):
        prior = DETECTOR_WEIGHT * logit + _prominence(proposal, pixels)
        if prior < LEAST_PRIOR or any(look.pose.holds(proposal.centre) for look, _ in found):
            continue
        look = _settle(pixels, proposal)
        if logit > 0 and look.evidence < SURE and not any(other.evidence > SURE for other, _ in found):
            look = _turned(pixels, proposal, look)
        evidence = look.evidence + prior
        if evidence > ENOUGH and not any(_repeats(look, other) for other, _ in found):
            found.append((look, evidence))
        if len(found) > MOST_FACES:
            raise PhotoError(f"This photo has more than {MOST_FACES} faces. Cut it into parts.")
    return found + _portrait(pixels, [look for look, _ in found])


def _portrait(pixels: np.ndarray, others: list[Look]) -> list[tuple[Look, float]]:
    """The face in the photo's middle, if a close crop or a large cover made the detector miss it."""
    height, width = pixels.shape[:2]
    middle, side = complex(width, height) / 2, min(height, width)
    if side < detector.SMALLEST or len(others) >= GROUP or any(other.pose.holds(middle, 0.55) for other in others):
        return []
    look = _best(_settle(pixels, Pose(middle, side * share)) for share in (1, 0.65, 0.45, 0.33))
    evidence = look.evidence + _prominence(look.pose, pixels) + CENTRAL
    return [(look, evidence)] if evidence > ENOUGH and not any(_repeats(look, other) for other in others) else []


def _repeats(look: Look, other: Look) -> bool:
    """Whether a look is at the face of another. A doubtful one must stand well clear to count as a second face."""
    return other.pose.holds(look.pose.centre, 0.4 if look.evidence > SURE else 0.8)


def _prominence(pose: Pose, pixels: np.ndarray) -> float:
    """Evidence for being large: a photo has thousands of small patches that might look like a face, but few large."""
    return float(np.clip(np.log(50 * pose.size**2 / (pixels.shape[0] * pixels.shape[1]) + 1e-9) * 1.5, 0, 3))


def _settle(pixels: np.ndarray, pose: Pose) -> Look:
    """Look, and look again from where the landmarks fell, until they stay put."""
    for _ in range(3):
        look = network.look(pixels, pose)
        if look.evidence < HOPELESS or pose.distance(look.pose) < SETTLED:
            break
        pose = look.pose
    return look


def _turned(pixels: np.ndarray, proposal: Pose, look: Look) -> Look:
    """The best of a look and of the same face other ways up. One taken upside down still has its eyes right."""
    eyes = complex(*look.landmarks[shape.EYES].mean(0))
    poses = [Pose(proposal.centre, proposal.size * turn) for turn in (1, 1j, -1j)]
    poses += [Pose(2 * eyes - look.pose.centre, -look.pose.axis)]
    other = _best(network.look(pixels, pose) for pose in poses if proposal.distance(pose) > 0.4)
    return _best([look, other, _settle(pixels, other.pose)]) if other.evidence > look.evidence - 3 else look


def _best(looks: Iterable[Look]) -> Look:
    return max(looks, key=lambda look: look.evidence + UPRIGHT * np.cos(np.angle(look.pose.axis)))


def _look_in(pixels: np.ndarray, box: Sequence[float]) -> Look:
    """The best look at a drawn box, which may be round the features or round the whole head."""
    x0, y0, x1, y1 = box
    centre, side = complex(x0 + x1, y0 + y1) / 2, max((abs(x1 - x0) + abs(y1 - y0)) / 2, 4)
    return _best(_settle(pixels, Pose(centre, side * share)) for share in (1, 0.7))


def _face(photo: Photo, look: Look, evidence: float) -> Face:
    if (look.hidden > 0).mean() > COVERED:
        look = network.with_mirror(look)
    landmarks = place_landmarks(look)
    mask, lost_data = find_mask(look, landmarks, photo.lost, photo.pixels.shape)
    return Face(landmarks, mask, 0.5 + 0.5 * float(np.tanh(evidence / SURE)), lost_data)
