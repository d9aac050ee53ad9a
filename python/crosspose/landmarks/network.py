"""Runs the bundled LiteRT networks on windows of a photo."""

import math
from functools import cache, lru_cache
from importlib.resources import files

import numpy as np

from crosspose._arrays import Array
from crosspose.networks.litert import LiteRtNetwork

# The networks expect a well exposed face. A darker window is brightened to this mean level.
_EXPOSURE = 0.4
_LOWEST_GAMMA = 0.3
LEVELS = np.linspace(0, 1, 256, dtype=np.float32)


def run(name: str, window: Array, *, black: float, gamma: float) -> list[Array]:
    """The outputs for a uint8 window, whose levels go through ``gamma`` to ``black`` ... 1."""
    return bundled(name).run(window, levels(gamma, black, 1))


@lru_cache(maxsize=8)
def levels(gamma: float, black: float, white: float) -> Array:
    return LEVELS**gamma * (white - black) + black


@cache
def bundled(name: str) -> LiteRtNetwork:
    return LiteRtNetwork((files("crosspose.landmarks") / "weights" / f"{name}.tflite").read_bytes())


def brightening(pixels: Array) -> float:
    """The gamma, at most 1, that lifts these pixels to a normal exposure."""
    some = pixels[::4, ::4].copy()  # which NumPy adds up far sooner than a view
    level = int(some.sum()) / (255 * some.size)
    if level >= _EXPOSURE:
        return 1
    return max(math.log(_EXPOSURE) / math.log(max(level, 1e-3)), _LOWEST_GAMMA)


def probability(logit: float) -> float:
    return 1 / (1 + math.exp(-max(logit, -30)))
