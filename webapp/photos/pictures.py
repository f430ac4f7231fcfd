"""The pictures kept for a photo, and those made from them on request. None carries the original's metadata."""

import io
from collections.abc import Sequence

import numpy as np
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from PIL import Image

from recovery import images
from recovery.face import Face
from webapp.photos import boxes
from webapp.photos.models import Photo, Result, Run

PREVIEW_SIDE = 1600
FRAME_SIDE = 720
THUMBNAIL_SIDE = 256
MASK_SIDE = 480
BLENDING_MARGIN = 0.1


def read(name: str) -> bytes:
    with default_storage.open(name) as file:
        return file.read()


def _store(name: str, data: bytes) -> None:
    default_storage.save(name, ContentFile(data))


def _cut(pixels: np.ndarray, box: Sequence[int]) -> np.ndarray:
    return pixels[box[1] : box[3], box[0] : box[2]]


def open_photo(photo: Photo, rotation: int = 0) -> images.Photo:
    """Decode the original, turned clockwise by `rotation` degrees."""
    picture = images.load_photo(read(photo.original))
    return picture.turned(rotation // 90) if rotation else picture


def preview_name(folder: str) -> str:
    return f"{folder}/preview.jpg"


def store_preview(folder: str, picture: images.Photo) -> None:
    _store(preview_name(folder), images.encode_photo(picture.pixels, longest=PREVIEW_SIDE))


def enrolled_face_name(photo: Photo) -> str:
    return f"{photo.folder}/face.jpg"


def store_enrolled_face(photo: Photo, picture: images.Photo, box: boxes.Box) -> None:
    frame = boxes.frame(box, picture.width, picture.height)
    _store(enrolled_face_name(photo), images.encode_photo(_cut(picture.pixels, frame), longest=360))


def _frame_name(folder: str, number: int) -> str:
    return f"{folder}/{number}.jpg"


def patch_name(folder: str, number: int) -> str:
    return f"{folder}/{number}.restored.png"


def store_frame(folder: str, number: int, picture: images.Photo, frame: Sequence[int]) -> None:
    _store(_frame_name(folder, number), images.encode_photo(_cut(picture.pixels, frame), longest=FRAME_SIDE))


def store_patch(folder: str, number: int, picture: images.Photo, restored: np.ndarray, face: Face) -> list[int] | None:
    """Keep only the pixels that restoring this face changed, and return their box. None if there are none."""
    (left, top), (height, width) = face.mask.origin, face.mask.pixels.shape
    margin = int(BLENDING_MARGIN * face.width) + 2
    near = (left - margin, top - margin, left + width + margin, top + height + margin)
    window = [max(int(value), 0) for value in boxes.intersection(near, (0, 0, picture.width, picture.height))]
    changed = (_cut(restored, window) != _cut(picture.pixels, window)).any(2)
    if not changed.any() or not face.mask.pixels.any():
        return None
    if picture.lost is not None:
        changed |= _cut(picture.lost, window) & face.mask.window((window[0], window[1], window[2], window[3]))
    patch = np.dstack([_cut(restored, window), np.full(changed.shape, 255, np.uint8)]) * changed[..., None]
    _store(patch_name(folder, number), images.encode_photo(patch, "PNG", reconstruction=True))
    return window


def _open(name: str) -> Image.Image:
    return Image.open(io.BytesIO(read(name)))


def before(result: Result) -> bytes:
    return read(_frame_name(result.run.folder, result.number))


def thumbnail(result: Result) -> bytes:
    image = _open(_frame_name(result.run.folder, result.number))
    image.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE), reducing_gap=1)
    return images.encode_photo(np.asarray(image))


def after(result: Result) -> bytes:
    """The face's frame with its restoration in place, as a JPEG that is labelled a reconstruction."""
    if not result.patch:
        return before(result)
    image = _open(_frame_name(result.run.folder, result.number)).convert("RGB")
    x0, y0, x1, y1 = (value - result.patch[index % 2] for index, value in enumerate(result.frame))
    patch = _open(patch_name(result.run.folder, result.number)).crop((x0, y0, x1, y1)).resize(image.size)
    image.paste(patch, mask=patch)
    return images.encode_photo(np.asarray(image), reconstruction=True)


def layer(result: Result, name: str) -> bytes | None:
    """One of the face's regions in its frame, as a PNG that is white there and transparent elsewhere."""
    region = result.region(name)
    if region is None:
        return None
    x0, y0, x1, y1 = result.frame
    scale = MASK_SIDE / max(x1 - x0, y1 - y0)
    size = max(round((x1 - x0) * scale), 1), max(round((y1 - y0) * scale), 1)
    window = Image.fromarray(region.window((x0, y0, x1, y1)).astype(np.uint8) * 255)
    alpha = np.asarray(window.resize(size, Image.Resampling.BILINEAR))
    return images.encode_photo(np.dstack([np.full_like(alpha, 255)] * 3 + [alpha]), "PNG")


def restored_photo(run: Run) -> bytes:
    """The whole photo at full size with every face's restoration, as a PNG that is labelled a reconstruction."""
    picture = open_photo(run.photo, run.rotation)
    pixels = picture.pixels
    if picture.lost is not None:
        pixels = np.dstack([pixels, (~picture.lost).astype(np.uint8) * 255])
    for number, box in run.results.values_list("number", "patch"):
        if box:
            patch = np.asarray(_open(patch_name(run.folder, number)))
            np.copyto(_cut(pixels, box), patch[..., : pixels.shape[2]], where=patch[..., 3:] > 0)
    return images.encode_photo(pixels, "PNG", reconstruction=True)


def photo_mask(run: Run) -> bytes:
    """A PNG at the photo's full size, white where a face is hidden."""
    mask = np.zeros((run.height, run.width), bool)
    for result in run.results.only("run", "layers"):
        if region := result.region():
            (left, top), (height, width) = region.origin, region.pixels.shape
            box = boxes.intersection((left, top, left + width, top + height), (0, 0, run.width, run.height))
            if boxes.area(box):
                x0, y0, x1, y1 = map(int, box)
                mask[y0:y1, x0:x1] |= region.window((x0, y0, x1, y1))
    return images.encode_photo(mask, "PNG")
