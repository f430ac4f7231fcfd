"""Drawn and pasted things that hide a face. Each takes a `Sitter` and gives a `Layer` in the portrait's frame."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from recovery.faces import shape
from recovery.training.finder import paint
from recovery.training.finder.paint import COLUMNS, FACE, ROWS, SIDE, Rng
from recovery.training.finder.props import Props


@dataclass(frozen=True)
class Sitter:
    """The face to cover. `other` is hair, skin and cloth from another training photo, as a uint8 picture."""

    points: np.ndarray
    skin: np.ndarray
    props: Props
    other: np.ndarray


class Layer(NamedTuple):
    """`alpha` blends `pixels` in; `hides` is where that counts as hiding the face."""

    pixels: np.ndarray
    alpha: np.ndarray
    hides: np.ndarray


def _fabric(rng: Rng, sitter: Sitter, plain: float) -> np.ndarray:
    if rng.random() < plain:
        surgical = np.array([150, 195, 220]) + rng.normal(0, 14, 3) + rng.normal(0, 15)
        return paint.flat(surgical if rng.random() < 0.22 else paint.colour(rng, dark=0.28, pale=0.36))
    source = [paint.pick(rng, sitter.props.cloth), paint.pick(rng, sitter.props.scenery), sitter.other][rng.integers(3)]
    piece = paint.patch(rng, source, zoom=(0.4, 1.6)).astype(np.float32)
    return cv2.transform(piece, np.eye(3)[rng.permutation(3)] * rng.uniform(0.5, 1.1))


def _cloth_shading(rng: Rng, alpha: np.ndarray, points: np.ndarray) -> np.ndarray:
    shade = paint.relief(rng, alpha, rng.uniform(2, 6)) + rng.uniform(0.02, 0.12) * paint.noise(rng, 5)
    shade += rng.uniform(0, 0.1) * np.abs(paint.noise(rng, int(rng.integers(3, 9)), int(rng.integers(8, 28)))) - 0.04
    across = COLUMNS - np.float32(points[30, 0])
    if rng.random() < 0.5:  # pleats
        phase = (ROWS + rng.uniform(-0.008, 0.004) * across**2) / rng.uniform(6, 14) + 0.1 * paint.noise(rng, 5)
        shade += rng.uniform(-0.25, 0.25) * (phase - np.floor(phase) - 0.5)
    if rng.random() < 0.4:  # a fold down the middle
        shade += rng.uniform(-0.15, 0.15) * np.clip(across / rng.uniform(1, 12), -1, 1)
    return shade


def face_mask(rng: Rng, sitter: Sitter) -> Layer:
    """A surgical, cloth or cup mask, usually on the nose and sometimes below it."""
    points, cup = sitter.points, rng.random() < 0.2
    drop = rng.uniform(0, 0.75) if rng.random() < 0.9 else rng.uniform(0.9, 1.3)
    top = points[27] + (0.1 + drop * 0.8) * (points[33] - points[27])
    start = 3 if cup or drop > 0.9 else int(rng.integers(1, 3))
    jaw = points[start : 17 - start].copy()
    jaw += (jaw - points[30]) * (rng.uniform(-0.2, 0.02, 2) * [1, 0.2] if cup else rng.uniform(-0.05, 0.16, 2))
    if rng.random() < 0.35:  # a stiff mask does not follow the jaw
        jaw = jaw[[0, 0, len(jaw) // 4, len(jaw) // 2, -1 - len(jaw) // 4, -1, -1]]
        jaw[2:5, 1] += rng.uniform(0, 9)
    sag, bridge = np.array([0, rng.uniform(-4, 4)]), np.array([rng.uniform(2, 9), 0])
    rim = np.array([jaw[-1], (jaw[-1] + top) / 2 + sag, top + bridge, top - bridge, (jaw[0] + top) / 2 + sag, jaw[0]])
    outline = paint.rounded(np.vstack([jaw, rim[1:-1] if cup else rim]) + rng.normal(0, 1.5, 2))
    if rng.random() < 0.25:  # a bulky one stands off the cheeks
        outline = paint.rounded(outline[:: len(outline) // 7])
        outline = top + (outline - top) * [rng.uniform(1.1, 1.55), rng.uniform(1, 1.2)] - [0, 2]
    alpha = paint.draw([outline])
    pixels = _fabric(rng, sitter, 0.72)
    if rng.random() < 0.5:  # a hem
        hem = paint.draw([outline], width=int(rng.integers(3, 10)), closed=True)
        pixels = paint.over(pixels, paint.flat(paint.colour(rng, pale=0.6)), hem * rng.uniform(0.2, 1))
    if rng.random() < 0.3:  # a valve or a print
        badge = paste(rng, paint.pick(rng, sitter.props.things), points[rng.integers(48, 60)], rng.uniform(8, 34))
        pixels = paint.over(pixels, badge.pixels, badge.alpha)
    pixels = paint.times(pixels, _cloth_shading(rng, alpha, points))
    if rng.random() < 0.7:
        ends = [(jaw[0], points[0] - [5, 0]), (jaw[-1], points[16] + [5, 0])]
        straps = paint.draw([np.array(pair) for pair in ends], width=int(rng.integers(2, 5)))
        alpha = np.maximum(alpha, straps)
    return Layer(pixels, alpha, alpha)


def scarf(rng: Rng, sitter: Sitter) -> Layer:
    """Cloth from the nose or the mouth down past the chin."""
    points = sitter.points
    level = rng.uniform(points[28, 1], points[57, 1])
    left, right = points[:, 0].min() - rng.uniform(2, 22), points[:, 0].max() + rng.uniform(2, 22)
    xs = np.linspace(left, right, 7)
    ys = level + rng.uniform(-8, 14) * np.linspace(-1, 1, 7) ** 2 + rng.normal(0, 2, 7)
    bottom = rng.uniform(points[8, 1] + 8, SIDE + 40)
    alpha = paint.draw([paint.rounded(np.vstack([np.c_[xs, ys], [right + 8, bottom], [left - 8, bottom]]))])
    folds = _cloth_shading(rng, alpha, points) + rng.uniform(0, 0.2) * paint.noise(rng, 4, 20)
    folds += rng.uniform(0, 0.12) * paint.noise(rng, 80)
    return Layer(paint.times(_fabric(rng, sitter, 0.55), folds), alpha, alpha)


def _spectacles(rng: Rng, points: np.ndarray, thickest: int) -> tuple[np.ndarray, np.ndarray]:
    """The coverage of two lenses and of their frame."""
    left, right = shape.five_points(points)[:2]
    apart = max(float(np.linalg.norm(right - left)), 18)
    angles = np.linspace(0, 2 * np.pi, 28, endpoint=False)
    unit = np.c_[np.cos(angles), np.sin(angles)]
    lens = np.sign(unit) * np.abs(unit) ** np.where(unit[:, 1:] < 0, rng.uniform(0.35, 1), rng.uniform(0.55, 1))
    lens[:, 1] += rng.uniform(-0.05, 0.28) * lens[:, 0] * (lens[:, 1] > 0) * lens[:, 1]  # an aviator's droop
    lens[:, 1] -= rng.uniform(-0.05, 0.2) * lens[:, 0]  # a cat's-eye lift
    lens *= [apart * rng.uniform(0.4, 0.54), rng.uniform(8.5, 17)]
    offset = np.array([rng.uniform(0, 0.1) * apart, rng.uniform(-1, 4.5)])
    slide = np.array([0.2 * (points[27, 0] - (points[0, 0] + points[16, 0]) / 2), 0]) + rng.normal(0, 0.7, 2)
    lenses = [eye + slide + (lens + offset) * [side, 1] for eye, side in ((left, -1), (right, 1))]
    bars = [np.array([lenses[0][at], lenses[1][at]]) for at in ([16, 19] if rng.random() < 0.3 else [16])]
    if rng.random() < 0.7:
        bars += [np.array([ring[26], points[ear] - [0, 3]]) for ring, ear in zip(lenses, (0, 16), strict=True)]
    if thickest > 6 and rng.random() < 0.08:  # a visor
        lenses = [cv2.convexHull(np.vstack(lenses).astype(np.float32))[:, 0]]
    return paint.draw(lenses), paint.draw(lenses + bars, width=int(rng.integers(1, thickest + 1)), closed=True)


def sunglasses(rng: Rng, sitter: Sitter) -> Layer:
    lenses, frame = _spectacles(rng, sitter.points, 10)
    height = np.clip((ROWS - np.float32(sitter.points[shape.EYES, 1].mean())) / 28 + 0.5, 0, 1)
    tint = paint.colour(rng, dark=0.55, pale=0.02) * rng.uniform(0.4, 1)
    lower = tint * rng.uniform(1, 2) + rng.uniform(0, 30) if rng.random() < 0.85 else paint.colour(rng)
    pixels = paint.over(paint.flat(tint), paint.flat(lower), height)
    if rng.random() < 0.6:
        mirrored = paint.patch(rng, paint.pick(rng, sitter.props.scenery), zoom=(0.15, 0.8))
        pixels += mirrored * np.float32(rng.uniform(0, 0.8) ** 2)
    if rng.random() < 0.4:
        pixels += paint.times(paint.flat(np.full(3, 150)), np.clip(paint.noise(rng, 22) - 1.3, 0, 1))
    rim = _fabric(rng, sitter, 0) if rng.random() < 0.15 else paint.flat(paint.colour(rng, dark=0.55, pale=0.15))
    pixels = paint.over(pixels, paint.times(rim, 1 + 0.2 * paint.noise(rng, 20)), frame)
    opacity = 1 - rng.uniform(0, 0.45) * height - rng.uniform(0, 0.15) if rng.random() < 0.45 else 1
    return Layer(pixels, np.maximum(lenses * opacity, frame), np.maximum(lenses, frame))


def clear_glasses(rng: Rng, sitter: Sitter) -> Layer:
    """These hide nothing: they teach that a drawn frame alone is no occluder."""
    frame = _spectacles(rng, sitter.points, 5)[1]
    return Layer(paint.flat(paint.colour(rng, dark=0.6)), frame, np.zeros_like(frame))


def paste(rng: Rng, cutout: np.ndarray, spot: np.ndarray, size: float) -> Layer:
    """A cut-out at `spot`, scaled to the area of a square of `size`."""
    scale = size / np.sqrt(cutout[..., 3].sum() / 255)
    if scale < 0.6:
        cutout, scale = cv2.resize(cutout, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), 1
    factor = scale * np.exp(1j * rng.normal(0, 1.2))
    matrix = paint.placement(complex(*cutout.shape[1::-1]) / 2, complex(*spot), factor)
    placed = cv2.warpAffine(cutout, matrix, (SIDE, SIDE))
    alpha = placed[..., 3] / np.float32(255)
    return Layer(cv2.cvtColor(placed, cv2.COLOR_RGBA2RGB).astype(np.float32), alpha, alpha)


def _spot(rng: Rng, sitter: Sitter) -> np.ndarray:
    return sitter.points[rng.integers(68)] + rng.normal(0, 7, 2)


def thing(rng: Rng, sitter: Sitter) -> Layer:
    """A cut-out object: as it is, recoloured, or with another surface."""
    pixels, alpha, _ = paste(rng, paint.pick(rng, sitter.props.things), _spot(rng, sitter), rng.uniform(20, 62))
    draw = rng.random()
    if draw < 0.3:
        pixels = cv2.transform(pixels, 0.7 * np.eye(3)[rng.permutation(3)] + rng.uniform(0, 0.2, (3, 3)))
    elif draw < 0.4:  # skin-coloured, so that only its outline and its shading give it away
        tone = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
        pixels = paint.times(
            paint.flat(sitter.skin), 1 + (tone - cv2.mean(tone, (alpha > 0.5).view(np.uint8))[0]) / 300
        )
    elif draw < 0.55:
        pixels = cv2.addWeighted(pixels, 0.3, _fabric(rng, sitter, 0.5), 0.7, 0)
    pixels = paint.times(pixels, paint.relief(rng, alpha, 3) + rng.uniform(0, 0.1) * paint.noise(rng, 7))
    return Layer(pixels, alpha, alpha)


def blob(rng: Rng, sitter: Sitter) -> Layer:
    """A rounded or angular piece of a photo, a cloth or a plain surface; at times a bar or a hat's brim."""
    corners = int(rng.integers(4, 9))
    ring = np.exp(2j * np.pi * (np.arange(corners) + 0.5) / corners) * rng.uniform(1 - rng.uniform(0, 0.6), 1, corners)
    size, stretch = rng.uniform(16, 48), np.exp(rng.uniform(0, 1.1))
    ring = size * (ring.real * stretch + 1j * ring.imag / stretch) * np.exp(1j * rng.uniform(0, np.pi))
    alpha = paint.draw([paint.rounded(np.c_[ring.real, ring.imag] + _spot(rng, sitter), int(rng.integers(3)))])
    shade = paint.relief(rng, alpha, rng.uniform(1.5, 6)) + rng.uniform(0, 0.1) * paint.noise(rng, 6)
    pixels = paint.patch(rng, sitter.other).astype(np.float32) if rng.random() < 0.3 else _fabric(rng, sitter, 0.35)
    return Layer(paint.times(pixels, shade), alpha, alpha)


