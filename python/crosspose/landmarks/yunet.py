"""The YuNet detector (Wu, Peng and Yu 2023), which is downloaded."""

import math
from functools import cache, lru_cache

import numpy as np

from crosspose._arrays import Array
from crosspose.landmarks.detection import Responses
from crosspose.landmarks.network import levels
from crosspose.networks.converted import converted
from crosspose.networks.litert import LiteRtNetwork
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
        network, anchors = _network(crop.shape)
        maps = network.run(crop, levels(gamma, 0, 255))
        cells = np.concatenate([each.reshape(-1, each.shape[-1]) for each in maps])
        # A cell holds a class logit, an objectness logit, a box's middle and size, and five points.
        scores = ((1 + np.exp(-cells[:, 0])) * (1 + np.exp(-cells[:, 1]))) ** -0.5
        if not len(found := np.flatnonzero(scores >= least_score)):
            return None
        pairs, anchors = cells[found].reshape(-1, 8, 2), anchors[found]
        heights = np.exp(pairs[:, 2, 1]) * anchors[:, 2]
        pairs[:, 6] = (pairs[:, 6] + pairs[:, 7]) / 2  # the mouth, from its corners
        places = (pairs[:, [1, 3, 4, 5, 6]] + anchors[:, None, :2]) * anchors[:, None, 2:]
        places[:, 0, 1] += _DROP * heights
        return Responses(places, _SIDE * heights, scores[found].astype(float))


@lru_cache(maxsize=8)
def _network(shape: tuple[int, ...]) -> tuple[LiteRtNetwork, Array]:
    """With each cell's column, row and stride."""
    grids = (np.mgrid[s : s + 1, : shape[0] // s, : shape[1] // s] for s in _STRIDES)
    anchors = np.concatenate([grid[::-1].reshape(3, -1).T for grid in grids])
    return LiteRtNetwork(_content(), shape), anchors.astype(float)


@cache
def _content() -> bytes:
    return converted(YUNET)
