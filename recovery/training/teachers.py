"""Label uncovered faces with third-party models: YuNet finds the face, Google's Face Mesh places the points."""

from pathlib import Path

import cv2
import numpy as np

from recovery.faces import shape

MESH_SIDE = 192
# Each iBUG point is the mean of a pair of Face Mesh's vertices.
_JAW = [127, 234, 93, (132, 58), (58, 172), 136, 150, 176, 152, 400, 379, 365, (288, 397), (361, 288), 323, 454, 356]
_BROWS = [70, (63, 53), (105, 52), (66, 65), (107, 55), (336, 285), (296, 295), (334, 282), (293, 283), 300]
_NOSE = [(168, 6), (197, 195), 5, 4, (98, 75), 97, 2, 326, (327, 305)]
_EYES = [33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380]
_MOUTH = [61, 39, 37, 0, 267, 269, 291, (321, 405), 314, 17, 84, (91, 181), 78, 82, 13, 312, 308, 317, 14, 87]
VERTICES = np.array(
    [v if isinstance(v, tuple) else (v, v) for group in (_JAW, _BROWS, _NOSE, _EYES, _MOUTH) for v in group]
)


class Teachers:
    """`folder` holds `face_landmark.tflite` from the `mediapipe==0.10.21` wheel, and YuNet's ONNX file."""

    def __init__(self, folder: Path) -> None:
        self._mesh = cv2.dnn.readNetFromTFLite(str(folder / "face_landmark.tflite"))
        self._yunet = cv2.FaceDetectorYN.create(str(folder / "face_detection_yunet_2023mar.onnx"), "", (96, 96), 0.5)

    def landmarks(self, pixels: np.ndarray) -> np.ndarray:
        """The (68, 2) points of the most central face of an RGB portrait."""
        return self.label(pixels)[0]

    def label(self, pixels: np.ndarray) -> tuple[np.ndarray, float]:
        """The points, and their doubt: how far a mirrored second look moves them, in face heights."""
        first = self._place(pixels, self._first_frame(pixels))
        frame = _frame(first, side=1.75 * float(np.ptp(first, axis=0).max()), lift=0.05)
        mirrored = np.array([[-1, 0, MESH_SIDE - 1], [0, 1, 0]]) @ np.vstack([frame, [0, 0, 1]])
        one, other = self._place(pixels, frame), self._place(pixels, mirrored)[shape.MIRROR]
        return (one + other) / 2, float(np.linalg.norm(one - other, axis=1).mean() / np.ptp(one[:, 1]))

    def _first_frame(self, pixels: np.ndarray) -> np.ndarray:
        scale = 128 / max(pixels.shape)
        small = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        self._yunet.setInputSize(small.shape[1::-1])
        found = self._yunet.detect(cv2.cvtColor(small, cv2.COLOR_RGB2BGR))[1]
        centre, side = np.array(pixels.shape[1::-1]) / 2, 1.2 * max(pixels.shape)
        if found is not None:
            centres = (found[:, :2] + found[:, 2:4] / 2) / scale
            nearest = np.linalg.norm(centres - centre, axis=1).argmin()
            centre, side = centres[nearest], 1.4 * found[nearest, 3] / scale
        return np.c_[np.eye(2), side / 2 - centre] * MESH_SIDE / side

    def _place(self, pixels: np.ndarray, frame: np.ndarray) -> np.ndarray:
        self._mesh.setInput(cv2.dnn.blobFromImage(shape.crop(pixels, frame, (MESH_SIDE, MESH_SIDE)), 1 / 255))
        mesh = max(self._mesh.forward(self._mesh.getUnconnectedOutLayersNames()), key=np.size).reshape(468, 3)
        return shape.transform(mesh[VERTICES, :2].mean(1) - 0.5, cv2.invertAffineTransform(frame))


def _frame(points: np.ndarray, *, side: float, lift: float) -> np.ndarray:
    """The matrix into Face Mesh's square: eyes level, centred `lift` of the side above the points' box."""
    across = points[45] - points[36]
    cos, sin = across / np.linalg.norm(across) * MESH_SIDE / side
    linear = np.array([[cos, sin], [-sin, cos]])
    turned = points @ linear.T
    return np.c_[linear, MESH_SIDE * np.array([0.5, 0.5 + lift]) - (turned.min(0) + turned.max(0)) / 2]
