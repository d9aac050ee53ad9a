"""Runs the bundled LiteRT networks on windows of a photo."""

import math
import struct
from functools import lru_cache
from importlib.resources import files

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from crosspose import _core
from crosspose._arrays import Array

# The networks expect a well exposed face. A darker window is brightened to this mean level.
_EXPOSURE = 0.4
_LOWEST_GAMMA = 0.3
_LEVELS = np.linspace(0, 1, 256, dtype=np.float32)

Shape = tuple[int, ...]
_Loaded = tuple[Interpreter, int, list[int]]  # with the numbers of its input and output tensors


def run(name: str, window: Array, *, black: float, gamma: float) -> list[Array]:
    """The outputs for a uint8 window, whose levels go through ``gamma`` to ``black`` ... 1."""
    idle = _idle(name, window.shape)
    try:
        loaded = idle.pop()
    except IndexError:
        loaded = _load(name, window.shape)
    interpreter, source, results = loaded
    _core.map_levels(window, _LEVELS**gamma * (1 - black) + black, interpreter.tensor(source)())
    interpreter.invoke()
    outputs = [interpreter.get_tensor(result)[0] for result in results]
    idle.append(loaded)
    return outputs


def warm_up() -> None:
    """Load one network now, and with it whatever LiteRT does only once."""
    mesh = "face_landmark", (192, 192, 3)
    if not _idle(*mesh):
        _idle(*mesh).append(_load(*mesh))


@lru_cache(maxsize=10)
def _idle(name: str, shape: Shape) -> list[_Loaded]:
    """An interpreter serves one thread at a time; list.pop and list.append are atomic."""
    return []


def _load(name: str, shape: Shape) -> _Loaded:
    weights = (files("crosspose.landmarks") / "weights" / f"{name}.tflite").read_bytes()
    if "full_range" in name:
        weights = _resized(weights, *shape[:2])
    # One thread: LiteRT's own pool would not survive a fork.
    interpreter = Interpreter(model_content=weights, num_threads=1)
    source = interpreter.get_input_details()[0]["index"]
    interpreter.resize_tensor_input(source, (1, *shape))
    interpreter.allocate_tensors()
    return interpreter, source, [output["index"] for output in interpreter.get_output_details()]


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
