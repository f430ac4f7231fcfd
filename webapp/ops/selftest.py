"""Run the engine once on a demo photo. That also loads its models, so a worker does it before its first job."""

import sys

from recovery.faces.finder import find_faces
from recovery.identify import DescriptorError, load_descriptor
from recovery.images import find_photos, load_photo
from recovery.paths import DEMO
from recovery.restore import DictionaryError, restore_photo


def exercise() -> str:
    """Returns the descriptor's name."""
    descriptor, photo = load_descriptor(), load_photo(find_photos([DEMO / "probes"])[0])
    faces = find_faces(photo)
    descriptor.probe(photo, faces[0])
    restore_photo(photo, faces)
    return descriptor.name


def main() -> None:
    try:
        print(f"Finds, describes and restores a demo face. The descriptor is {exercise()}.")
    except (DescriptorError, DictionaryError) as error:
        sys.exit(str(error))