def hand(rng: Rng, sitter: Sitter) -> Layer:
    """A hand, mostly of the sitter's own skin tone: an emoji, or fingers drawn one by one."""
    skin = sitter.skin * rng.uniform(0.8, 1.2)
    if rng.random() < 0.35:  # someone else's
        skin = rng.uniform(90, 245) * rng.uniform(0.66, 0.88) ** np.array([0, 1, 1.5])
    skin = skin * rng.normal(1, 0.03, 3)
    if rng.random() < 0.35:
        pixels, alpha, _ = paste(rng, paint.pick(rng, sitter.props.hands), _spot(rng, sitter), rng.uniform(34, 70))
        if rng.random() < 0.8:
            own = np.array(cv2.mean(pixels, (alpha > 0.5).view(np.uint8))[:3])
            pixels = cv2.transform(pixels, np.diag(skin / (own + 1)))
        shade = paint.relief(rng, alpha, 2.5)
    else:
        alpha, shade = _fingers(rng, complex(*_spot(rng, sitter)))
        shade = shade ** rng.uniform(0.4, 1.1)
        pixels = cv2.merge([shade**power * float(tone) for tone, power in zip(skin, (0.8, 1.05, 1.15), strict=True)])
        shade = 1 + 0.04 * paint.noise(rng, 30)
    return Layer(paint.times(pixels, shade + 0.07 * paint.noise(rng, 7)), alpha, alpha)


