"""Compose training pictures: covered portraits for the face network, and scenes for the detector."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from recovery.faces import shape
from recovery.faces.network import LOST_GREY
from recovery.faces.pose import Pose
from recovery.training.fairface import load_labels, read
from recovery.training.finder import occluders, paint
from recovery.training.finder.paint import FACE, SIDE, Rng
from recovery.training.finder.props import load_props

SCENE = 224
MOST_FACES = 8
COVERS = {
    occluders.face_mask: 0.17,
    occluders.scarf: 0.05,
    occluders.sunglasses: 0.18,
    occluders.thing: 0.29,
    occluders.blob: 0.11,
    occluders.hand: 0.17,
    occluders.hair: 0.03,
}
KINDS = np.array(list(COVERS))


class Portrait(NamedTuple):
    """RGB `pixels`; `hidden` and `weight` (how much each pixel's label counts) are one channel. All are uint8."""

    pixels: np.ndarray
    hidden: np.ndarray
    weight: np.ndarray
    points: np.ndarray


class Studio:
    """Holds one split of FairFace, and the props, in memory."""

    def __init__(self, work: Path, *, validation: bool = False, limit: int | None = None) -> None:
        labels = load_labels(work)
        chosen = np.flatnonzero(labels.validation == validation)[:limit]
        with ThreadPoolExecutor() as pool:
            self.photos = list(pool.map(read, [labels.paths[at] for at in chosen]))
        self.landmarks, self.bare, self.eye_light = (
            labels.landmarks[chosen],
            labels.bare[chosen],
            labels.eye_light[chosen],
        )
        self.props = load_props(work)
        self._heads: list[np.ndarray] = []

    def portrait(self, rng: Rng, *, covered: float = 0.72) -> Portrait:
        """A random face, upright and central, under an occluder with chance `covered`."""
        at = int(rng.integers(len(self.photos)))
        pixels, points = self._sitting(rng, at)
        face = shape.hull(points, pixels.shape)
        skin = np.array(cv2.mean(pixels, shape.hull(points[[2, 29, 14, 33]], face.shape).view(np.uint8))[:3])
        sitter = occluders.Sitter(points, skin, self.props, self._leftovers(rng))
        hidden = np.zeros((SIDE, SIDE), np.float32)
        if self.bare[at] and rng.random() < 0.1:  # eye sockets in shadow, or made up, are still face
            sockets = paint.draw([points[shape.LEFT_EYE], points[shape.RIGHT_EYE]], width=int(rng.integers(10, 34)))
            pixels = paint.times(pixels, 1 - rng.uniform(0.2, 0.6) * paint.blur(sockets, rng.uniform(2, 5)))
        if rng.random() < 0.15:  # something behind the head hides nothing, however pasted it looks
            layer = (occluders.thing, occluders.blob, occluders.scarf)[rng.integers(3)](rng, sitter)
            pixels = paint.over(pixels, layer.pixels, layer.alpha * (1 - paint.blur(_head(points, 1.04), 1)))
        covers = list(rng.choice(KINDS, 1 + (rng.random() < 0.15), False, list(COVERS.values())))
        covers = covers if rng.random() < covered else []
        if self.bare[at] and occluders.sunglasses not in covers and rng.random() < 0.06:
            covers.insert(0, occluders.clear_glasses)
        for cover in covers:
            layer = cover(rng, sitter)
            pixels = _lay(rng, pixels, layer, skin)
            hidden = np.maximum(hidden, layer.hides)
        pixels = _photograph(rng, _light(rng, pixels))
        if rng.random() < covered / (30 if covers else 2.4):
            lost = occluders.lost_data(rng, points)
            pixels[lost], hidden[lost] = LOST_GREY if rng.random() < 0.85 else rng.choice([0, 255]), 1
        weight = np.where(cv2.dilate(face.view(np.uint8), np.ones((7, 7), np.uint8)), np.uint8(255), np.uint8(60))
        if not self.bare[at]:  # the darker its eyes, the likelier that it wears sunglasses of its own
            level = int(points[shape.EYES, 1].mean())
            band = slice(max(level - 20, 0), level + 24)
            trust = np.clip((self.eye_light[at] - 0.45) * 2.5, 0, 1)
            weight[band] = weight[band] * np.where(hidden[band] > 0.5, 1, trust)
        return Portrait(pixels, (hidden * 255).astype(np.uint8), weight, points.astype(np.float32))

    def non_face(self, rng: Rng) -> np.ndarray:
        """A portrait's worth of anything but a face, at times under a mask or sunglasses."""
        pixels = self._backdrop(rng, SIDE).astype(np.float32)
        at = rng.integers(len(self.photos))
        points = shape.transform(self.landmarks[at], Pose.of(self.landmarks[at]).frame(SIDE, FACE))
        skin = self.photos[at][100:140, 90:134].mean((0, 1))
        sitter = occluders.Sitter(points, skin, self.props, self._leftovers(rng))
        if rng.random() < 0.5:  # often so near that an animal's head fills the view
            size = rng.uniform(50, 260)
            thing = occluders.paste(rng, paint.pick(rng, self.props.things), rng.normal(80, size / 5, 2), size)
            pixels = _lay(rng, pixels, thing, skin)
        for cover in rng.choice(KINDS, rng.choice(3, p=[0.55, 0.3, 0.15]), p=[0.06, 0.06, 0.04, 0.3, 0.15, 0.34, 0.05]):
            pixels = _lay(rng, pixels, cover(rng, sitter), skin)
        return _photograph(rng, _light(rng, pixels))

    def scene(self, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
        """A picture with faces at any tilt, and their poses: (MOST_FACES, 2) complex, with a zero axis for none."""
        for _ in range(2 if self._heads else 20):  # a head serves in several scenes
            portrait = self.portrait(rng, covered=0.55)
            self._heads = [*self._heads[-300:], np.dstack([portrait.pixels, _outline(rng, portrait.points)])]
        pixels = self._backdrop(rng, SCENE)
        for _ in range(rng.integers(6)):  # clutter, cut as the heads are, so that a seam gives no face away
            clutter = paint.pick(rng, self.props.things)
            if rng.random() < 0.6:
                piece = self.non_face(rng) if rng.random() < 0.15 else self._backdrop(rng, SIDE)
                clutter = np.dstack([piece, paint.pick(rng, self._heads)[..., 3]])
            _stamp(pixels, clutter, _random_pose(rng))
        poses: list[Pose] = []
        for _ in range(rng.integers(MOST_FACES + 1)):
            pose = _random_pose(rng)
            if all(abs(pose.centre - other.centre) > 0.68 * (pose.size + other.size) for other in poses):
                poses.append(pose)
        for pose in sorted(poses, key=lambda pose: -pose.size):
            _stamp(pixels, paint.pick(rng, self._heads), pose)
        table = np.array([*poses, *[(0, 0)] * (MOST_FACES - len(poses))], np.complex64)
        return _compress(rng, pixels), table

    def _sitting(self, rng: Rng, at: int) -> tuple[np.ndarray, np.ndarray]:
        """The bare face. FairFace's crops are tight, so what lies beyond them is made up in several ways."""
        matrix = Pose.of(self.landmarks[at]).frame(SIDE, FACE)
        border = cv2.BORDER_REFLECT if rng.random() < 0.6 else cv2.BORDER_REPLICATE
        pixels: np.ndarray = cv2.warpAffine(self.photos[at], matrix, (SIDE, SIDE), borderMode=border).astype(np.float32)
        points = shape.transform(self.landmarks[at], matrix)
        if rng.random() < 0.3:
            pixels = cv2.addWeighted(pixels, 1.8, paint.blur(pixels, 1), -0.8, 0)
        if rng.random() < 0.35:
            near = paint.blur(_head(points, rng.uniform(1.15, 1.5)), rng.uniform(1, 4))
            pixels = paint.over(self._backdrop(rng, SIDE).astype(np.float32), pixels, near)
        elif rng.random() < 0.1:  # a crop with no margin
            x0, y0 = np.maximum(points.min(0) + rng.uniform(-10, 6, 2), 0).astype(int)
            x1, y1 = np.minimum(points.max(0) + rng.uniform(-6, 10, 2), SIDE).astype(int)
            pixels = cv2.copyMakeBorder(pixels[y0:y1, x0:x1], y0, SIDE - y1, x0, SIDE - x1, cv2.BORDER_REPLICATE)
        return pixels, points

    def _leftovers(self, rng: Rng) -> np.ndarray:
        """A strip of a training photo beside, above or below the features: hair, ears, collars, rooms."""
        at = rng.integers(len(self.photos))
        photo, inner = self.photos[at], self.landmarks[at][shape.INNER]
        (x0, y0), (x1, y1) = np.clip(inner.min(0), 24, 200).astype(int), np.clip(inner.max(0), 24, 194).astype(int)
        return [photo[:, :x0], photo[:, x1:], photo[:y0], photo[y1 + 6 :]][rng.integers(4)]

    def _backdrop(self, rng: Rng, side: int) -> np.ndarray:
        draw = rng.random()
        if draw < 0.42:
            return paint.patch(rng, paint.pick(rng, self.props.scenery), zoom=(0.35, 2.5), side=side)
        if draw < 0.82:
            return paint.patch(rng, self._leftovers(rng), zoom=(0.5, 3.5), side=side)
        if draw < 0.92:  # an eye, an ear or a mouth is no face
            return paint.patch(rng, paint.pick(rng, self.photos), zoom=(1.9, 5), side=side)
        if draw < 0.96:
            return paint.patch(rng, paint.pick(rng, self.props.cloth), zoom=(0.4, 3), side=side)
        return paint.flat(paint.colour(rng), side).astype(np.uint8)


def _head(points: np.ndarray, scale: float) -> np.ndarray:
    """The coverage of the face with its forehead, grown by `scale`."""
    outline = np.vstack([points[shape.JAW], points[[26, 24, 19, 17]] - [[-3, 14], [0, 24], [0, 24], [3, 14]]])
    outline = cv2.convexHull(np.vstack([outline, points[[30]]]).astype(np.float32))[:, 0]
    return paint.draw([outline + (outline - outline.mean(0)) * (scale - 1)])


def _outline(rng: Rng, points: np.ndarray) -> np.ndarray:
    """The uint8 alpha by which a portrait is cut out for a scene."""
    alpha = _head(points, rng.uniform(1.08, 1.5))
    if rng.random() < 0.25:
        margin = int(rng.integers(20, 36))
        alpha[margin:-margin, margin:-margin] = 1
    alpha[:5], alpha[-5:], alpha[:, :5], alpha[:, -5:] = 0, 0, 0, 0
    return (paint.blur(alpha, rng.uniform(0.5, 5)) * 255).astype(np.uint8)


def _random_pose(rng: Rng) -> Pose:
    tilt = rng.normal(0, 0.25) + rng.choice(
        [0, np.pi / 2, -np.pi / 2, rng.uniform(-3.2, 3.2)], p=[0.68, 0.1, 0.1, 0.12]
    )
    size = np.exp(rng.uniform(np.log(11), np.log(104)))
    return Pose(complex(*rng.uniform(0.3 * size, SCENE - 0.3 * size, 2)), complex(size * np.exp(1j * tilt)))


def _stamp(scene: np.ndarray, head: np.ndarray, pose: Pose) -> None:
    """Draw an RGBA portrait into a scene, in place."""
    matrix = pose.frame(SIDE, FACE)
    x0, y0, x1, y1 = shape.footprint(matrix, head.shape[1::-1], scene.shape)
    back = cv2.invertAffineTransform(matrix) - [[0, 0, x0], [0, 0, y0]]
    layer = shape.crop(head, back, (x1 - x0, y1 - y0), border=cv2.BORDER_CONSTANT)
    above = cv2.cvtColor(layer, cv2.COLOR_RGBA2RGB)
    scene[y0:y1, x0:x1] = paint.over(scene[y0:y1, x0:x1], above, layer[..., 3] / np.float32(255))


def _lay(rng: Rng, pixels: np.ndarray, layer: occluders.Layer, skin: np.ndarray) -> np.ndarray:
    """Blend a layer in, with a shadow, and about as soft and as brightly lit as the face."""
    if rng.random() < 0.6:
        shadow = np.roll(paint.blur(layer.alpha, rng.uniform(1, 3.5)), tuple(rng.integers(-2, 4, 2)), (0, 1))
        pixels = paint.times(pixels, 1 - rng.uniform(0, 0.5) * shadow)
    light = np.clip(skin.max() / 170, 0.3, 1.05) ** rng.random()
    softness = rng.uniform(0.3, 1.1)
    return paint.over(pixels, paint.blur(layer.pixels, softness) * float(light), paint.blur(layer.alpha, softness))


def _light(rng: Rng, pixels: np.ndarray) -> np.ndarray:
    """Uneven light and cast shadows, which fall on face and occluder alike."""
    if rng.random() < 0.6:
        return pixels
    field = np.clip(paint.noise(rng, int(rng.integers(2, 6))) * np.exp(rng.uniform(-1, 2)), -1, 1)
    return paint.times(pixels, 1 + rng.uniform(0.05, 0.42) * (field - 0.3))


def _photograph(rng: Rng, pixels: np.ndarray) -> np.ndarray:
    """One resolution, grain and compression over the whole picture, so that no seam tells of an occluder."""
    side = int(SIDE * np.exp(rng.uniform(-1.8, 0))) if rng.random() < 0.35 else SIDE
    pixels = cv2.resize(pixels, (side, side), interpolation=cv2.INTER_AREA)
    if rng.random() < 0.5:
        pixels = pixels + rng.standard_normal((side, side, 1), np.float32) * rng.uniform(1, 6)
    return cv2.resize(_compress(rng, cv2.convertScaleAbs(cv2.max(pixels, (0, 0, 0, 0)))), (SIDE, SIDE))


def _compress(rng: Rng, pixels: np.ndarray) -> np.ndarray:
    if rng.random() < 0.25:
        return pixels
    data = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(40, 97))])[1]
    return np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR))
