"""Anti-aliased crops of a photo, and bilinear samples. Past an edge, the edge repeats."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from crosspose import _core
from crosspose._arrays import Array, finite, packed, whole_pair
from crosspose.imaging.reading import ImageSource, load_image

MAX_SIDE = 16384


class Photo:
    """An upright RGB picture with its halved copies, which make a crop's cost independent of it."""

    def __init__(self, source: ImageSource) -> None:
        self.pixels = load_image(source)
        self.height, self.width = self.pixels.shape[:2]
        self._levels = {0: self.pixels}

    def crop(self, photo_from_crop: ArrayLike, shape: tuple[int, int]) -> Array:
        """The uint8 crop whose pixel (x, y) lies at ``photo_from_crop @ (x, y, 1)``."""
        matrix = finite(photo_from_crop, "photo_from_crop", (2, 3))
        step = max(math.hypot(*matrix[:, 0]), math.hypot(*matrix[:, 1]), 1)
        level = min(int(math.log2(step)), min(self.height, self.width).bit_length() - 2)
        shrunk = matrix / 2**level
        shrunk[:, 2] += 0.5 / 2**level - 0.5
        samples = 2 if step > 1.2 * 2**level else 1
        rows, cols = whole_pair(shape, "shape", 1, MAX_SIDE)
        return _core.warp(self._level(level), shrunk, samples, rows, cols)

    def crop_on_black(self, photo_from_crop: Array, shape: tuple[int, int]) -> Array:
        """The same with black past the edges, which is what the networks learned on."""
        crop, rows, cols = self.crop(photo_from_crop, shape), *np.ogrid[: shape[0], : shape[1]]
        ends = self.width, self.height
        for (by_col, by_row, start), end in zip(photo_from_crop.tolist(), ends, strict=True):
            reach = by_col * (shape[1] - 1), by_row * (shape[0] - 1)
            corners = start, start + reach[0], start + reach[1], start + sum(reach)
            if min(corners) < -0.5 or max(corners) > end - 0.5:
                crop[abs(by_col * cols + (by_row * rows + start - (end - 1) / 2)) > end / 2] = 0
        return crop

    def _level(self, level: int) -> Array:
        if level not in self._levels:
            self._levels[level] = _core.halve(self._level(level - 1))
        return self._levels[level]


def as_photo(source: ImageSource | Photo) -> Photo:
    return source if isinstance(source, Photo) else Photo(source)


class Window(NamedTuple):
    """A square of a photo: its centre and side in pixels, and its clockwise lean in radians."""

    x: float
    y: float
    side: float
    roll: float = 0

    def photo_from_crop(self, pixels: int) -> Array:
        step, middle = self.side / pixels, (pixels - 1) / 2
        cos, sin = step * math.cos(self.roll), step * math.sin(self.roll)
        return np.array(
            [[cos, -sin, self.x - middle * (cos - sin)], [sin, cos, self.y - middle * (sin + cos)]]
        )


def transform_points(matrix: Array, points: Array) -> Array:
    """Apply a 2 x 3 map to ``(..., 2)`` points."""
    return points @ matrix[:, :2].T + matrix[:, 2]


def sample(image: Array, points: Array) -> Array:
    """The float32 values of an ``(H, W)`` or ``(H, W, C)`` array at ``(..., 2)`` points."""
    values = _core.sample(packed(np.atleast_3d(image), np.float32), packed(points, np.float32))
    return values.reshape(points.shape[:-1] + image.shape[2:])
