"""Time several ways of doing one job, turn about, so that a busy machine slows them all alike."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

Timer = Callable[[Path], float]


def timed(work: Callable[[Path], object]) -> Timer:
    """A function that does the work and returns its CPU seconds."""

    def seconds(path: Path) -> float:
        start = time.process_time()
        work(path)
        return time.process_time() - start

    return seconds


def race(timers: Sequence[Timer], paths: Sequence[Path], *, turn: int = 10) -> np.ndarray:
    """Each timer's mean milliseconds a photo, after a turn to warm up. Each does `turn` photos at a go."""
    turns = [paths[at : at + turn] for at in range(0, len(paths), turn)]
    for timer in timers:
        sum(map(timer, turns[0]))
    return np.sum([[sum(map(timer, part)) for timer in timers] for part in turns], axis=0) * 1000 / len(paths)
