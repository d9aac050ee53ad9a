"""Fits pose and shape to a face's landmarks."""

import math
from dataclasses import dataclass
from functools import cached_property

from numpy.typing import ArrayLike

from crosspose import _core
from crosspose._arrays import Array, real_number, whole_number
from crosspose.landmarks.schemes import checked_landmarks
from crosspose.morphable.camera import Camera, from_core, inverse_distance
from crosspose.morphable.model import MorphableModel

# Square millimetres of error that one standard deviation of shape is worth, for 468 landmarks.
# Their errors go together, so fewer landmarks carry nearly as much: the prior shrinks with them.
_PRIOR_PER_LANDMARK = 200 / 468
_LEAST_PRIOR = 10
MODES = 40


@dataclass(frozen=True, eq=False)
class Fit:
    """A fitted head. ``error`` is the landmarks' root mean square residual in millimetres."""

    model: MorphableModel
    camera: Camera
    coefficients: Array
    error: float
    iterations: int
    converged: bool

    @cached_property
    def vertices(self) -> Array:
        return self.model.shape(self.coefficients).astype(float)


def fit(
    landmarks: ArrayLike,
    model: MorphableModel | None = None,
    *,
    modes: int = MODES,
    prior: float | None = None,
    distance: float = math.inf,
) -> Fit:
    """Fit a camera and up to ``modes`` shape coefficients to ``(n, 2)`` landmarks.

    The bundled model takes 4, 5, 6, 68 or 468 points. ``prior`` weighs the squared coefficients
    against square millimetres. Give the camera's ``distance`` in millimetres if it is known.
    """
    model = model or MorphableModel.bundled()
    points = checked_landmarks(landmarks)
    mean, normals, basis = model.at_landmarks(len(points))
    if prior is None:
        prior = max(_PRIOR_PER_LANDMARK * len(points), _LEAST_PRIOR)
    basis = basis[: whole_number(modes, "modes", 0)]
    used = points[model.landmark_map(len(points)).used]
    return fit_points(used, model, mean, normals, basis, prior=prior, distance=distance)


def fit_points(
    points: Array,
    model: MorphableModel,
    mean: Array,
    normals: Array,
    basis: Array,
    *,
    prior: float,
    distance: float = math.inf,
) -> Fit:
    """`fit` for any points of a model, laid out as by `MorphableModel.at_landmarks`."""
    prior = real_number(prior, "prior", positive=True)
    found = _core.fit_landmarks(mean, normals, basis, points, prior, inverse_distance(distance))
    camera = from_core(found.camera, distance)
    return Fit(
        model, camera, found.coefficients.copy(), found.error, found.iterations, found.converged
    )
