"""The two bundled BlazeFace detectors (Bazarevsky et al. 2019)."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from crosspose._arrays import Array
from crosspose.landmarks import network
from crosspose.landmarks.detection import Responses


@dataclass(frozen=True)
class BlazeFace:
    name: str
    pixels: int
    grids: tuple[tuple[int, int], ...]  # the side of a cell in pixels, and the anchors in each
    face_pixels: tuple[float, float]

    def shape(self, rows: float, cols: float) -> tuple[int, int]:
        return self.pixels, self.pixels

    def respond(self, crop: Array, gamma: float, least_score: float) -> Responses | None:
        offsets, logits = network.run(self.name, crop, black=-1, gamma=gamma)
        found = np.flatnonzero(logits[:, 0] >= math.log(least_score / (1 - least_score)))
        if not len(found := found[offsets[found, 2] > 1]):
            return None
        pairs = offsets[found].reshape(-1, 8, 2)  # the centre, the size, then six points
        places = pairs[:, [0, *range(2, 8)]] + _anchors(self)[found, None]
        return Responses(places, pairs[:, 1, 0], 1 / (1 + np.exp(-logits[found, 0].astype(float))))


SHORT_RANGE = BlazeFace("face_detection_short_range", 128, ((8, 2), (16, 6)), (32, 100))
FULL_RANGE = BlazeFace("face_detection_full_range_sparse", 192, ((4, 1),), (18, 54))


@cache
def _anchors(detector: BlazeFace) -> Array:
    centers = []
    for side, count in detector.grids:
        cells = np.indices((detector.pixels // side,) * 2)[::-1].reshape(2, -1).T
        centers.append((cells.repeat(count, axis=0) + 0.5) * side - 0.5)
    return np.concatenate(centers)