def _fingers(rng: Rng, knuckles: complex) -> tuple[np.ndarray, np.ndarray]:
    """The coverage and the shading of a palm with five bent fingers."""
    ahead = np.exp(1j * rng.normal(-np.pi / 2, 1.4))
    across, girth, spread = ahead * 1j * rng.choice([-1, 1]), rng.uniform(5.5, 13), rng.uniform(0, 0.16)
    length, curl = girth * rng.uniform(1.5, 4.6), rng.normal(0, 0.25)
    palm = knuckles + girth * (np.array([-2, 2, 2.3, 1.5, 1.7, -1.7, -1.5, -2.2]) * across)
    elbow = rng.uniform(6, 16)
    palm += girth * np.array([0.5, 0.5, -2.5, -4.5, -elbow, -elbow, -4.5, -2.5]) * ahead
    alpha = paint.draw([paint.rounded(np.c_[palm.real, palm.imag])])
    shade = paint.relief(rng, alpha, 4)
    for place, share in ((2.2, 0.8), (1.5, 0.92), (0.5, 1), (-0.5, 0.95), (-1.5, 0.75)):
        root = knuckles + girth * (place * across - (2.5 if place > 2 else 0) * ahead)
        heading = ahead + across * (0.7 if place > 2 else spread * place + rng.normal(0, 0.04))
        joints = root + np.cumsum([0, 1, np.exp(1j * curl), np.exp(2j * curl)]) * heading * length * share / 3
        finger = paint.draw([np.c_[joints.real, joints.imag]], width=int(girth * 1.9))
        own = 1 + rng.uniform(0.5, 1.1) * (paint.blur(finger, 1.8) - 1) + rng.normal(0, 0.04)
        past_root = np.clip(((COLUMNS - root.real) * ahead.real + (ROWS - root.imag) * ahead.imag) / girth, 0, 1)
        weight = finger * np.maximum(past_root, 1 - alpha)
        shade, alpha = shade + weight * (own - shade), np.maximum(alpha, finger)
    return alpha, np.clip(shade, 0.1, 2).astype(np.float32)


