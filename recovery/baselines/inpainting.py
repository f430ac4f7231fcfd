"""OpenCV's inpainting, which knows nothing of faces."""

import cv2
import numpy as np


def inpaint(pixels: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    """RGB uint8 pixels with the `hidden` ones filled from the hole's edge, by Telea's fast marching."""
    return cv2.inpaint(pixels, hidden.astype(np.uint8), 3, cv2.INPAINT_TELEA)
