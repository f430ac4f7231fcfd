"""The only decoder: any ordinary photo in, upright sRGB pixels out. Also writes the pictures that we derive."""

import io
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path, PurePath
from typing import IO, Any

import numpy as np
from PIL import ExifTags, Image, ImageCms, PngImagePlugin

MAX_BYTES = 100_000_000
MAX_PIXELS = 250_000_000
MAX_SIDE = 32_000  # OpenCV's warps address pixels with 16-bit integers

FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "GIF", "PPM")
SUFFIXES = frozenset(
    ".jpg .jpeg .jpe .jfif .mpo .png .webp .avif .heic .heif .hif .tif .tiff .bmp .gif .pgm .ppm .pbm .pnm".split()  # noqa: SIM905
)
JUNK = frozenset({"__macosx", "thumbs.db", "ehthumbs.db", "desktop.ini", "@eadir", "$recycle.bin", "icon\r"})

RECONSTRUCTION = "Reconstruction by Facemend. The hidden parts of faces are estimates, not evidence."
RECONSTRUCTION_XMP = (
    '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    '<rdf:Description rdf:about="" xmlns:Iptc4xmpExt="http://iptc.org/std/Iptc4xmpExt/2008-02-29/" '
    'Iptc4xmpExt:DigitalSourceType="http://cv.iptc.org/newscodes/digitalsourcetype/'
    'compositeWithTrainedAlgorithmicMedia"/></rdf:RDF></x:xmpmeta>'
)

STRIP_PIXELS = 1_000_000
JPEG_BLOCK = 16
# For each EXIF orientation: whether to mirror the stored picture, then how many quarter turns anticlockwise.
ORIENTATIONS = {2: (True, 0), 3: (False, 2), 4: (True, 2), 5: (True, 1), 6: (False, 3), 7: (True, 3), 8: (False, 1)}

Image.MAX_IMAGE_PIXELS = MAX_PIXELS


class PhotoError(ValueError):
    """A photo cannot be used. The message is a plain sentence for the person who sent it."""


@dataclass(frozen=True, eq=False)
class Photo:
    """A decoded photo.

    `pixels` is (height, width, 3) uint8 sRGB, upright and at full size. `lost` is a (height, width) bool picture of
    the pixels that the file does not hold, because they are transparent or the file was cut short, or None if there
    are none. `grey` says that the photo has no colour, and `reconstruction` that we restored it.
    """

    pixels: np.ndarray
    lost: np.ndarray | None = None
    grey: bool = False
    reconstruction: bool = False

    @property
    def width(self) -> int:
        return self.pixels.shape[1]

    @property
    def height(self) -> int:
        return self.pixels.shape[0]

    def turned(self, quarters: int) -> "Photo":
        """The photo after so many quarter turns clockwise."""
        pixels = np.ascontiguousarray(np.rot90(self.pixels, -quarters))
        lost = None if self.lost is None else np.ascontiguousarray(np.rot90(self.lost, -quarters))
        return Photo(pixels, lost, self.grey, self.reconstruction)


PhotoFile = str | os.PathLike[str] | bytes | IO[bytes]
PhotoSource = PhotoFile | Image.Image | np.ndarray | Photo


def load_photo(source: PhotoSource) -> Photo:
    """Decode a path, bytes, a binary file, a Pillow image or an array (grey, RGB or RGBA).

    The format is told from the content, and an animation gives its first frame. Transparent pixels are black.
    Raises `PhotoError` for what is no picture, is damaged or is past the limits.
    """
    if isinstance(source, Photo):
        return source
    if isinstance(source, np.ndarray):
        source = _image_of_array(source)
    with _plain_errors():
        if isinstance(source, Image.Image):
            _check_size(source)
            return _convert(source)
        with _binary(source) as file:
            image = _open(file)
            try:
                image.load()
            except OSError:
                if image.format not in ("JPEG", "MPO"):
                    raise
                del image
                return _load_truncated_jpeg(file)
            return _convert(image)


def check_photo(source: PhotoFile) -> str:
    """Refuse, from its header alone, a file that is no picture or is past the limits. Returns its media type."""
    with _plain_errors(), _binary(source) as file:
        image = _open(file)
        return "image/jpeg" if image.format == "MPO" else image.get_format_mimetype() or "application/octet-stream"


def is_junk(path: PurePath) -> bool:
    """Whether a relative path is, or is inside, something hidden that an operating system leaves among photos."""
    return any(part.startswith(".") or part.lower() in JUNK for part in path.parts)


