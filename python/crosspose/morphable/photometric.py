"""Fits camera, shape and albedo to an illumination-normalised photo (Hu et al., Eq. 9)."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from crosspose import _core
from crosspose._arrays import Array, real_number
from crosspose.errors import FaceError
from crosspose.illumination import normalize
from crosspose.imaging.filters import gaussian_blur
from crosspose.imaging.reading import ImageSource
from crosspose.imaging.warping import Photo, as_photo, transform_points
from crosspose.landmarks import find_faces
from crosspose.landmarks.schemes import checked_landmarks
from crosspose.morphable.camera import Camera, from_core, inverse_distance, to_core
from crosspose.morphable.fit_samples import LEVELS, fit_model, steady_landmarks
from crosspose.morphable.fitting import Fit, fit
from crosspose.morphable.frame import HeadFrame
from crosspose.morphable.model import MorphableModel

_USUAL_DISTANCE = 1500  # millimetres
_GUESSED, _KNOWN = 10, 1e9  # the weight of missing the inverse distance by one per metre
_LANDMARK_WEIGHT = 25  # of all together
_OUTLINE_WEIGHT = 1  # of each millimetre


@dataclass(frozen=True, eq=False)
class ImageFit(Fit):
    """A `Fit` with the albedo of a ``normalizer``, which made ``normalized`` from the ``frame``.

    ``cost`` is the mean of log(1 + r²) over the visible samples, where r is the residual in units
    of the albedo's own spread.
    """

    normalizer: str
    albedo_coefficients: Array
    cost: float
    frame: HeadFrame
    normalized: Array


def fit_image(
    image: ImageSource | Photo,
    landmarks: ArrayLike | None = None,
    model: MorphableModel | None = None,
    *,
    normalizer: str = "ssr",
    modes: int = 40,
    shape_prior: float = 2,
    albedo_prior: float = 3,
    distance: float | None = None,
) -> ImageFit:
    """Fit the face at the ``landmarks``, or else the largest, to the photo's pixels and outline.

    The priors are the paper's λ1 and λ2. The camera's ``distance`` in millimetres, and with it
    the focal length, is fitted unless it is given. Its optical axis passes by the head's centre.
    """
    photo, model = as_photo(image), model or MorphableModel.bundled()
    albedo, normalizer = model.normalized_albedo(normalizer), normalizer.lower()
    priors = _core.PhotometricPriors(
        _OUTLINE_WEIGHT,
        real_number(shape_prior, "shape_prior", positive=True),
        real_number(albedo_prior, "albedo_prior", positive=True),
        inverse_distance(_USUAL_DISTANCE if distance is None else distance),
        _GUESSED if distance is None else _KNOWN,
    )
    points = largest_face(photo) if landmarks is None else checked_landmarks(landmarks)
    start = fit(points, model, modes=modes, distance=distance or _USUAL_DISTANCE)
    frame = HeadFrame.around(photo, start.camera)
    camera = frame.from_photo(start.camera)
    camera = replace(camera, center=tuple(camera.project([[0, 0, 0]])[0]), translation=(0, 0))

    chosen, shape, normals = steady_landmarks(model, len(points))
    shape = shape[: 1 + len(start.coefficients)]
    targets = transform_points(frame.frame_from_photo, points[chosen])
    weights = np.clip(4 * normals @ camera.rotation[2] + 0.5, 1e-3, 1)

    def misses(camera: Camera, coefficients: Array) -> Array:
        return targets - camera.project((shape[0] + np.tensordot(coefficients, shape[1:], 1)).T)

    shift = weights @ misses(camera, start.coefficients) / (weights.sum() * camera.scale)
    camera = replace(camera, translation=(shift[0], -shift[1]))
    lines = np.vstack(
        [
            np.tile(np.eye(2), len(chosen)),
            targets.ravel(),
            weights.repeat(2) * _LANDMARK_WEIGHT / len(chosen),
        ]
    )
    normalized = normalize(frame.grey, normalizer)
    centred = normalized - np.float32(normalized.mean())
    state, cost, iterations, converged = _core.fit_photometric(
        fit_model(model, normalizer, len(start.coefficients)),
        np.array([gaussian_blur(centred, level.blur) for level in LEVELS]),
        frame.pixels.astype(np.float32),
        frame.unit_from_frame,
        _core.Anchors(shape.repeat(2, axis=2).reshape(len(shape), -1), lines),
        priors,
        _core.FitState(to_core(camera), start.coefficients, np.zeros(len(albedo.basis)), 1, 0),
    )
    nearness = state.camera.inverse_distance
    camera = from_core(state.camera, distance or (1 / nearness if nearness else math.inf))
    squares = (misses(camera, state.shape) ** 2).sum(axis=1)
    return ImageFit(
        model,
        frame.to_photo(camera),
        state.shape.copy(),
        math.sqrt(weights @ squares / weights.sum()) / camera.scale,
        iterations,
        converged,
        normalizer,
        state.albedo.copy(),
        cost,
        frame,
        normalized,
    )


def largest_face(photo: Photo) -> Array:
    if not (faces := find_faces(photo)):
        raise FaceError("no face found")
    return faces[0].landmarks
