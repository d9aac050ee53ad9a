"""The sets of landmarks that a user may give in place of the detector's."""

import numpy as np
from numpy.typing import ArrayLike

from crosspose._arrays import Array, finite

# The 68 iBUG points, as their nearest among FaceMesh's 468.
# fmt: off
IBUG_IN_MESH = [
    127, 234, 93, 132, 58, 172, 150, 176, 152, 400, 379, 397, 288, 361, 323, 454, 356,  # jaw
    70, 63, 105, 66, 107, 336, 296, 334, 293, 300,  # brows
    168, 197, 5, 4, 75, 97, 2, 326, 305,  # nose
    33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380,  # eyes
    61, 39, 37, 0, 267, 269, 291, 405, 314, 17, 84, 181,  # outer lips
    78, 82, 13, 312, 308, 317, 14, 87,  # inner lips
]
# fmt: on
_EYES = [[33, 133], [362, 263]]
_NOSE_TIP = [4, 4]
_FIVE_OF_189 = [[0, 0], [1, 1], [54, 60], [87, 87], [93, 93]]  # pupils, nose tip, mouth corners


def from_mesh(mesh: Array, count: int) -> Array:
    """The scheme of 4, 5, 68 or 468 points, taken from FaceMesh's landmarks."""
    midpoints = {
        4: [*_EYES, _NOSE_TIP, [0, 17]],
        5: [*_EYES, _NOSE_TIP, [61, 61], [291, 291]],
    }
    if count in midpoints:
        return mesh[midpoints[count]].mean(axis=1)
    return {68: mesh[IBUG_IN_MESH], 468: mesh}[count]


def fittable(points: Array) -> Array:
    """The London set's 189 points reduced to five; any others as they are."""
    return points[_FIVE_OF_189].mean(axis=1) if len(points) == 189 else points


def checked_landmarks(landmarks: ArrayLike) -> Array:
    points = finite(landmarks, "landmarks", (None, 2))
    if np.abs(points).max(initial=0) > 1e7:
        raise ValueError("landmarks must be pixel coordinates")
    return points
