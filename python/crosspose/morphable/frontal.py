"""Pose normalisation (Hu et al., section 3.2.1): a photo resampled onto its fitted head."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from crosspose._arrays import Array, finite, numeric, whole_pair
from crosspose.imaging.warping import MAX_SIDE, sample
from crosspose.morphable.camera import Camera
from crosspose.morphable.fitting import Fit
from crosspose.morphable.rasterizer import Raster, rasterize

FRONTAL_SHAPE = 142, 120
_EYE_SPAN, _EYE_ROW = 84, 46  # of the outer eye corners, in that shape
_OUTER_EYE_CORNERS = [36, 45]  # of the 68 landmarks
_PIVOT_DEPTH = 15  # millimetres behind the eyes, about which other views turn


@dataclass(frozen=True, eq=False)
class FrontalView:
    """Float32 ``pixels``, the ``visibility`` of each from 0 to 1, and the ``raster`` behind them.

    Nothing is filled in: where the visibility is 0, a pixel holds whatever hid that surface.
    """

    pixels: Array
    visibility: Array
    raster: Raster


def frontalize(
    image: ArrayLike,
    fit: Fit,
    shape: tuple[int, int] = FRONTAL_SHAPE,
    *,
    yaw: float = 0,
    pitch: float = 0,
) -> FrontalView:
    """Resample the ``(H, W)`` or ``(H, W, C)`` array that ``fit`` belongs to, from the front.

    Samples are bilinear, so first shrink a face that is much larger than ``shape``.
    """
    raster = view_raster(fit, shape, yaw, pitch)[0]
    return FrontalView(*resample(image, fit, raster), raster)


def view_raster(fit: Fit, shape: tuple[int, int], yaw: float, pitch: float) -> tuple[Raster, float]:
    """The fitted face with its eyes in their usual place, and its pixels per millimetre."""
    rows, cols = whole_pair(shape, "shape", 1, MAX_SIDE)
    points = fit.model.landmark_map(68)
    left, right = points[_OUTER_EYE_CORNERS].blend(fit.vertices)
    turn = Camera(yaw=yaw, pitch=pitch).rotation
    pivot = (left + right) / 2 - [0, 0, _PIVOT_DEPTH]
    zoom = min(rows / FRONTAL_SHAPE[0], cols / FRONTAL_SHAPE[1])
    camera = Camera(
        yaw=yaw,
        pitch=pitch,
        scale=zoom * _EYE_SPAN / np.linalg.norm((right - left)[:2]),
        center=((cols - 1) / 2, (rows - 1) / 2 + zoom * (_EYE_ROW - (FRONTAL_SHAPE[0] - 1) / 2)),
        translation=tuple(-turn[:2] @ pivot),
    )
    raster = rasterize(fit.vertices, fit.model.triangles, camera, shape, cull_back_faces=True)
    return raster, camera.scale


def resample(image: ArrayLike, fit: Fit, raster: Raster) -> tuple[Array, Array]:
    """The image's values, and their visibility, at the surface points that ``raster`` shows."""
    array = numeric(image, "image", (2, 3))
    array = finite(array, "image", array.shape, np.float32)
    positions, visibility = raster.locate(fit.vertices, fit.camera, array.shape[:2])
    return sample(array, positions), visibility
