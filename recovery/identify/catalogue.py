"""The descriptors that can be used, the one that is chosen, and fetching `sface`."""

import hashlib
import json
import os
import shutil
import zlib
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

from recovery.identify import texture
from recovery.identify.descriptors import PhotoDescriptor
from recovery.identify.files import replacing
from recovery.identify.network import SCALINGS, Network
from recovery.identify.records import DescriptorError
from recovery.identify.selftest import working_scaling
from recovery.paths import home

RECIPE = 4  # raise it when the views, the alignment or the built-in features' code change: galleries are re-indexed

SFACE_REPOSITORY = "opencv/face_recognition_sface"
SFACE_FILE = "face_recognition_sface_2021dec.onnx"
SFACE_REVISION = "3d7082438a6e4551e840c9b2bb60b71e8da4b524"
SFACE_SHA256 = "0ba9fbfa01b5270c96627c4ef784da859931e02f04419c829e83484087c34e79"


def load_descriptor(setting: str | None = None) -> PhotoDescriptor:
    """The descriptor for everyday photos: `sface`, `builtin`, an ONNX file's path, or by default the chosen one.

    `builtin` serves for `sface` until that has been fetched; nothing is fetched here. Raises `DescriptorError` for a
    file that is missing or fails the self-test.
    """
    setting = setting or chosen()
    if setting == "builtin" or (setting == "sface" and not sface_path().is_file()):
        return PhotoDescriptor(f"builtin-{_recipe()}", "builtin")
    if setting == "sface":
        return _from_file(sface_path(), "sface", "0..255")
    path = Path(setting).expanduser().absolute()
    return _from_file(path, path.name, os.environ.get("FACEMEND_DESCRIPTOR_SCALING", "").strip())


def chosen() -> str:
    """`FACEMEND_DESCRIPTOR`, or else what `choose` stored, or else `sface`."""
    if setting := os.environ.get("FACEMEND_DESCRIPTOR", "").strip():
        return setting
    try:
        return json.loads((home() / "descriptor.json").read_bytes())["descriptor"]
    except FileNotFoundError:
        return "sface"
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise DescriptorError(f"The choice of descriptor cannot be read: {error}. See `facemend models`.") from error


def choose(setting: str) -> PhotoDescriptor:
    """Make a descriptor the default, once it has passed the self-test and is ready to rank at once."""
    if setting not in ("sface", "builtin"):
        setting = str(Path(setting).expanduser().absolute())
    descriptor = load_descriptor(setting)
    descriptor.layout()
    with replacing(home() / "descriptor.json") as file:
        file.write(json.dumps({"format": 1, "descriptor": setting}).encode())
    return descriptor


def sface_path() -> Path:
    return home() / "models" / SFACE_FILE


def awaiting_download() -> bool:
    """Whether `sface` is chosen and the built-in features serve in its place."""
    return chosen() == "sface" and not sface_path().is_file()


def fetch_sface() -> None:
    """Download, check and prepare `sface`. The file gets its name last, so an interruption leaves nothing in use."""
    from huggingface_hub import hf_hub_download

    target = sface_path()
    if target.is_file() and _digest(target) == SFACE_SHA256:
        return
    folder = target.parent / "download"
    try:
        path = Path(
            hf_hub_download(SFACE_REPOSITORY, SFACE_FILE, revision=SFACE_REVISION, local_dir=folder, token=False)
        )
    except Exception as error:  # the hub's client raises its own errors, its HTTP library's and the system's
        raise DescriptorError(f"sface could not be fetched: {' '.join(str(error).split())}") from error
    if _digest(path) != SFACE_SHA256:
        path.unlink()
        raise DescriptorError("sface could not be fetched: the download does not have the expected checksum.")
    _from_file(path, "sface", "0..255").layout()
    path.replace(target)
    shutil.rmtree(folder, ignore_errors=True)


@cache
def _recipe() -> str:
    return f"{RECIPE}-{zlib.crc32(texture.FILE.read_bytes()):08x}"


def _from_file(path: Path, name: str, scaling: str) -> PhotoDescriptor:
    if scaling and scaling not in SCALINGS:
        raise DescriptorError(f"FACEMEND_DESCRIPTOR_SCALING is {scaling!r}, and must be one of {', '.join(SCALINGS)}.")
    try:
        status = path.stat()
        return _tested(path, name, scaling, (status.st_size, status.st_mtime_ns))
    except OSError as error:
        choices = "A descriptor is `sface`, `builtin` or the path of an ONNX file."
        raise DescriptorError(f"The descriptor {path} cannot be read: {error.strerror}. {choices}") from error


@lru_cache(maxsize=8)
def _tested(path: Path, name: str, scaling: str, version: tuple[int, int]) -> PhotoDescriptor:
    """The file's descriptor. An empty marker in the data folder records each self-test that was passed."""
    digest, numbers = _digest(path), {one: number for number, one in enumerate(SCALINGS)}

    def marker(found: str) -> Path:
        return home() / "cache" / f"passed-{digest[:16]}-{numbers[found]}-{'set' if scaling else 'best'}"

    allowed = [scaling] if scaling else list(SCALINGS)
    found = next((one for one in allowed if marker(one).exists()), None)
    if not found:
        found = working_scaling([Network(path, digest, one) for one in allowed])
        with suppress(OSError), replacing(marker(found)):
            pass
    return PhotoDescriptor(f"onnx-{_recipe()}-{digest[:16]}-{numbers[found]}", name, Network(path, digest, found))


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
