"""Random colours, shapes and surfaces that the drawn occluders are made of. Pictures are float32 RGB, 0..255."""

import cv2
import numpy as np

SIDE = 160  # of a training portrait
FACE = 88  # the face's size in it
ROWS, COLUMNS = np.mgrid[:SIDE, :SIDE].astype(np.float32)

Rng = np.random.Generator


def pick(rng: Rng, pictures: list[np.ndarray] | np.ndarray) -> np.ndarray:
    return pictures[rng.integers(len(pictures))]


def colour(rng: Rng, *, dark: float = 0.2, pale: float = 0.2) -> np.ndarray:
    """Near black with chance `dark`, near white with chance `pale`, else any colour."""
    draw = rng.random()
    if draw < dark:
        value = rng.uniform(5, 55) + rng.normal(0, 4, 3)
    elif draw < dark + pale:
        value = rng.uniform(185, 250) + rng.normal(0, 6, 3)
    else:
        value = rng.uniform(0, 255, 3)
        value += rng.uniform(0, 0.6) * (value.mean() - value)
    return np.clip(value, 0, 255).astype(np.float32)


def flat(value: np.ndarray, side: int = SIDE) -> np.ndarray:
    return cv2.merge([np.full((side, side), channel, np.float32) for channel in value])


def times(picture: np.ndarray, field: np.ndarray) -> np.ndarray:
    """Each channel of a picture times a one-channel field."""
    return picture * cv2.cvtColor(field.astype(np.float32, copy=False), cv2.COLOR_GRAY2RGB)


def over(below: np.ndarray, above: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    return cv2.blendLinear(above, below, alpha, 1 - alpha)


def blur(picture: np.ndarray, sigma: float) -> np.ndarray:
    reach = 2 * int(2 * sigma + 0.9) + 1
    return cv2.GaussianBlur(picture, (reach, reach), sigma)


def noise(rng: Rng, across: int, down: int | None = None, side: int = SIDE) -> np.ndarray:
    """A smooth field of about unit deviation, with that many bumps across and down."""
    return cv2.resize(rng.standard_normal((down or across, across), np.float32), (side, side), None, 0, 0, 2)


def placement(source: complex, target: complex, factor: complex) -> np.ndarray:
    """The (2, 3) matrix that turns and scales by `factor`, and takes the point `source` to `target`."""
    shift = target - factor * source
    return np.array([[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag]])


def patch(rng: Rng, picture: np.ndarray, *, zoom: tuple[float, float] = (0.6, 2.5), side: int = SIDE) -> np.ndarray:
    """A turned and zoomed piece of a picture, as uint8."""
    spot = complex(*(rng.uniform(0.1, 0.9, 2) * picture.shape[1::-1]))
    factor = np.exp(complex(rng.uniform(*np.log(zoom)), rng.uniform(0, 2 * np.pi)))
    matrix = placement(spot, side / 2 * (1 + 1j), factor)
    return cv2.warpAffine(picture, matrix, (side, side), borderMode=cv2.BORDER_REFLECT)


def rounded(points: np.ndarray, rounds: int = 2) -> np.ndarray:
    """Cut the corners off a closed polygon."""
    for _ in range(rounds):
        step = np.roll(points, -1, 0) - points
        points = np.stack([points + step / 4, points + step * 3 / 4], 1).reshape(-1, 2)
    return points


def draw(outlines: list[np.ndarray], *, width: int = 0, closed: bool = False) -> np.ndarray:
    """Coverage, 0..1, of filled polygons or, given a `width` in half pixels, of lines."""
    canvas = np.zeros((2 * SIDE, 2 * SIDE), np.uint8)
    fixed = [np.rint(outline * 16 + 4).astype(np.int32) for outline in outlines]
    if width:
        cv2.polylines(canvas, fixed, closed, 255, width, shift=3)
    else:
        for polygon in fixed:
            cv2.fillPoly(canvas, [polygon], 255, shift=3)
    return cv2.resize(canvas, (SIDE, SIDE), interpolation=cv2.INTER_AREA).astype(np.float32) / 255


def relief(rng: Rng, alpha: np.ndarray, depth: float) -> np.ndarray:
    """The shading, round 1, of a body with this outline that bulges over `depth` pixels, under a random light."""
    height = blur(alpha, depth)
    slope = np.roll(height, tuple(rng.integers(-2, 3, 2)), (0, 1)) - height
    return 1 + rng.uniform(0.1, 0.7) * (height - 1) + rng.uniform(0, 0.5) * depth * slope
