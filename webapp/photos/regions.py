"""Regions of a photo as JSON values, for rows and for job arguments."""

import base64
import io

import numpy as np
from PIL import Image

from recovery.face import Region

VERSION = 1
LAYERS = {"mask": "Mask", "triangles": "Triangle mask", "residual": "Residual mask", "compared": "Region compared"}


def pack(region: Region) -> dict:
    buffer = io.BytesIO()
    pixels = region.pixels if region.pixels.size else np.zeros((1, 1), bool)
    Image.fromarray(pixels).save(buffer, "PNG", compress_level=3)
    origin = [int(value) for value in region.origin]
    return {"version": VERSION, "origin": origin, "png": base64.b64encode(buffer.getvalue()).decode()}


def unpack(packed: dict) -> Region:
    picture = Image.open(io.BytesIO(base64.b64decode(packed["png"])), formats=["PNG"])
    return Region(np.array(picture, bool), tuple(packed["origin"]))
