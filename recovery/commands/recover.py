"""Restore the hidden parts of the faces in photos. Each photo gives STEM.png and STEM.mask.png."""

import argparse
import sys
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
from PIL import Image
from tqdm import tqdm

from recovery.commands import printable
from recovery.face import Face
from recovery.faces.finder import find_faces, subject
from recovery.images import RECONSTRUCTION, Photo, PhotoError, find_photos, load_photo, save_photo
from recovery.parallel import map_photos
from recovery.restore import METHODS, DictionaryError, restore_photo
from recovery.restore.dictionaries import load_dictionaries
from recovery.restore.likeness import MOST_PHOTOS, close_up
from recovery.restore.masks import load_mask, under_mask, under_triangles
from recovery.restore.photo import NOTHING_HIDDEN

NO_FACE = "No face was found in this photo."


@dataclass(frozen=True)
class Options:
    method: str
    mask: np.ndarray | None
    like: Sequence[tuple[Photo, Face]]


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="facemend recover", description=__doc__)
    parser.add_argument("photos", nargs="+", type=Path, metavar="PHOTO_OR_DIR")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder to write to")
    parser.add_argument("--mask", type=Path, metavar="FILE", help="a picture of the photo's size, white where hidden")
    parser.add_argument("--method", choices=METHODS, default="default", help="`paper` is the paper's algorithm")
    parser.add_argument("--like", type=Path, metavar="DIR", help="other photos of the person, to restore them from")
    args = parser.parse_args(argv)
    try:
        load_dictionaries()
        like_paths = find_photos([args.like]) if args.like else []
        options = Options(args.method, _mask(args.mask), _known(args.like, like_paths) if args.like else ())
        paths = _inputs(args.photos, args.out, args.mask)
        args.out.mkdir(parents=True, exist_ok=True)
        outputs = name_outputs(paths, args.out, keep=[*like_paths, *([args.mask] if args.mask else [])])
    except (PhotoError, DictionaryError) as error:
        parser.exit(2, f"{parser.prog}: {error}\n")
    except OSError as error:
        parser.exit(2, f"{parser.prog}: The folder {error.filename} cannot be used: {error.strerror}.\n")
    failures = 0
    results = map_photos(partial(_recover, options), zip(paths, outputs, strict=True))
    for path, (done, message) in zip(paths, results, strict=True):
        failures += not done
        tqdm.write(printable(f"{path}: {message}"), sys.stdout if done else sys.stderr)
    return int(failures == len(paths))


def name_outputs(paths: Sequence[Path], out: Path, *, keep: Sequence[Path] = ()) -> list[Path]:
    """`out/STEM.png` for each path, or `STEM-2.png` and so on where that, or its mask's name, is taken.

    A name is taken by an earlier output, by an input, by a file to `keep`, and by any file that we did not write.
    """
    folder = out.resolve()
    taken = {_folded(real.name) for real in map(Path.resolve, [*paths, *keep]) if real.parent == folder}
    stems = {_folded(path.stem) for path in paths}
    outputs = []
    for path in paths:
        for number in count(1):
            stem = path.stem if number == 1 else f"{path.stem}-{number}"
            picture = out / f"{stem}.png"
            names = {_folded(picture.name), _folded(_mask_path(picture).name)}
            free = not names & taken and (number == 1 or _folded(stem) not in stems)
            if free and (_is_ours(picture) or not (picture.exists() or _mask_path(picture).exists())):
                break
        taken |= names
        outputs.append(picture)
    return outputs


