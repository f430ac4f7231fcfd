"""A surgical mask, sunglasses and a hand, drawn with light and shadow over the demo's portraits."""

import cv2
import numpy as np
from scipy.interpolate import splev, splprep

from recovery.faces import shape
from recovery.restore.blend import distance_from, to_bytes

# Props are drawn upright and large, with the eyes' centres here, and then shrunk onto the portrait.
SIDE = 900
EYES = np.array([[350.0, 300], [550, 300]])
LIGHT = np.array([-0.25, -0.5, 0.83])
Y, X = np.mgrid[:SIDE, :SIDE].astype(np.float32)


def wear_mask(pixels: np.ndarray, landmarks: np.ndarray, colour: tuple[float, float, float]) -> np.ndarray:
    """A pleated mask from the bridge of the nose to under the chin, with its ear loops."""
    matrix, p = _upright(landmarks)
    bridge, left, right = (p[28] + p[29]) / 2, (p[1] + p[2]) / 2 + [8, -8], (p[14] + p[15]) / 2 + [-8, -8]
    top = _curve([left, *(bridge + np.array([[-105, 30], [-42, 8], [0, -8], [42, 8], [105, 30]])), right])
    bottom = _curve([right, *(p[30] + 1.05 * (p[13:2:-1] - p[30]) + [0, 4]), left])
    cloth = _fill(np.r_[top, bottom])
    depth = distance_from(~cloth)
    across = (X - bridge[0]) / (right[0] - left[0]) * 2
    down = ((Y - bridge[1]) / (p[8, 1] - bridge[1]) - 0.45) / (1 - 0.4 * np.minimum(across**2, 1.5)) + 0.45
    down += 0.012 * _noise(45) + 0.06 * across**2
    pleats = np.where((down > 0.28) & (down < 0.84), (down - 0.28) / 0.187 % 1, 0) * np.clip(depth / 40 - 0.4, 0, 1)
    nose = 55 * np.exp(-(((X - p[30, 0]) / 75) ** 2) - ((Y - p[30, 1] - 10) / 95) ** 2)
    relief = _blur(11 * np.sqrt(depth), 14) + nose + _blur(13 * pleats, 2.5) + 1.2 * _noise(14)
    stitches = (np.abs(depth - 15) < 1.8) & ((X + Y / 2) % 12 < 6)
    shade = _shade(relief) * (1 + 0.012 * _noise(1.2)) * (1 - 0.12 * stitches)
    fabric = np.where((depth < 9)[..., None], 0.4 * np.array(colour) + 0.6 * max(colour), colour) * shade[..., None]
    loops = _stroke([np.add(left, [4, 6]), p[0] + [-8, 6]], 7) | _stroke([np.add(right, [-4, 6]), p[16] + [8, 6]], 7)
    loops |= _stroke([p[4], p[2] + [-6, 8]], 6) | _stroke([p[12], p[14] + [6, 8]], 6)
    return _lay(pixels, matrix, np.where(cloth[..., None], fabric, 0.82), cloth | loops, shadow=0.25)


def wear_sunglasses(pixels: np.ndarray, landmarks: np.ndarray, tint: tuple[float, float, float]) -> np.ndarray:
    """Dark lenses with a window's reflection, in a black frame."""
    matrix, p = _upright(landmarks)
    outline = np.array(
        [[-88, -40], [-10, -52], [58, -38], [72, 5], [45, 62], [-15, 78], [-72, 58], [-92, 5], [-88, -40]]
    )
    lenses = _fill(_curve(EYES[0] + [-2, 0] + outline, closed=True))
    lenses |= _fill(_curve(EYES[1] + [2, 0] + outline * [-1, 1], closed=True))
    frame = (distance_from(lenses) < 11) | _stroke([[420, 280], [450, 272], [480, 280]], 20)
    frame |= _stroke([[256, 266], p[0] + [-4, -32]], 22) | _stroke([[644, 266], p[16] + [4, -32]], 22)
    rim = 0.05 + 0.3 * _shade(_blur(4 * np.sqrt(distance_from(~frame | lenses)), 2)) ** 14
    glare = _blur(np.abs((X + 0.45 * Y) % 204 - 40) < 20, 7) * np.clip((350 - Y) / 110, 0, 1)
    glass = np.array(tint) * np.clip((Y - 215) / 150, 0.25, 1)[..., None] + 0.16 * glare[..., None]
    return _lay(pixels, matrix, np.where(lenses[..., None], glass, rim[..., None]), frame, shadow=0.35)


