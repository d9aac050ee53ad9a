"""A head's UV texture map: one grid, on which every person's features fall in the same place."""

from functools import cache
from typing import NamedTuple

import numpy as np

from crosspose import _core
from crosspose._arrays import Array
from crosspose.faces.head_crop import HeadCrop
from crosspose.imaging.warping import sample
from crosspose.morphable import Camera, MorphableModel, Raster, rasterize

SHAPE = 140, 120
_RADIUS = 80  # millimetres, of the cylinder that the map wraps
_SCALE = 0.95  # pixels per millimetre
_EYE_HEIGHT, _EYE_ROW = 18, 54
_FILL_SIGMAS = 6, 1.5


class UvTexture(NamedTuple):
    """Grey levels on the grid, and the visibility of each."""

    grey: Array
    visibility: Array

    def mirrored(self) -> "UvTexture":
        return UvTexture(self.grey[:, ::-1], self.visibility[:, ::-1])


def uv_texture(head: HeadCrop) -> UvTexture:
    """Hidden parts continue their surroundings, so that they add no edges."""
    places, visibility = grid().locate(head.fit.vertices, head.fit.camera, head.grey.shape)
    grey = _core.fill_hidden(sample(head.grey, places), visibility, _FILL_SIGMAS)
    return UvTexture(grey, visibility)


@cache
def grid() -> Raster:
    model = MorphableModel.bundled()
    x, y, z = model.mean.T.astype(float)
    flat = np.column_stack([_RADIUS * np.arctan2(x, z), y - _EYE_HEIGHT, np.hypot(x, z)])
    unbroken = np.ptp(flat[model.triangles, 0], axis=1) < _RADIUS  # not across the seam
    camera = Camera(scale=_SCALE, center=((SHAPE[1] - 1) / 2, _EYE_ROW))
    return rasterize(flat, model.triangles[unbroken], camera, SHAPE, cull_back_faces=True)
