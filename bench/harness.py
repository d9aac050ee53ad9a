"""What a benchmark case is, and how one is measured."""

import ctypes
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from timeit import repeat
from typing import Any

import numpy as np

from timing import race

SLOW = 2  # seconds; a call that takes longer is timed once


def largest_difference(ours: Any, theirs: Any) -> float:
    return np.abs(np.subtract(ours, theirs, dtype=float)).max()


@dataclass(frozen=True)
class Rival:
    """Another way to do a case's work. Only `call` is timed."""

    name: str
    call: Callable[[], Any]
    gap: Callable[[Any, Any], float] = largest_difference  # between our answer and its own
    tolerance: float = 1e-6  # a larger gap fails the run
    share: float = 1  # of the work that `call` does, if all of it would take too long


@dataclass(frozen=True)
class Case:
    """One piece of work. `flops` and `traffic` are the least that its method must spend."""

    ours: Callable[[], Any]
    peer: Rival | None = None
    tuned: Rival | None = None
    flops: float = 0  # in float64; a float32 operation counts as half of one
    traffic: float = 0  # bytes read and written


@dataclass(frozen=True)
class Row:
    """A line of the table. `make` raises `Unavailable` if it lacks a library or data."""

    name: str
    make: Callable[[], Case]
    target: float | None = None  # the least speed-up over the peer


class Unavailable(Exception):
    pass


@dataclass
class Inputs:
    """What the command was given."""

    folder: Path | None = None

    def path(self, name: str) -> Path:
        if not (self.folder and (self.folder / name).exists()):
            raise Unavailable(f"needs --data with {name}")
        return self.folder / name


DATA = Inputs()


@dataclass(frozen=True)
class Limits:
    flops: float  # a second, in a float64 BLAS product
    bandwidth: float  # bytes a second, read and written by a copy too large for the cache

    def share(self, case: Case, seconds: float) -> str:
        bounds = {"BLAS": case.flops / self.flops, "memory": case.traffic / self.bandwidth}
        name = max(bounds, key=bounds.get)
        return f"{bounds[name] / seconds:.0%} {name}" if bounds[name] else ""


@cache
def machine_limits() -> Limits:
    square, source, target = np.ones((1000, 1000)), np.ones(2**24), np.ones(2**24)
    product = min(repeat(lambda: square @ square, number=1, repeat=5))
    copy = min(repeat(lambda: np.copyto(target, source), number=1, repeat=10))
    return Limits(2e9 / product, 2 * source.nbytes / copy)


def peak_memory(call: Callable[[], Any]) -> int | None:
    """The bytes that a call adds to the process at its peak, its result included. Needs glibc."""

    def high_water_mark() -> int:
        return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])

    try:
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")
    except (AttributeError, OSError):
        return None
    before = high_water_mark()
    result = call()  # noqa: F841 - the system can miss a peak that has passed
    return high_water_mark() - before


def compare(
    ours: Callable[[], Any], rivals: list[Rival], seconds: float
) -> tuple[float, list[float], list[float]]:
    """Our seconds per call, each rival's for the whole work, and the gap of each rival's answer."""
    calls = dict(enumerate([ours, *(rival.call for rival in rivals)]))
    answers, times = {}, {}
    for turn, call in calls.items():
        start = time.perf_counter()
        answers[turn] = call()
        times[turn] = time.perf_counter() - start
    gaps = [rival.gap(answers[0], answers[turn]) for turn, rival in enumerate(rivals, 1)]
    del answers
    times |= race({turn: call for turn, call in calls.items() if times[turn] < SLOW}, seconds)
    return times[0], [times[turn] / rival.share for turn, rival in enumerate(rivals, 1)], gaps
