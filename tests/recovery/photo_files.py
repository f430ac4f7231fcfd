"""One picture saved in each of the ways that cameras, phones and scanners do."""

import io
import struct
from functools import partial

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageCms

pillow_heif.register_heif_opener()

# What undoes each EXIF orientation, and so turns an upright picture into the stored one.
STORED = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}
PROPHOTO = [(0.7977, 0.2880, 0.0), (0.1352, 0.7119, 0.0), (0.0313, 0.0001, 0.8249)]


def saved(image, format="JPEG", mode=None, **options):
    buffer = io.BytesIO()
    (image.convert(mode) if mode else image).save(buffer, format, **options)
    return buffer.getvalue()


def oriented(image, orientation, format="JPEG"):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    stored = image.transpose(STORED[orientation]) if orientation in STORED else image
    return (
        saved(stored, format, exif=exif.tobytes(), quality=95) if format != "TIFF" else saved(stored, format, exif=exif)
    )


def wide_gamut_profile():
    """sRGB's profile, with ProPhoto's primaries and another name."""
    data = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    for tag, primary in zip((b"rXYZ", b"gXYZ", b"bXYZ"), PROPHOTO, strict=True):
        (offset,) = struct.unpack_from(">I", data, data.index(tag) + 4)
        struct.pack_into(">3i", data, offset + 8, *(round(value * 65536) for value in primary))
    return bytes(data).replace("sRGB".encode("utf-16-be"), "Wide".encode("utf-16-be"))


def wide_gamut(image):
    profile = wide_gamut_profile()
    wide = ImageCms.profileToProfile(image, ImageCms.createProfile("sRGB"), io.BytesIO(profile))
    return saved(wide, icc_profile=profile, quality=95)


def deep_grey(image, format, bits=16):
    levels = np.asarray(image.convert("L")) * ((2**bits - 1) / 255)
    return saved(Image.fromarray(levels.round().astype(np.uint16)), format)


def deep_colour(image):
    import cv2

    return cv2.imencode(".png", np.asarray(image)[..., ::-1].astype(np.uint16) * 257)[1].tobytes()


def with_second_frame(image, format):
    return saved(image, format, save_all=True, append_images=[Image.new("RGB", image.size, "blue")])


COLOUR = {
    **{f"orientation {number}": partial(oriented, orientation=number) for number in range(1, 9)},
    **{f"turned {name}": partial(oriented, orientation=6, format=name) for name in ("PNG", "WEBP", "TIFF", "AVIF")},
    "turned HEIC": partial(oriented, orientation=6, format="HEIF"),
    "HEIC": partial(saved, format="HEIF", quality=80),
    "AVIF": partial(saved, format="AVIF", speed=10),
    "WebP": partial(saved, format="WEBP"),
    "TIFF": partial(saved, format="TIFF", compression="tiff_lzw"),
    "BMP": partial(saved, format="BMP"),
    "PPM": partial(saved, format="PPM"),
    "animated GIF": partial(with_second_frame, format="GIF"),
    "MPO": partial(with_second_frame, format="MPO"),
    "progressive": partial(saved, progressive=True),
    "CMYK JPEG": partial(saved, mode="CMYK"),
    "CMYK TIFF": partial(saved, format="TIFF", mode="CMYK"),
    "palette": lambda image: saved(image.quantize(256), "PNG"),
    "opaque alpha": partial(saved, format="PNG", mode="RGBA"),
    "16-bit colour": deep_colour,
    "wide gamut": wide_gamut,
    "broken profile": partial(saved, icc_profile=b"not a profile" * 20),
    "half a profile": lambda image: saved(image, icc_profile=wide_gamut_profile()[:200]),
    "broken EXIF": partial(saved, exif=b"Exif\0\0II*\0\xff\xff\xff\x7f"),
    "no end marker": lambda image: saved(image)[:-2],
    "data after the end": lambda image: saved(image) + b"a motion photo's video" * 100,
}
GREY = {
    "grey": partial(saved, mode="L"),
    "grey with alpha": partial(saved, format="PNG", mode="LA"),
    "grey with a colour profile": lambda image: saved(image, mode="L", icc_profile=wide_gamut_profile()),
    "PGM": partial(saved, format="PPM", mode="L"),
    "16-bit PNG": partial(deep_grey, format="PNG"),
    "16-bit PGM": partial(deep_grey, format="PPM"),
    "16-bit TIFF": partial(deep_grey, format="TIFF"),
    "12-bit TIFF": partial(deep_grey, format="TIFF", bits=12),
}
