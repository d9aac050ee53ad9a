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

    reduction = 1  # how many times smaller than the picture its `pixels` are

    def __init__(self, source: ImageSource) -> None:
        self.pixels = load_image(source)
        self.height, self.width = self.pixels.shape[:2]
        self._levels = {0: self.pixels}

    def showing(self, height: float) -> "Photo":
        """The picture with enough detail for a face of this height, or with all that it has."""
        return self

    def crop(self, photo_from_crop: ArrayLike, shape: tuple[int, int]) -> Array:
        """The uint8 crop whose pixel (x, y) lies at ``photo_from_crop @ (x, y, 1)``."""
        matrix = finite(photo_from_crop, "photo_from_crop", (2, 3))
        return self._warp(matrix, whole_pair(shape, "shape", 1, MAX_SIDE))

    def crop_on_black(self, photo_from_crop: Array, shape: tuple[int, int]) -> Array:
        """The same with black past the edges, which is what the networks learned on."""
        crop = self._warp(photo_from_crop, shape)
        _core.blacken_outside(crop, photo_from_crop, self.height, self.width, 0.5)
        return crop

    def _warp(self, matrix: Array, shape: tuple[int, int]) -> Array:
        (a, b, x), (c, d, y) = matrix.tolist()
        step = max(math.hypot(a, c), math.hypot(b, d), 1)
        level = min(int(math.log2(step)), min(self.height, self.width).bit_length() - 2)
        size = 2 ** (level := max(level, self.reduction.bit_length() - 1))
        x, y = x + (1 - size) / 2, y + (1 - size) / 2
        shrunk = np.array([[a / size, b / size, x / size], [c / size, d / size, y / size]])
        return _core.warp(self._level(level), shrunk, 2 if step > 1.2 * size else 1, *shape)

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
