"""Runs one job over many items on several threads."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from functools import partial
from itertools import chain, islice
from typing import TypeVar

from crosspose import _core
from crosspose.errors import GalleryError

Item = TypeVar("Item")
Result = TypeVar("Result")

USER_ERRORS = ValueError, OSError, MemoryError, ImportError
_worker = threading.local()


def threaded_map(job: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Results in order. Few are under way at once, so memory stays flat and a stop is quick.

    The workers' kernels start no threads of their own. A lone item's kernels may.
    """
    rest = iter(items)
    first = list(islice(rest, 2))
    if (threads := _core.thread_count()) == 1 or len(first) < 2:
        yield from map(job, chain(first, rest))
        return
    abandoned = threading.Event()
    pool = ThreadPoolExecutor(threads, initializer=_start, initargs=(abandoned,))
    try:
        waiting: deque[Future[Result]] = deque()
        for item in chain(first, rest):
            waiting.append(pool.submit(job, item))
            if len(waiting) > 2 * threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)


def outcomes(
    job: Callable[[Item], Result], items: Iterable[Item], keep: Callable[[Item], Item] = lambda x: x
) -> Iterator[Result | Exception]:
    """`threaded_map` for photos: a bad one's error is its result, and the rest go on.

    Each item goes through ``keep`` before the next is drawn.
    """
    if isinstance(items, str | bytes | os.PathLike) or not isinstance(items, Iterable):
        raise ValueError(f"a batch is a list or a stream of photos, not one {type(items).__name__}")
    return threaded_map(partial(outcome, job), map(keep, items))


def outcome(job: Callable[[Item], Result], item: Item) -> Result | Exception:
    try:
        return job(item)
    except (GalleryError, ImportError):  # they would fail every other photo too
        raise
    except USER_ERRORS as error:
        error.__cause__ = error.__context__ = None  # their frames hold the pixels
        return error.with_traceback(None)


def stop_if_abandoned() -> None:
    """For each step of a job that takes seconds: Ctrl-C itself reaches only the main thread."""
    if hasattr(_worker, "abandoned") and _worker.abandoned.is_set():
        raise CancelledError


def _start(abandoned: threading.Event) -> None:
    _core.keep_to_this_thread()
    _worker.abandoned = abandoned
