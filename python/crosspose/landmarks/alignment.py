"""The five-point alignment that ArcFace-style networks expect (Deng et al. 2019)."""

import numpy as np

from crosspose._arrays import Array
from crosspose.errors import ImageError
from crosspose.imaging.warping import Photo

SIDE = 112
# The eyes, the nose tip and the mouth's corners in the aligned crop, image-left first.
TEMPLATE = np.array(
    [
        [38.2946, 51.6963],
        [73.5318, 51.5014],
        [56.0252, 71.7366],
        [41.5493, 92.3655],
        [70.7299, 92.2041],
    ]
)
_OTHER_SIDE = [1, 0, 2, 4, 3]


def aligned(photo: Photo, points: Array, template: Array = TEMPLATE) -> tuple[Array, Array]:
    """The crop that brings five points nearest to the template, and its map to the photo.

    That is the inverse of their least-squares similarity.
    """
    source, target = points @ [1, 1j], template @ [1, 1j]
    centred = source - source.mean()
    step = np.vdot(centred, centred) / (np.vdot(centred, target - target.mean()) or 1)
    shift = source.mean() - step * target.mean()
    matrix = np.array([[step.real, -step.imag, shift.real], [step.imag, step.real, shift.imag]])
    return photo.crop_on_black(matrix, (SIDE, SIDE)), matrix


def checked_crop(pixels: Array) -> Array:
    if (shape := pixels.shape[:2]) != (SIDE, SIDE):
        raise ImageError(f"an aligned crop has {SIDE} x {SIDE} pixels, not {shape[1]} x {shape[0]}")
    return pixels


def mirrored(points: Array, width: int) -> Array:
    """Five points in the mirror image of a picture of this width."""
    return points[_OTHER_SIDE] * [-1, 1] + [width - 1, 0]
