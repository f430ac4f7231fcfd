"""Run one function over many photos, on every core."""

import multiprocessing
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

import cv2
from threadpoolctl import threadpool_limits
from tqdm import tqdm

Item = TypeVar("Item")
Result = TypeVar("Result")

FEWEST_FOR_A_POOL = 24  # below this, starting processes and loading their models costs more than it saves

_function: Callable[[Any], Any]


def use_one_thread() -> None:
    """Keep this process's numerics on one thread, so that processes side by side do not fight."""
    cv2.setNumThreads(1)
    threadpool_limits(1)


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_photos(function: Callable[[Item], Result], items: Iterable[Item], *, label: str = "Photos") -> Iterator[Result]:
    """Yield `function(item)` in order, with a progress bar on a terminal.

    `function` is pickled once for each process, so a `functools.partial` may carry a whole gallery.
    """
    work = list(items)
    progress: dict[str, Any] = {"desc": label, "total": len(work), "unit": "photo", "disable": None, "leave": False}
    if len(work) < FEWEST_FOR_A_POOL or cores() == 1:
        yield from tqdm(map(function, work), **progress)
        return
    # Spawned, because OpenCV hangs in a child forked from a process that has used its threads.
    pool = ProcessPoolExecutor(cores(), multiprocessing.get_context("spawn"), _start, (function,))
    try:
        yield from tqdm(pool.map(_call, work, chunksize=4), **progress)
    finally:
        pool.shutdown(cancel_futures=True)


def _start(function: Callable[[Any], Any]) -> None:
    global _function
    _function = function
    use_one_thread()


def _call(item: Any) -> Any:
    return _function(item)