def find_photos(paths: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """The named files, and the photos anywhere below the named folders, sorted within each folder.

    A file in a folder counts if its extension or its content is a photo's.
    """
    found = []
    for path in map(Path, paths):
        found += sorted(_photos_below(path, frozenset())) if path.is_dir() else [path]
    return list(dict.fromkeys(found))


def encode_photo(
    pixels: np.ndarray, format: str = "JPEG", *, reconstruction: bool = False, longest: int | None = None
) -> bytes:
    """Encode a bool mask, or grey, RGB or RGBA uint8 pixels, as `JPEG`, `PNG` or `WEBP`.

    The file holds no metadata, apart from the label of a `reconstruction`. `longest` caps its longer side.
    """
    image = Image.fromarray(pixels.astype(np.uint8) * 255 if pixels.dtype == bool else pixels)
    if longest:
        image.thumbnail((longest, longest), Image.Resampling.BICUBIC)
    options: dict[str, Any] = {"compress_level": 1} if format == "PNG" else {"quality": 90}
    if reconstruction:
        exif = Image.Exif()
        exif[ExifTags.Base.ImageDescription] = RECONSTRUCTION
        text = PngImagePlugin.PngInfo()
        text.add_text("Description", RECONSTRUCTION)
        text.add_itxt("XML:com.adobe.xmp", RECONSTRUCTION_XMP)
        options |= {"exif": exif, "xmp": RECONSTRUCTION_XMP.encode(), "pnginfo": text}
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


def save_photo(pixels: np.ndarray, path: str | os.PathLike[str], *, reconstruction: bool = False) -> None:
    """Write pixels as `encode_photo` does, in the format that the path's extension names."""
    path = Path(path)
    format = Image.registered_extensions().get(path.suffix.lower())
    if format not in ("JPEG", "PNG", "WEBP"):
        raise ValueError(f"{path.name} must end in .png, .jpg or .webp.")
    path.write_bytes(encode_photo(pixels, format, reconstruction=reconstruction))


def _photos_below(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    real = folder.resolve()
    if real in above:  # a link back to a folder that we are inside
        return
    for path in folder.iterdir():
        if is_junk(PurePath(path.name)):
            continue
        if path.is_dir():
            yield from _photos_below(path, above | {real})
        elif path.is_file():
            with suppress(PhotoError):
                if path.suffix.lower() in SUFFIXES or check_photo(path):
                    yield path


@contextmanager
def _plain_errors() -> Iterator[None]:
    """Pillow's many parsers raise almost any exception on a damaged file."""
    try:
        yield
    except (PhotoError, MemoryError):
        raise
    except Image.DecompressionBombError as error:
        raise PhotoError(f"This picture is larger than the limit of {MAX_PIXELS // 10**6} megapixels.") from error
    except Exception as error:
        if isinstance(error, FileNotFoundError | PermissionError | IsADirectoryError):
            raise PhotoError(f"This file cannot be read: {error.strerror}.") from error
        raise PhotoError("This picture is damaged or incomplete, and cannot be read.") from error


@contextmanager
def _binary(source: PhotoFile) -> Iterator[IO[bytes]]:
    if isinstance(source, str | os.PathLike):
        with Path(source).open("rb") as file:
            yield file
    elif isinstance(source, bytes | bytearray | memoryview):
        yield io.BytesIO(source)
    elif not source.seekable():
        yield io.BytesIO(source.read(MAX_BYTES + 1))
    else:
        try:
            yield source
        finally:
            source.seek(0)


@cache
def _heif_installed() -> bool:
    try:
        from pillow_heif import register_heif_opener
    except ImportError:
        return False
    register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
    return True


def _open(file: IO[bytes]) -> Any:
    file.seek(0, os.SEEK_END)
    if not file.tell():
        raise PhotoError("This file is empty.")
    if file.tell() > MAX_BYTES:
        raise PhotoError(f"This file is larger than the limit of {MAX_BYTES // 10**6} MB.")
    file.seek(0)
    start = file.read(12)
    heif = start[4:8] == b"ftyp" and _heif_installed()
    try:
        image = Image.open(file, formats=(*FORMATS, "HEIF") if heif else FORMATS)
    except Image.UnidentifiedImageError:
        if start.startswith((b"\xff\xd8\xff", b"\x89PNG")):
            raise
        if start[4:11] == b"ftyphei" and not heif:
            raise PhotoError("HEIC photos need Facemend's `heic` extra, which is not installed.") from None
        raise PhotoError("This is not a picture. Use JPEG, PNG, HEIC, AVIF, WebP, TIFF, BMP, GIF or PGM.") from None
    _check_size(image)
    return image


def _check_size(image: Image.Image) -> None:
    if image.width * image.height > MAX_PIXELS:
        raise Image.DecompressionBombError
    if max(image.size) > MAX_SIDE:
        raise PhotoError(f"This picture is longer than the limit of {MAX_SIDE:,} pixels on a side.")
    if not min(image.size):
        raise PhotoError("This picture has no pixels.")


def _image_of_array(array: np.ndarray) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.dtype != np.uint8 or not array.size or array.ndim < 2 or array.shape[2:] not in ((), (3,), (4,)):
        raise PhotoError(f"An array must be grey, RGB or RGBA uint8 pixels, not {array.dtype} of shape {array.shape}.")
    return Image.fromarray(array)


def _load_truncated_jpeg(file: IO[bytes]) -> Photo:
    """Given its end marker, libjpeg decodes what there is and fills the rest with mid grey."""
    file.seek(0)
    image = _open(io.BytesIO(file.read().rstrip(b"\0") + b"\xff\xd9"))
    end = image.height
    while end and _is_filler(image.crop((0, end - 1, image.width, end))):
        end -= 1
    # The row of blocks in which the data ran out is unsound, and chroma smoothing carries that a row each way.
    rows = (end - 2) // JPEG_BLOCK * JPEG_BLOCK - 1
    if end == image.height and not _is_filler(image.crop((image.width - 1, end - 1, image.width, end))):
        return _convert(image)
    if rows <= 0:
        raise PhotoError("This picture was cut short, and none of it is left.")
    return _convert(image, rows)


def _is_filler(image: Image.Image) -> bool:
    return bool(np.isin(np.asarray(image), (127, 128)).all())


def _convert(image: Image.Image, sound_rows: int | None = None) -> Photo:
    """Copy the image out in strips, so that no step holds a second full-size picture."""
    image.load()
    tags = _exif(image)
    mirror, turns = ORIENTATIONS.get(tags.get(ExifTags.Base.Orientation, 1), (False, 0))
    shape = image.size if turns % 2 else image.size[::-1]
    pixels = np.empty((*shape, 3), np.uint8)
    lost = np.zeros(shape, bool) if image.has_transparency_data or sound_rows else None

    def as_stored(upright: np.ndarray) -> np.ndarray:
        return np.rot90(upright, -turns)[:, :: -1 if mirror else 1]

    white = _white_level(image)
    step = max(STRIP_PIXELS // image.width, 1)
    for top in range(0, image.height, step):
        strip = image if step >= image.height else image.crop((0, top, image.width, min(top + step, image.height)))
        colour, alpha = _to_srgb(strip, white)
        # Viewing each pixel as one three-byte item makes the turning copy several times faster.
        as_stored(pixels.view("V3"))[top : top + step] = np.asarray(colour).view("V3")
        if lost is not None and alpha is not None:
            as_stored(lost)[top : top + step] = np.asarray(alpha) < 128
    if lost is not None and sound_rows:
        as_stored(lost)[sound_rows:] = True
    sample = pixels[:: max(shape[0] // 64, 1), :: max(shape[1] // 64, 1)].astype(np.int16)
    return Photo(
        pixels,
        lost if lost is not None and lost.any() else None,
        grey=bool(np.abs(sample[..., ::2] - sample[..., 1:2]).max() <= 2),
        reconstruction=tags.get(ExifTags.Base.ImageDescription) == RECONSTRUCTION,
    )


def _exif(image: Image.Image) -> dict[int, Any]:
    """The tags that we read. Damaged metadata does not spoil sound pixels."""
    try:
        exif = image.getexif()
        return {tag: exif[tag] for tag in (ExifTags.Base.Orientation, ExifTags.Base.ImageDescription) if tag in exif}
    except Exception:
        return {}


def _white_level(image: Image.Image) -> float | None:
    """What stands for white in a deep grey image, where cameras often fill only 10, 12 or 14 of the bits."""
    if not image.mode.startswith(("I", "F")):
        return None
    brightest = float(np.nanmax(np.asarray(image)))
    levels = (1, 255, 1023, 4095, 16383, 65535)
    return next((level for level in levels if brightest <= level), brightest)


def _to_srgb(image: Image.Image, white: float | None) -> tuple[Image.Image, Image.Image | None]:
    """The image as RGB over black, and its alpha channel if it has one."""
    profile, alpha = image.info.get("icc_profile"), None
    if white:
        levels = np.nan_to_num(np.asarray(image, np.float32)) * (255 / white)
        image = Image.fromarray(np.rint(levels.clip(0, 255)).astype(np.uint8))
    elif image.has_transparency_data:
        image = image.convert("RGBA")
        alpha = image.getchannel("A")
    if image.mode not in ("RGB", "L", "CMYK"):
        image = image.convert("RGB")
    if isinstance(profile, bytes) and (transform := _srgb_transform(profile, image.mode)):
        image = transform.apply(image)
    if image.mode != "RGB":
        image = image.convert("RGB")
    return (Image.composite(image, Image.new("RGB", image.size), alpha) if alpha else image), alpha


@lru_cache(maxsize=8)
def _srgb_transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for a profile that is sRGB already, is broken, or is meant for another kind of image."""
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if (source.profile.profile_description or "").startswith("sRGB"):
            return None
        return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    except (OSError, ImageCms.PyCMSError):
        return None
