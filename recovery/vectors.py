"""Arithmetic on vectors that restoration and identification share."""

import numpy as np


def unit(rows: np.ndarray) -> np.ndarray:
    """Vectors along the last axis, as float32 at length 1. Zero stays zero."""
    rows = rows.astype(np.float32, copy=False)
    return rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), np.float32(1e-12))