def hair(rng: Rng, sitter: Sitter) -> Layer:
    """A lock that falls from the crown over one side of the face."""
    side, count = rng.choice([-1, 1]), 90
    along = np.linspace(0, 1, 9)[None]
    inner = rng.uniform(-8, 26)
    ends = side * (inner + rng.uniform(0, 1, (count, 1)) ** 0.8 * (54 - inner))
    xs = SIDE / 2 + side * rng.uniform(-20, 10) * (1 - along) ** 2 + ends * np.sqrt(along) * rng.uniform(1, 1.2)
    ys = 8 + along * FACE * (rng.uniform(0.8, 1.5) + rng.normal(0, 0.1, (count, 1)))
    strands = list(np.stack([xs + rng.normal(0, 0.5, xs.shape), ys], -1))
    alpha = paint.blur(paint.draw(strands, width=3), 0.8)
    shade = 0.7 + 0.5 * paint.draw(strands[::4], width=1) + 0.2 * paint.noise(rng, 6)
    tone = np.array([1, rng.uniform(0.65, 0.9), rng.uniform(0.4, 0.7)]) * (15 + 200 * rng.random() ** 3)
    return Layer(paint.times(paint.flat(tone), shade), alpha, alpha)


def lost_data(rng: Rng, points: np.ndarray) -> np.ndarray:
    """Where a damaged file has no pixels: up to 60% of the face from one side, to the face's edge or the photo's."""
    turn = rng.choice([0, 1, 2, 3], p=[0.12, 0.44, 0.12, 0.32]) * np.pi / 2 + rng.normal(0, 0.12)
    lost = (COLUMNS - SIDE / 2) * np.cos(turn) + (ROWS - SIDE / 2) * np.sin(turn) > rng.uniform(-9, 16)
    draw = rng.random()
    if draw < 0.55:
        lost &= shape.hull(points + (points - SIDE / 2) * rng.uniform(-0.05, 0.1) + rng.normal(0, 1, 2), lost.shape)
    elif draw < 0.7:
        lost &= np.maximum(np.abs(COLUMNS - SIDE / 2), np.abs(ROWS - SIDE / 2)) < rng.uniform(25, 60)
    return lost
