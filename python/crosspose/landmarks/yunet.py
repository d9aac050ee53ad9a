"""The YuNet detector (Wu, Peng and Yu 2023), which is downloaded."""

import math
from functools import cache, lru_cache

import numpy as np

from crosspose._arrays import Array
from crosspose.landmarks.detection import Responses
from crosspose.landmarks.network import LEVELS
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

    def respond(self, crop: Array, gamma: float, least_score: float) -> Responses:
        maps, parts = _network(crop.shape).run(crop, 255 * LEVELS**gamma), []
        for level, stride in enumerate(_STRIDES):
            classes, objects, boxes, points = maps[level :: len(_STRIDES)]
            scores = ((1 + np.exp(-classes[..., 0])) * (1 + np.exp(-objects[..., 0]))) ** -0.5
            cells = np.nonzero(scores >= least_score)
            offsets = np.hstack([boxes[cells][:, :2], points[cells]]).reshape(-1, 6, 2)
            places = (offsets + np.column_stack(cells[::-1])[:, None]) * stride
            parts.append((places, np.exp(boxes[cells][:, 3]) * stride, scores[cells]))
        places, heights, scores = map(np.concatenate, zip(*parts, strict=True))
        places[:, 0, 1] += _DROP * heights
        places[:, 4] = places[:, 4:].mean(axis=1)  # the mouth, from its corners
        return Responses(places[:, :5], _SIDE * heights, scores.astype(float))


@lru_cache(maxsize=8)
def _network(shape: tuple[int, ...]) -> LiteRtNetwork:
    return LiteRtNetwork(_content(), shape)


@cache
def _content() -> bytes:
    return converted(YUNET)
