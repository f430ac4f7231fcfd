"""The test that a model must pass before it is used: telling the demo's people apart."""

from collections.abc import Sequence

import numpy as np

from recovery.faces import shape
from recovery.identify import views
from recovery.identify.network import Network
from recovery.identify.records import DescriptorError
from recovery.images import load_photo
from recovery.paths import DEMO
from recovery.vectors import unit

LEAST_RIGHT = 0.75


def working_scaling(networks: Sequence[Network]) -> str:
    """Of one file under several input scalings, the one that best pairs each person's two photos."""
    from recovery.faces.finder import find_faces, subject

    crops = []
    for path in [*sorted(DEMO.glob("gallery/*/front.jpg")), *sorted(DEMO.glob("gallery/*/left.jpg"))]:
        photo = load_photo(path)
        face = subject(find_faces(photo), photo)
        crops.append(shape.crop(photo.pixels, views.align(face.landmarks), (views.SIDE,) * 2))
    (right, _), best = max(((_grade(network(crops)), network) for network in networks), key=lambda pair: pair[0][1])
    if right < LEAST_RIGHT:
        raise DescriptorError(
            f"{best.path} failed the self-test: it recognised {right:.0%} of the demo's people. "
            "It must be an ArcFace-style face descriptor, and FACEMEND_DESCRIPTOR_SCALING, if set, must suit it."
        )
    return best.scaling


def _grade(vectors: np.ndarray) -> tuple[float, float]:
    """The share of people ranked first, and the gap in cosine between one person's photos and two people's."""
    front, side = np.split(vectors, 2)
    own = np.eye(len(front), dtype=bool)
    centred = unit(side - side.mean(0)) @ unit(front - front.mean(0)).T
    plain = side @ front.T
    return float(own[np.arange(len(own)), centred.argmax(1)].mean()), float(plain[own].mean() - plain[~own].mean())
