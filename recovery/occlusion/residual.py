"""The masked-CRC paper's mask: the pixels that a stiff fit by other faces leaves unexplained."""

from functools import cache

import numpy as np

from recovery.face import Face, Region
from recovery.faces import shape
from recovery.identify import cohort
from recovery.identify.crc import MaskedCRC
from recovery.identify.crops import aligned_grey
from recovery.identify.paper import Parameters, columns, outliers
from recovery.identify.records import region_in_photo
from recovery.images import Photo


def residual_mask(photo: Photo, face: Face) -> Region:
    """The face's pixels where |y - Dx| passes sigma. D is the synthetic cohort, so no gallery is needed."""
    grey, matrix = aligned_grey(photo, face)
    hidden = outliers(_solver(), columns(grey), Parameters().sigma).reshape(grey.shape)
    return region_in_photo(hidden & shape.hull(shape.transform(face.landmarks, matrix), grey.shape), matrix)


@cache
def _solver() -> MaskedCRC:
    faces = np.array([aligned_grey(photo, face)[0] for photo, face in cohort.strangers()])
    return MaskedCRC(columns(faces).T, Parameters().eta)
