"""The z-buffer rasteriser, and what a camera sees of a mesh."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from crosspose import _core
from crosspose._arrays import Array, finite, indices, numeric, whole_number, whole_pair
from crosspose.imaging.warping import MAX_SIDE
from crosspose.morphable.camera import Camera, to_core


@dataclass(frozen=True, eq=False)
class Raster:
    """What each pixel shows of a mesh with these ``triangles``.

    ``depth`` is in millimetres behind the model's origin, ``triangle`` is a row of ``triangles``,
    and ``barycentric`` holds the perspective-correct weights of its corners. Where nothing is
    drawn they are infinity, -1 and zeros.
    """

    depth: Array
    triangle: Array
    barycentric: Array
    triangles: Array

    @property
    def mask(self) -> Array:
        return self.triangle >= 0

    def interpolate(self, attributes: ArrayLike) -> Array:
        """Blend ``(vertices,)`` or ``(vertices, channels)`` values; float32, 0 off the mesh."""
        values = numeric(attributes, "attributes", (1, 2))
        rows = finite(
            values if values.ndim == 2 else values[:, None], "attributes", (None, None), np.float32
        )
        blended = _core.interpolate(self.triangle, self.barycentric, self.triangles, rows)
        return blended.reshape(self.triangle.shape + values.shape[1:])

    def locate(
        self, vertices: ArrayLike, camera: Camera, shape: tuple[int, int], resolution: int = 160
    ) -> tuple[Array, Array]:
        """Where, and how well, another camera sees each pixel's point in an image of ``shape``.

        Returns (x, y) positions, and visibilities: the cosine between the normal and the line of
        sight, or 0 for a point that is hidden, outside that image or not drawn. What hides
        it is looked up in a z-buffer of ``resolution`` pixels across the mesh.
        """
        pixels, visibility = _core.locate(
            self.triangle,
            self.barycentric,
            finite(vertices, "vertices", (None, 3)),
            self.triangles,
            to_core(camera),
            *whole_pair(shape, "shape", 1),
            whole_number(resolution, "resolution", 1, MAX_SIDE),
        )
        return pixels.reshape(*self.triangle.shape, 2), visibility.reshape(self.triangle.shape)


def rasterize(
    vertices: ArrayLike,
    triangles: ArrayLike,
    camera: Camera,
    shape: tuple[int, int],
    *,
    cull_back_faces: bool = False,
) -> Raster:
    """Draw a mesh into an image of ``shape`` = (rows, columns).

    A pixel shows the nearest triangle that covers its centre. Parts behind the camera are clipped,
    and zero-area triangles are skipped. A front face runs anticlockwise as the camera sees it.
    """
    points = finite(vertices, "vertices", (None, 3))
    corners = indices(triangles, "triangles", 3, len(points))
    rows, cols = whole_pair(shape, "shape", 1, MAX_SIDE)
    drawn = _core.rasterize(points, corners, to_core(camera), rows, cols, bool(cull_back_faces))
    return Raster(*drawn, corners)


def vertex_normals(vertices: ArrayLike, triangles: ArrayLike) -> Array:
    """Unit normals, from the area-weighted mean of the triangles around each vertex."""
    points = finite(vertices, "vertices", (None, 3))
    return _core.vertex_normals(points, indices(triangles, "triangles", 3, len(points)))
