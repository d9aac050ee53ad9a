"""Runs the bundled LiteRT networks on windows of a photo."""

import math
import struct
from functools import lru_cache
from importlib.resources import files

import numpy as np

from crosspose._arrays import Array
from crosspose.networks.litert import LiteRtNetwork

# The networks expect a well exposed face. A darker window is brightened to this mean level.
_EXPOSURE = 0.4
_LOWEST_GAMMA = 0.3
_LEVELS = np.linspace(0, 1, 256, dtype=np.float32)


def run(name: str, window: Array, *, black: float, gamma: float) -> list[Array]:
    """The outputs for a uint8 window, whose levels go through ``gamma`` to ``black`` ... 1."""
    return bundled(name, window.shape).run(window, _LEVELS**gamma * (1 - black) + black)


@lru_cache(maxsize=10)
def bundled(name: str, shape: tuple[int, ...]) -> LiteRtNetwork:
    weights = (files("crosspose.landmarks") / "weights" / f"{name}.tflite").read_bytes()
    return LiteRtNetwork(_resized(weights, *shape[:2]) if "full_range" in name else weights, shape)


def _resized(weights: bytes, rows: int, cols: int) -> bytes:
    """The full-range detector for any multiples of 32 pixels.

    It is all convolutions, but for three enlargements whose sizes the file states as constants.
    """
    resized = bytearray(weights)
    for step in 16, 8, 4:
        place = weights.index(struct.pack("<3i", 8, 192 // step, 192 // step))  # 8 bytes follow
        struct.pack_into("<3i", resized, place, 8, rows // step, cols // step)
    return bytes(resized)


def brightening(pixels: Array) -> float:
    """The gamma, at most 1, that lifts these pixels to a normal exposure."""
    some = pixels[::4, ::4].copy()  # which NumPy adds up far sooner than a view
    level = int(some.sum()) / (255 * some.size)
    if level >= _EXPOSURE:
        return 1
    return max(math.log(_EXPOSURE) / math.log(max(level, 1e-3)), _LOWEST_GAMMA)


def probability(logit: float) -> float:
    return 1 / (1 + math.exp(-max(logit, -30)))
