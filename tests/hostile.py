"""Wrong and awkward stand-ins for a sound argument, and caps to try them under."""

import os
import resource
import signal
import sys
from contextlib import contextmanager
from numbers import Real
from pathlib import Path

import numpy as np
import pytest

NUMBERS = 0, -1, 1, 0.5, 300, np.nan, np.inf, 1e300, -1e300, 1e-300, 2**31 - 1, 2**70, "2", None


@contextmanager
def capped(megabytes=400, seconds=5):
    """Beyond what the process uses already. Load cannot stretch seconds of CPU time."""
    if "ASAN_OPTIONS" in os.environ:  # that build is far slower, and aborts at a cap
        yield
        return
    before = resource.getrlimit(resource.RLIMIT_AS)
    signal.signal(signal.SIGPROF, lambda *_: pytest.fail(f"it took over {seconds} s"))
    signal.setitimer(signal.ITIMER_PROF, seconds)
    if sys.platform == "linux":
        used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + megabytes * 10**6, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)
        signal.setitimer(signal.ITIMER_PROF, 0)


def layouts(array):
    """The same numbers, laid out otherwise."""
    unaligned = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    unaligned[...] = array
    yield "unaligned", unaligned
    yield "Fortran", np.asfortranarray(array)
    yield "reversed", np.flip(np.flip(array).copy())
    yield "strided", array.repeat(2, axis=-1)[..., ::2]
    yield "big-endian", array.astype(array.dtype.newbyteorder(">"))


def spoiled(value, folder):
    """Pairs of a label and a function that makes something else in the value's place."""
    if isinstance(value, np.ndarray):
        yield from _arrays(value)
    elif isinstance(value, Path):
        yield from _paths(value, folder)
    elif isinstance(value, str):
        yield from _constants("", "?", "\0\ud800", 3, None)
    elif isinstance(value, bool):
        yield from _constants(not value, None)
    elif isinstance(value, Real):
        yield from _constants(*NUMBERS)
    elif type(value) in (list, tuple) and value:
        yield from _constants((), 3, None)
        yield "shorter", lambda: value[:-1]
        for label, make in spoiled(value[-1], folder):
            yield f"last {label}", lambda make=make: type(value)([*value[:-1], make()])


def _constants(*values):
    return ((ascii(value), lambda value=value: value) for value in values)


def _arrays(array):
    def one(number, dtype=float):
        changed = array.astype(dtype)
        changed.flat[changed.size // 2 : changed.size // 2 + 1] = number
        return changed

    def scaled(factor, dtype=float):
        return (array / (np.abs(array.astype(float)).max(initial=0) or 1) * factor).astype(dtype)

    random = np.random.default_rng(0)
    yield from _constants("text", None, [[1], [1, 2]])
    yield "no rows", lambda: array.reshape(array.shape or 1)[:0]
    yield "more axes", lambda: array[None, None]
    if array.ndim:
        yield "no columns", lambda: array[..., :0]
        yield "one row", lambda: array[:1]
        yield "one column", lambda: array[..., :1]
        yield "fewer axes", lambda: array.take(range(min(array.size, 5))) if array.ndim > 1 else 1
        yield "shuffled", lambda: random.permutation(array.ravel()).reshape(array.shape)
    if array.dtype.kind in "biuf":
        yield "a NaN", lambda: one(np.nan)
        yield "a masked value", lambda: np.ma.array(array, mask=np.isnan(one(np.nan)))
        yield "an infinity", lambda: one(-np.inf)
        yield "a huge one", lambda: one(2**40, np.int64) if array.dtype.kind == "i" else one(1e30)
        yield "zeros", lambda: np.zeros_like(array)
        yield "ones", lambda: np.ones_like(array)
        yield "negative", lambda: -1 - array.astype(np.promote_types(array.dtype, np.int16))
        yield "huge", lambda: scaled(1e308)
        yield "huge float32", lambda: scaled(3e38, np.float32)
        yield "tiny", lambda: scaled(1e-310)
        yield "float16", lambda: scaled(200, np.float16)
        yield "complex", lambda: array + 1j


def _paths(path, folder):
    def holding(content):
        (other := folder / f"other{path.suffix}").write_bytes(content)
        return other

    yield "in no folder", lambda: folder / "\0" / path.name
    yield "below a file", lambda: holding(b"") / path.name
    yield "a folder", lambda: folder
    yield "empty", lambda: holding(b"")
    yield "noise", lambda: holding(np.random.default_rng(0).bytes(999))
    if path.is_file():
        yield "cut short", lambda: holding(path.read_bytes()[: path.stat().st_size // 2])
