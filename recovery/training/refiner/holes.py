"""Holes to learn from, and the errors that a landmark predictor makes inside them."""

import cv2
import numpy as np

from recovery.faces import shape
from recovery.restore.patch import framing


def draw_hole(points: np.ndarray, size: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """A random bool picture of `size` (height, width), shaped like something that hides a face."""
    canvas = np.zeros(size[:2], np.uint8)
    kinds = [_mask, _glasses, _part, _blob, _box, _strokes, _cut_short]
    for kind in rng.choice(len(kinds), 1 + (rng.random() < 0.12), p=[0.25, 0.15, 0.29, 0.19, 0.06, 0.03, 0.03]):
        kinds[kind](canvas, points, rng)
    return canvas > 0


def _side(points: np.ndarray) -> float:
    return float(np.ptp(points, axis=0).max())


def _fill(canvas: np.ndarray, outline: np.ndarray) -> None:
    cv2.fillPoly(canvas, [np.rint(outline).astype(np.int32)], 1)


def _line(canvas: np.ndarray, points: np.ndarray, width: float) -> None:
    cv2.polylines(canvas, [np.rint(points).astype(np.int32)], False, 1, max(round(width), 1))


def _mask(canvas: np.ndarray, points: np.ndarray, rng: np.random.Generator) -> None:
    low = rng.random() ** 2
    top = points[27] + (0.25 + 0.9 * low) * (points[30] - points[27])
    ear = 1 + int(rng.random() + 1.5 * low)
    jaw = points[ear : 17 - ear]
    jaw = top + (jaw - top) * rng.uniform(0.98, 1.16, 2) + rng.normal(0, 0.012 * _side(points), (len(jaw) + 1, 2))[1:]
    cheeks = (jaw[[-1, 0]] + top) / 2 + [0, rng.uniform(-0.03, 0.05) * _side(points)]
    outline = np.r_[jaw, cheeks[:1], [top], cheeks[1:]]
    _fill(canvas, outline)
    _line(canvas, np.r_[outline, outline[:1]], rng.uniform(0.02, 0.08) * _side(points))
    if rng.random() < 0.4:
        for corner, loop in ((jaw[0], points[0]), (jaw[-1], points[16])):
            _line(canvas, np.array([corner, loop + 0.08 * (loop - top)]), 0.06 * _side(points))


def _glasses(canvas: np.ndarray, points: np.ndarray, rng: np.random.Generator) -> None:
    eyes = np.add(shape.five_points(points)[:2], [0, rng.uniform(-0.01, 0.04) * _side(points)])
    angles = np.linspace(0, 2 * np.pi, 24)
    ring = np.c_[np.cos(angles), np.sin(angles)]
    lens = np.sign(ring) * np.abs(ring) ** rng.uniform(0.5, 1) * rng.uniform([0.17, 0.11], [0.26, 0.21]) * _side(points)
    for eye in eyes:
        _fill(canvas, eye + lens)
    temples = points[[0, 16]] + rng.uniform(0, 0.1) * (points[[0, 16]] - points[33])
    _line(
        canvas,
        np.r_[temples[:1], eyes, temples[1:]] - [0, 0.04 * _side(points)],
        rng.uniform(0.06, 0.16) * _side(points),
    )


def _part(canvas: np.ndarray, points: np.ndarray, rng: np.random.Generator) -> None:
    """The face on one side of a line, up to about its outline."""
    angle = rng.choice([-np.pi / 2, np.pi / 2]) + rng.normal(0, 0.15) if rng.random() < 0.8 else rng.uniform(0, 7)
    centre = (points.min(0) + points.max(0)) / 2
    outline = centre + (points - centre) * (1 + rng.normal(0, 0.025, 2) + rng.exponential(0.06) * (rng.random() < 0.4))
    y, x = np.ogrid[: canvas.shape[0], : canvas.shape[1]]
    beyond = (x - centre[0]) * np.cos(angle) + (y - centre[1]) * np.sin(angle) > rng.normal(0, 0.08) * _side(points)
    canvas |= beyond & shape.hull(outline + rng.normal(0, 0.012 * _side(points), 2), canvas.shape)


def _blob(canvas: np.ndarray, points: np.ndarray, rng: np.random.Generator) -> None:
    centre, radius = points[rng.integers(68)], rng.uniform(0.1, 0.42) * _side(points)
    angles = np.linspace(0, 2 * np.pi, 40)
    wobble = sum(rng.normal(0, 0.3 / k) * np.cos(k * angles + rng.uniform(0, 7)) for k in range(2, 8))
    _fill(canvas, centre + (radius * np.exp(wobble))[:, None] * np.c_[np.cos(angles), np.sin(angles)])
    if rng.random() < 0.3:  # an arm or a handle
        _line(
            canvas, np.array([centre, centre + rng.normal([0, 1], 0.7) * _side(points)]), radius * rng.uniform(0.4, 1.4)
        )


def _box(canvas: np.ndarray, points: np.ndarray, rng: np.random.Generator) -> None:
    corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * rng.uniform(0.08, [0.55, 0.3]) * _side(points)
    _fill(canvas, points[rng.integers(17, 68)] + corners)


def _strokes(canvas: np.ndarray, points: np.ndarray, rng: np.random.Generator) -> None:
    path = points[rng.integers(68, size=rng.integers(2, 7))]
    _line(canvas, path + rng.normal(0, 0.1 * _side(points), path.shape), rng.uniform(0.02, 0.16) * _side(points))


def _cut_short(canvas: np.ndarray, points: np.ndarray, rng: np.random.Generator) -> None:
    canvas[max(int(points[28, 1] + rng.uniform(0, 0.6) * _side(points)), 0) :] = 1


class ShapeGuesser:
    """Imitates a predictor: close on visible landmarks, and drawn towards the likeliest shape on hidden ones."""

    MODES = 30

    def __init__(self, landmarks: np.ndarray) -> None:
        shapes = np.array([shape.transform(points, framing(points)).ravel() for points in landmarks])
        self.mean = shapes.mean(0)
        variances, modes = np.linalg.eigh(np.cov(shapes.T))
        self.modes = (modes * np.sqrt(variances.clip(0)))[:, -self.MODES :]
        shifts = np.tile(np.eye(2), (68, 1))
        centred = self.mean.reshape(68, 2) - self.mean.reshape(68, 2).mean(0)
        self.basis = np.c_[self.modes, 3 * shifts, 0.04 * centred.ravel(), 0.04 * (centred[:, ::-1] * [1, -1]).ravel()]

    def __call__(self, points: np.ndarray, hole: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        matrix = framing(points)
        true = shape.transform(points, matrix).ravel() - self.mean
        x, y = np.clip(points, 0, np.subtract(hole.shape[::-1], 1)).astype(int).T
        hidden = hole[y, x]
        # Each point is seen through noise, and the guess is the likeliest shape given what was seen.
        spread = np.repeat(np.where(hidden, np.exp(rng.uniform(np.log(9), np.log(70))), rng.uniform(1.5, 4)), 2)
        rows = self.basis / spread[:, None]
        code = np.linalg.solve(rows.T @ rows + np.eye(rows.shape[1]), rows.T @ (true / spread + rng.normal(size=136)))
        guess = self.mean + self.basis @ (code + rng.normal(0, 0.1, len(code)))
        return shape.transform(guess.reshape(68, 2), cv2.invertAffineTransform(matrix))
