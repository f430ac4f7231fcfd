"""With this folder on PYTHONPATH, decoding a JPEG whose comment is `hang` or `kill` does that to the process."""

import os
import signal
import time

from PIL import ImageFile

load = ImageFile.ImageFile.load


def poisoned_load(image):
    if image.info.get("comment") == b"hang":
        time.sleep(3600)
    if image.info.get("comment") == b"kill":
        os.kill(os.getpid(), signal.SIGKILL)
    return load(image)


ImageFile.ImageFile.load = poisoned_load