def raise_hand(pixels: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """The back of a hand, in the face's own skin tone, held over the mouth."""
    matrix, p = _upright(landmarks)
    skin = np.percentile(pixels[shape.hull(landmarks[[2, 28, 14, 29]], pixels.shape)], 60, axis=0) / 255
    mouth = p[shape.MOUTH].mean(0)
    # Each limb is a chain of (x, y, radius) from the middle of the mouth: four fingers, the thumb, then the arm.
    fingers = [
        [(135, 10, 36), (20, -42, 30), (-50, -58, 26), (-110, -62, 23)],
        [(108, 62, 36), (-18, 10, 31), (-95, -5, 27), (-158, -8, 23)],
        [(92, 115, 34), (-25, 66, 29), (-95, 50, 25), (-150, 46, 22)],
        [(88, 168, 31), (-5, 128, 25), (-58, 110, 22), (-102, 102, 20)],
    ]
    thumb = [(245, 200, 52), (240, 80, 38), (228, 5, 30), (205, -48, 25)]
    palm = [[finger[0], (225, 235, 72)] for finger in fingers] + [[(160, 110, 70), (235, 260, 78), (330, 700, 108)]]
    tubes = [_tube(mouth, limb) for limb in [*fingers, thumb, *palm]]
    hand = np.max(tubes, axis=0) > 0
    body = _blur(np.max(tubes[4:], axis=0), 14) * 0.75
    relief = np.maximum(np.max(tubes[:5], axis=0) * 0.9, body)
    relief = _blur(relief, 2.5) * (1 - (smooth := np.clip(body / 30, 0, 1))) + _blur(relief, 11) * smooth
    colour = skin * (1 + 0.012 * _noise(1.5) + 0.015 * _noise(12))[..., None]
    for _, first, second, tip in (np.add(finger, [*mouth, 0]) for finger in fingers):
        along = (tip[:2] - second[:2]) / np.linalg.norm(tip[:2] - second[:2])
        nail = _blur(_stroke([tip[:2] - 12 * along, tip[:2] + 2 * along], int(tip[2] * 1.25)), 1.5)[..., None]
        colour += nail * (0.25 * np.array([0.95, 0.72, 0.7]) - 0.2 * skin)
        for joint in (first, second):
            offset = (X - joint[0]) * along[0] + (Y - joint[1]) * along[1]
            near = np.exp(-((X - joint[0]) ** 2 + (Y - joint[1]) ** 2) / (0.6 * joint[2]) ** 2)
            colour *= 1 - (near * (0.09 + 0.07 * np.cos(offset * 0.8)))[..., None] * [0.7, 1, 1]
    # Light that scatters in skin comes out red, so shadows keep more of that channel.
    return _lay(pixels, matrix, 1.07 * colour * _shade(relief)[..., None] ** [1.05, 1.17, 1.2], hand, shadow=0.45)


def _upright(landmarks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The matrix from the drawing to the portrait, and the landmarks in the drawing."""
    matrix = shape.similarity(EYES, shape.five_points(landmarks)[:2])
    return matrix, shape.transform(landmarks, cv2.invertAffineTransform(matrix))


def _lay(pixels: np.ndarray, matrix: np.ndarray, colour: np.ndarray, area: np.ndarray, *, shadow: float) -> np.ndarray:
    cast = shadow * _blur(np.pad(area, ((9, 0), (0, 0)))[:SIDE], 8)
    layers = np.dstack([colour * area[..., None], area]).astype(np.float32)
    prop, cast = (shape.crop(_blur(layer, 1.2), matrix, pixels.shape[1::-1]) for layer in (layers, cast))
    return to_bytes(pixels / 255 * (1 - cast[..., None]) * (1 - prop[..., 3:]) + prop[..., :3])


def _curve(points: list | np.ndarray, *, closed: bool = False) -> np.ndarray:
    spline = splprep(np.transpose(points), s=0, k=min(3, len(points) - 1), per=closed)[0]
    return np.transpose(splev(np.linspace(0, 1, 120), spline))


def _fill(outline: np.ndarray) -> np.ndarray:
    return cv2.fillPoly(np.zeros((SIDE, SIDE), np.uint8), [np.rint(outline).astype(np.int32)], 1) > 0


def _stroke(points: list, width: int) -> np.ndarray:
    return (
        cv2.polylines(np.zeros((SIDE, SIDE), np.uint8), [np.rint(_curve(points)).astype(np.int32)], False, 1, width) > 0
    )


def _tube(origin: np.ndarray, joints: list) -> np.ndarray:
    """The height of a round limb through (x, y, radius) joints."""
    squared = np.zeros((SIDE, SIDE), np.float32)
    for x, y, radius in np.add(_curve(joints), [*origin, 0]).tolist():
        np.maximum(squared, radius**2 - (X[:1] - x) ** 2 - (Y[:, :1] - y) ** 2, out=squared)
    return np.sqrt(squared)


def _shade(relief: np.ndarray) -> np.ndarray:
    down, across = np.gradient(relief)
    facing = (LIGHT[2] - LIGHT[0] * across - LIGHT[1] * down) / np.sqrt(1 + across**2 + down**2)
    return 0.5 + 0.5 * np.maximum(facing, 0)


def _blur(picture: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(picture.astype(np.float32), (0, 0), sigma)


def _noise(grain: float) -> np.ndarray:
    noise = _blur(np.random.default_rng(int(grain * 10)).normal(size=(SIDE, SIDE)), grain)
    return noise / noise.std()
