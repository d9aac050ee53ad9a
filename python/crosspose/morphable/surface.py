"""Points on a mesh's surface, and the similarity that aligns two sets of points."""

from typing import NamedTuple

import numpy as np

from crosspose import _core
from crosspose._arrays import Array, packed
from crosspose.morphable.model import LandmarkMap


class Similarity(NamedTuple):
    scale: float
    rotation: Array
    shift: Array

    @classmethod
    def between(cls, source: Array, target: Array, weights: Array | None = None) -> "Similarity":
        """The rotation that best takes ``source`` to ``target``, and the ratio of their sizes."""
        centres = [np.average(points, 0, weights) for points in (source, target)]
        root = 1 if weights is None else np.sqrt(weights)[:, None]
        a, b = root * (source - centres[0]), root * (target - centres[1])
        left, spreads, right = np.linalg.svd(b.T @ a)
        if not spreads[1] > 1e-4 * spreads[0]:
            raise ValueError("landmarks must not lie on one line")
        rotation = left * [1, 1, np.linalg.det(left @ right)] @ right
        scale = float(np.linalg.norm(b) / np.linalg.norm(a))
        return cls(scale, rotation, centres[1] - scale * rotation @ centres[0])

    def __call__(self, points: Array) -> Array:
        return self.scale * points @ self.rotation.T + self.shift

    def undo(self, points: Array) -> Array:
        return (points - self.shift) @ self.rotation / self.scale


class Surface:
    """A mesh that can be asked for its nearest points."""

    def __init__(self, vertices: Array, triangles: Array) -> None:
        self.vertices, self.triangles = packed(vertices, float), triangles
        self._tree = _core.SurfaceTree(self.vertices, triangles)

    def nearest(
        self, points: Array, directions: Array | None = None, reach: float = np.inf
    ) -> LandmarkMap:
        """Among triangles that do not face away from ``directions``; unused if none is in reach."""
        facing = np.zeros(points.shape) if directions is None else packed(directions, float)
        triangle, weights = self._tree.nearest(packed(points, float), facing, reach)
        return LandmarkMap(self.triangles[triangle], weights)

    def distances(self, points: Array) -> Array:
        return np.linalg.norm(self.nearest(points).blend(self.vertices) - points, axis=1)


def triangle_areas(vertices: Array, triangles: Array) -> Array:
    """Each triangle's area times its unit normal."""
    a, b, c = vertices[triangles.T]
    return np.cross(b - a, c - a) / 2
