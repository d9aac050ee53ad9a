"""The YuNet detector (Wu, Peng and Yu 2023), which is downloaded."""

import math
from functools import cache, lru_cache

import numpy as np

from crosspose import _core
from crosspose._arrays import Array
from crosspose.landmarks.detection import Responses
from crosspose.landmarks.network import levels
from crosspose.networks.converted import converted
from crosspose.networks.models import YUNET

_STRIDES = 8, 16, 32
_LARGEST_SIDE = 768  # pixels
_SIDE, _DROP = 0.84, 0.08  # of BlazeFace's square and of its middle, in heights of this one's box


class YuNet:
    face_pixels = 12, 120

    def shape(self, rows: float, cols: float) -> tuple[int, int]:
        rows, cols = (min(32 * math.ceil(each / 32), _LARGEST_SIDE) for each in (rows, cols))
        return rows, cols

    def respond(self, crop: Array, gamma: float, least_score: float) -> Responses | None:
        cells = network().run(crop, levels(gamma, 0, 255))
        # A cell holds a class logit, an objectness logit, a box's middle and size, and five points.
        scores = ((1 + np.exp(-cells[:, 0])) * (1 + np.exp(-cells[:, 1]))) ** -0.5
        if not len(found := np.flatnonzero(scores >= least_score)):
            return None
        pairs, anchors = cells[found].reshape(-1, 8, 2), _anchors(*crop.shape[:2])[found]
        heights = np.exp(pairs[:, 2, 1]) * anchors[:, 2]
        pairs[:, 6] = (pairs[:, 6] + pairs[:, 7]) / 2  # the mouth, from its corners
        places = (pairs[:, [1, 3, 4, 5, 6]] + anchors[:, None, :2]) * anchors[:, None, 2:]
        places[:, 0, 1] += _DROP * heights
        return Responses(places, _SIDE * heights, scores[found].astype(float))


@lru_cache(maxsize=32)
def _anchors(rows: int, cols: int) -> Array:
    """Each cell's column, row and stride."""
    grids = (np.mgrid[s : s + 1, : rows // s, : cols // s] for s in _STRIDES)
    return np.concatenate([grid[::-1].reshape(3, -1).T for grid in grids]).astype(float)


@cache
def network() -> _core.PyramidNet:
    arrays = converted(YUNET)
    made = _core.PyramidNet(arrays["stem"])
    for number, (source, pools, coarser) in enumerate(arrays["links"].tolist()):
        layers = arrays[f"pointwise_{number}"], arrays[f"depthwise_{number}"]
        made.add_unit(source, bool(pools), None if coarser < 0 else coarser, *layers)
    return made
