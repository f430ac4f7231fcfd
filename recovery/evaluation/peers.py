"""The two recipes that we are timed against. Each takes a photo's path and returns the CPU seconds that it took."""

import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from recovery.evaluation.timing import Timer

GALLERY = 1000  # a nearest-photo search takes as long on random vectors as on real ones
FACE_RECOGNITION = f"""
import sys, time, numpy, face_recognition as peer
gallery = numpy.random.default_rng(0).random(({GALLERY}, 128))
for line in sys.stdin:
    start = time.process_time()
    for encoding in peer.face_encodings(peer.load_image_file(line.rstrip("\\n"))):
        peer.face_distance(gallery, encoding).argmin()
    print(time.process_time() - start, flush=True)
"""


@contextmanager
def face_recognition(python: Path, environment: dict[str, str]) -> Iterator[Timer]:
    """`face_recognition` with its defaults, in the Python that has it."""
    command = [str(python), "-W", "ignore", "-c", FACE_RECOGNITION]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment) as peer:

        def seconds(path: Path) -> float:
            assert peer.stdin and peer.stdout
            print(path, file=peer.stdin, flush=True)
            return float(peer.stdout.readline())

        yield seconds


def arcface(yunet: Path, descriptor: str) -> Timer:
    """YuNet, five-point alignment, the descriptor, and the nearest photo by cosine."""
    detector = cv2.FaceDetectorYN.create(str(yunet), "", (32, 32))
    recogniser = cv2.FaceRecognizerSF.create(descriptor, "")
    size = recogniser.feature(np.zeros((112, 112, 3), np.uint8)).size
    gallery = np.random.default_rng(0).random((GALLERY, size), np.float32)

    def seconds(path: Path) -> float:
        start = time.process_time()
        pixels = np.asarray(cv2.imread(str(path)))
        detector.setInputSize((pixels.shape[1], pixels.shape[0]))
        rows = detector.detect(pixels)[1]
        for row in [] if rows is None else rows:
            (gallery @ recogniser.feature(recogniser.alignCrop(pixels, row))[0]).argmax()
        return time.process_time() - start

    return seconds
