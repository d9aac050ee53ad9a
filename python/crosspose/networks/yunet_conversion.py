"""Rewrites YuNet's ONNX graph as the tables of the core's PyramidNet.

After its stem, every unit is a pointwise convolution, a depthwise one and perhaps a ReLU.
"""

from collections.abc import Sequence

import numpy as np

from crosspose._arrays import Array
from crosspose.networks.graphs import Operation, operations

_HEADS, _STRIDES = 4, 3


def convert(content: bytes) -> dict[str, Array]:
    """A row of ``links`` has a unit's source, whether it pools, and its coarser map or -1."""
    steps = list(operations(content))
    makers = {step.result: step for step in steps}
    stem, *layers = (step for step in steps if step.kind == "Conv")
    pairs = list(zip(layers[::2], layers[1::2], strict=True))
    trunk, heads = pairs[: -_HEADS * _STRIDES], pairs[-_HEADS * _STRIDES :]
    # One stride's heads run as one: the class, the objectness, the box and the points.
    heads.sort(key=lambda pair: len(pair[0].arrays[0]))
    units = [[pair] for pair in trunk] + [heads[first::_STRIDES] for first in range(_STRIDES)]
    numbers = {step.result: n for n, step in enumerate([stem, *(last for _, last in trunk)])}

    def link(tensor: str) -> tuple[int, bool, int]:
        if tensor in numbers:
            return numbers[tensor], False, -1
        step = makers[tensor]
        if step.kind == "Add":
            finer, coarser = sorted(link(name)[0] for name in step.sources)
            return finer, False, coarser
        return link(step.sources[0])[0], step.kind == "MaxPool", -1

    stem.arrays[0] = stem.arrays[0][:, ::-1]  # it learned on BGR
    links = [link(unit[0][0].sources[0]) for unit in units]
    arrays = {"stem": _table([stem], 0), "links": np.array(links)}
    for number, unit in enumerate(units):
        pointwise, depthwise = zip(*unit, strict=True)
        arrays[f"pointwise_{number}"] = _table(pointwise, 1)
        arrays[f"depthwise_{number}"] = _table(depthwise, number >= len(trunk), 0)
    return arrays


def _table(layers: Sequence[Operation], *constants: float) -> Array:
    """Their weights and biases side by side, over a row for each constant: the slope, the mean."""
    weights = np.concatenate([step.arrays[0] for step in layers]).transpose(2, 3, 1, 0)
    biases = np.concatenate([step.arrays[1].ravel() for step in layers])
    rows = weights.reshape(-1, len(biases)), biases, np.outer(constants, np.ones_like(biases))
    return np.vstack(rows, dtype=np.float32)
