"""Fits a head that is turned too far for FaceMesh, to the points that a small network finds.

The network is FaceMesh's trunk under new heat maps, tuned on London's photos and on renderings.
It sees upright heads that face image-right, and places their hidden points too.
"""

import math
from functools import cache
from importlib.resources import files

import numpy as np

from crosspose._arrays import Array
from crosspose.imaging.warping import Photo, Window, transform_points
from crosspose.landmarks.network import LEVELS
from crosspose.landmarks.schemes import IBUG_IN_MESH
from crosspose.morphable import Camera, Fit, MorphableModel
from crosspose.morphable.fitting import MODES, fit_points
from crosspose.networks.litert import LiteRtNetwork

SIDE, STRIDE = 128, 8  # pixels of the network's window, and of a cell of its heat maps
CELLS = STRIDE * np.indices((SIDE // STRIDE,) * 2)[::-1].reshape(2, -1).T + (STRIDE - 1) / 2
# Of the mesh's points: iBUG's 68, and more on the forehead, nose, chin and cheeks.
POINTS = [*IBUG_IN_MESH, 10, 151, 9, 1, 18, 199, 64, 294, 50, 280, 207, 427]
_SPAN, _MIDDLE = 216, [[0, -12, 50]]  # of the window on the model, in millimetres
_PASSES = 2  # the second has a window cut from the first one's fit


def refine(pixels: Array, start: Fit, prior: float, network: LiteRtNetwork | None = None) -> Fit:
    """A better fit than ``start``, which may be 40 degrees and a few centimetres off.

    ``prior`` is the shape's, as `fit` would take it for the mesh's 468 points.
    """
    photo, head = Photo(pixels), start
    prior *= len(POINTS) / 468
    for _ in range(_PASSES):
        matrix = window(head.camera)
        (cells,) = (network or _network()).run(photo.crop_on_black(matrix, (SIDE, SIDE)), LEVELS)
        points = transform_points(matrix, _soft_argmax(cells))
        points = points if head.camera.yaw >= 0 else points[_other_side()]
        head = fit_points(points, MorphableModel.bundled(), *_at_points(), prior=prior)
    return head


def window(camera: Camera) -> Array:
    """The map from the network's window to the picture; mirrored for a head that faces left."""
    x, y = camera.project(_MIDDLE)[0]
    matrix = Window(x, y, _SPAN * camera.scale, math.radians(camera.roll)).photo_from_crop(SIDE)
    return matrix if camera.yaw >= 0 else matrix @ [[-1, 0, SIDE - 1], [0, 1, 0], [0, 0, 1]]


def _soft_argmax(cells: Array) -> Array:
    """The points, from each cell's logit and offset for each of them."""
    logits, *offsets = cells.reshape(len(CELLS), 3, -1).transpose(1, 0, 2)
    heat = np.exp(logits - logits.max(axis=0))
    places = STRIDE * np.array(offsets) + CELLS.T[..., None]
    return ((heat * places).sum(axis=1) / heat.sum(axis=0)).T


@cache
def _at_points() -> tuple[Array, Array, Array]:
    mean, normals, basis = MorphableModel.bundled().at_landmarks(468)
    basis = basis[:MODES].reshape(MODES, 3, -1).take(POINTS, axis=2).reshape(MODES, -1)
    return mean[POINTS], normals[POINTS], basis


@cache
def _other_side() -> Array:
    """Each point's counterpart in a mirror."""
    points = _at_points()[0]
    return np.linalg.norm(points[:, None] - points * [-1, 1, 1], axis=2).argmin(axis=1)


@cache
def _network() -> LiteRtNetwork:
    return LiteRtNetwork((files("crosspose.faces") / "profile_fit.tflite").read_bytes())