def _recover(options: Options, job: tuple[Path, Path]) -> tuple[bool, str]:
    """Restore one photo. Returns whether its files were written, and what to tell the user."""
    path, picture = job
    try:
        photo = load_photo(path)
        faces, notes = _faces(photo, options)
        like = {}
        if options.like and faces:
            chosen = subject([face for face in faces if face.mask.pixels.any()] or faces, photo)
            like = {chosen: options.like}
            if len(faces) > 1:
                notes.append(f"The person of --like was taken to be face {faces.index(chosen) + 1}.")
        result = restore_photo(photo, faces, method=options.method, like=like)
        save_photo(result.with_transparency, picture, reconstruction=True)
        save_photo(result.mask, _mask_path(picture))
    except PhotoError as error:
        return False, str(error)
    except OSError as error:
        return False, f"{picture} cannot be written: {error.strerror}."
    notes += [f"Face {k}: {reason}" for k, reason in enumerate(result.reasons, 1) if reason not in ("", NOTHING_HIDDEN)]
    if faces and not result.mask.any():
        notes.append("No face is hidden.")
    if options.mask is not None and (options.mask & ~result.mask).any():
        notes.append("Where the mask touches no face, the photo was left alone.")
    how = " from the known person's photos" if like else ""
    summary = f"Restored {result.reasons.count('')} of {len(faces)} {'face' if len(faces) == 1 else 'faces'}{how}."
    return True, " ".join([summary] * result.changed + notes + [f"Wrote {picture}"])


def _faces(photo: Photo, options: Options) -> tuple[list[Face], list[str]]:
    """The faces under the masks that the options call for, and a note if there are none."""
    try:
        faces = find_faces(photo)
    except PhotoError as error:
        return [], [str(error)]
    if options.mask is not None:
        faces = under_mask(photo, faces, options.mask)
    elif options.method == "paper":
        faces = under_triangles(photo, faces)
    return faces, [] if faces else [NO_FACE]


def _inputs(arguments: Sequence[Path], out: Path, mask: Path | None) -> list[Path]:
    """The photos to restore. A folder's search leaves out the mask, and what earlier runs wrote to `out`."""
    folder = out.resolve()

    def wanted(path: Path) -> bool:
        picture = path.with_name(path.name.replace(".mask.png", ".png"))
        earlier = path.parent.resolve() == folder and _is_ours(picture)
        return path in arguments or not (earlier or (mask and path.resolve() == mask.resolve()))

    if paths := list(filter(wanted, find_photos(arguments))):
        return paths
    raise PhotoError(f"There are no photos in {', '.join(map(str, arguments))}.")


def _mask(path: Path | None) -> np.ndarray | None:
    try:
        return load_mask(path) if path else None
    except PhotoError as error:
        raise PhotoError(f"{path}: {error}") from error


def _known(folder: Path, paths: Sequence[Path]) -> list[tuple[Photo, Face]]:
    """The least hidden faces among the photos of `--like`."""
    known = []
    for path, found in zip(paths, map_photos(_known_face, paths, label="Known photos"), strict=True):
        if isinstance(found, str):
            print(printable(f"{path}: {found}"), file=sys.stderr)
        else:
            known.append(found)
    if not known:
        raise PhotoError(f"{folder} has no usable photo of a face.")
    return sorted(known, key=lambda pair: pair[1].occluded)[:MOST_PHOTOS]


def _known_face(path: Path) -> tuple[Photo, Face] | str:
    try:
        photo = load_photo(path)
        if photo.reconstruction:
            return "This is a reconstruction, so it says nothing of how the person looks."
        faces = [face for face in find_faces(photo) if not face.too_hidden]
    except PhotoError as error:
        return str(error)
    return close_up(photo, subject(faces, photo)) if faces else NO_FACE


def _is_ours(path: Path) -> bool:
    try:
        with Image.open(path, formats=["PNG"]) as image:
            return image.info.get("Description") == RECONSTRUCTION
    except (OSError, ValueError, Image.DecompressionBombError):
        return False


def _mask_path(picture: Path) -> Path:
    return picture.with_suffix(".mask.png")


def _folded(name: str) -> str:
    """Some file systems take names that differ in case or in Unicode form for the same."""
    return unicodedata.normalize("NFC", name).casefold()
